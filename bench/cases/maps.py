"""Scaling from dissimilarities, in the form that each library takes, and maps of rows."""

from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench import data
from bench.case import Case, Contender, Data
from bench.r import RCall

MOST_JUDGED = 5000  # The loss of a larger map is that of its first objects.


def distances(X: np.ndarray, metric: str = "euclidean") -> np.ndarray:
    from scipy.spatial.distance import pdist

    return pdist(X[:MOST_JUDGED], metric)


def square(X: np.ndarray, metric: str = "euclidean") -> np.ndarray:
    from scipy.spatial.distance import squareform

    return squareform(distances(X, metric))


def fitter(module: str, name: str, source: Any = np.asarray, **options: Any) -> Contender:
    def prepare(given: Data) -> Any:
        kind, cells = getattr(import_module(module), name), source(given.X)
        return lambda seed: kind(**options).fit(cells).embedding_

    return prepare


def by_skbio(given: Data) -> Any:
    from skbio import DistanceMatrix
    from skbio.stats.ordination import pcoa

    matrix = DistanceMatrix(square(given.X, "cityblock"))
    return lambda seed: pcoa(matrix, "fsvd", 2, seed=seed).samples.to_numpy()


def by_arpack(given: Data) -> Any:
    from scipy.sparse.linalg import eigsh

    matrix = square(given.X, "cityblock")

    def run(seed: int) -> np.ndarray:
        products = -0.5 * matrix**2
        products -= products.mean(axis=0)
        products -= products.mean(axis=1)[:, None]
        values, vectors = eigsh(products, 2, which="LA")
        return vectors * np.sqrt(values)

    return run


def strain(given: Data, points: np.ndarray) -> float:
    products = -0.5 * square(given.X, "cityblock") ** 2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1)[:, None]
    points = points[:MOST_JUDGED] - points[:MOST_JUDGED].mean(axis=0)
    return float(np.sum((products - points @ points.T) ** 2) / np.sum(products**2))


def by_s_gd2(given: Data) -> Any:
    import s_gd2

    pairs = distances(given.X)
    return lambda seed: s_gd2.mds_direct(len(given.X), pairs, random_seed=seed + 1)


def stress(given: Data, points: np.ndarray) -> float:
    found, wanted = distances(points), distances(given.X)
    return float(np.sqrt(1 - (found @ wanted) ** 2 / (found @ found) / (wanted @ wanted)))


def by_vegan(given: Data) -> RCall:
    call = "monoMDS(pairs, cmdscale(pairs))"
    return RCall(given.X, "vegan", call, "list(points = unname(fit$points))", "pairs <- dist(X)")


def ordinal_stress(given: Data, result: Any) -> float:
    from scipy.optimize import isotonic_regression

    found = distances(getattr(result, "points", result))
    found = found[np.lexsort([found, distances(given.X)])]
    return float(np.linalg.norm(found - isotonic_regression(found).x) / np.linalg.norm(found))


def by_tapkee(method: str) -> Contender:
    def prepare(given: Data) -> Any:
        import tapkee

        columns = np.asfortranarray(given.X.T, float)
        return lambda seed: tapkee.embed(
            columns, method=method, num_neighbors=10, target_dimension=2
        )

    return prepare


def lost_neighbors(given: Data, points: np.ndarray) -> float:
    """The share of each object's 10 nearest that are not among its 30 nearest in the map."""
    from scipy.spatial import KDTree

    rows, points = np.asarray(given.X[:MOST_JUDGED], float), points[:MOST_JUDGED]
    before, after = KDTree(rows).query(rows[:300], 11)[1], KDTree(points).query(points[:300], 31)[1]
    return float(
        np.mean([np.isin(a[1:], b, invert=True).mean() for a, b in zip(before, after, strict=True)])
    )


def case(name: str, recipe: str, contenders: dict[str, Contender], loss: Any, goal: float) -> Case:
    return Case(f"{name} fit, {recipe}", partial(data.make, recipe), contenders, loss, goal)


def neighborly(
    name: str, in_tapkee: str, with_peers: bool = True, **options: Any
) -> dict[str, Contender]:
    contenders = {"covary": fitter("covary", name, n_neighbors=10, **options)}
    if with_peers:
        contenders["sklearn"] = fitter(
            "sklearn.manifold", name, n_neighbors=10, n_jobs=-1, **options
        )
    return contenders | ({"tapkee": by_tapkee(in_tapkee)} if with_peers and in_tapkee else {})


BLOCKS = partial(square, metric="cityblock")
CLASSICAL = {
    "covary": fitter("covary", "ClassicalMDS", BLOCKS, metric="precomputed"),
    "skbio": by_skbio,
    "ARPACK": by_arpack,
}
METRIC = {"covary": fitter("covary", "MDS", distances, metric="precomputed"), "s_gd2": by_s_gd2}
ORDINAL = {
    "covary": fitter("covary", "MDS", distances, metric="precomputed", metric_mds=False),
    "R": by_vegan,
}
LLE = "LocallyLinearEmbedding"

CASES = [
    *(
        case("ClassicalMDS", r, CLASSICAL, strain, 3)
        for r in ("survey 200x10", "digits", "landsat", "noise 3000x20", "noise 1500x100")
    ),
    *(
        case("MDS", r, METRIC, stress, 20)
        for r in ("survey 200x10", "cancer", "digits", "roll 2000x3", "blobs 3000x20")
    ),
    case("MDS", "survey 20000x10", {"covary": fitter("covary", "MDS")}, stress, 20),
    *(
        case("MDS(non-metric)", r, ORDINAL, ordinal_stress, 5)
        for r in ("survey 100x10", "cancer", "ratings 500x12", "survey 1000x10")
    ),
    *(
        case("Isomap", r, neighborly("Isomap", "isomap"), lost_neighbors, 10)
        for r in ("roll 300x3", "roll 3000x3")
    ),
    *(
        case("Isomap", r, neighborly("Isomap", "isomap" * (r == "digits")), lost_neighbors, 3)
        for r in ("digits", "noise 3000x30")  # tapkee runs out of time on noise.
    ),
    case(
        "Isomap(100 landmarks)",
        "roll 1000000x3",
        neighborly("Isomap", "", False, n_landmarks=100),
        lost_neighbors,
        10,
    ),
    *(
        case("LLE", r, neighborly(LLE, "lle"), lost_neighbors, 3)
        for r in ("roll 300x3", "roll 10000x3", "digits")
    ),
    case("LLE", "noise 3000x30", neighborly(LLE, ""), lost_neighbors, 3),
    case("LLE(modified)", "roll 5000x3", neighborly(LLE, "", method="modified"), lost_neighbors, 3),
    case("LLE", "roll 200000x3", neighborly(LLE, "", False), lost_neighbors, 3),
]
