from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench import data
from bench.case import Case, Contender, Data


def by_function(module: str, metric: str) -> Contender:
    def prepare(given: Data) -> Any:
        function = import_module(module).pairwise_distances
        return lambda seed: function(given.X, metric=metric)

    return prepare


def by_scipy(metric: str) -> Contender:
    def prepare(given: Data) -> Any:
        from scipy.spatial.distance import pdist, squareform

        return lambda seed: squareform(pdist(given.X, metric))

    return prepare


def error(metric: str, given: Data, table: np.ndarray) -> float:
    """The largest relative error in the first rows."""
    from scipy.spatial.distance import cdist

    exact = cdist(given.X[:20], given.X[20:], metric)
    return float(np.max(np.abs(table[:20, 20:] - exact) / exact))


def distance_case(metric: str, recipe: str) -> Case:
    contenders = {
        "covary": by_function("covary", metric),
        "sklearn": by_function("sklearn.metrics", metric),
        "scipy": by_scipy(metric),
    }
    name = f"pairwise_distances({metric}), {recipe}"
    return Case(name, partial(data.make, recipe), contenders, partial(error, metric), 2)


def ours(count: int, given: Data) -> Any:
    from covary import nearest_neighbors

    return lambda seed: nearest_neighbors(given.X, n_neighbors=count)[0]


def by_sklearn(count: int, given: Data) -> Any:
    from sklearn.neighbors import NearestNeighbors

    return lambda seed: NearestNeighbors(n_neighbors=count, n_jobs=-1).fit(given.X).kneighbors()[0]


def by_tree(count: int, given: Data) -> Any:
    from scipy.spatial import KDTree

    return lambda seed: KDTree(given.X).query(given.X, count + 1, workers=-1)[0][:, 1:]


def neighbor_case(recipe: str, has_tree: bool, count: int = 10) -> Case:
    searches = {"covary": ours, "sklearn": by_sklearn} | ({"scipy": by_tree} if has_tree else {})
    contenders: dict[str, Contender] = {name: partial(own, count) for name, own in searches.items()}
    name = f"nearest_neighbors({count}), {recipe}"
    return Case(name, partial(data.make, recipe), contenders, lambda _, found: found.mean(), 2)


CASES = [
    distance_case("euclidean", "noise 200x5"),
    distance_case("euclidean", "landsat"),
    distance_case("euclidean", "noise 2000x784"),
    distance_case("cosine", "noise 3000x100 f32"),
    distance_case("cosine", "survey 1500x2000 f32"),
    distance_case("cityblock", "digits"),
    distance_case("braycurtis", "digits"),
    neighbor_case("noise 500x4", True),
    neighbor_case("roll 200000x3", True),
    neighbor_case("noise 30000x8", True),
    neighbor_case("landsat", True),
    neighbor_case("noise 20000x50 f32", False),
    neighbor_case("mnist", False),
    neighbor_case("blobs 5000x20", False, 100),
]
