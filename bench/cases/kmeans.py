from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench import data
from bench.case import Case, Contender, Data


def like_sklearn(module: str, count: int, same_start: bool) -> Contender:
    def prepare(given: Data) -> Any:
        kind = import_module(module).KMeans
        start = {"init": np.array(given.X[:count]), "tol": 0} if same_start else {}
        return lambda seed: kind(count, random_state=seed, **start).fit(given.X)

    return prepare


def aoclda(count: int, same_start: bool) -> Contender:
    def prepare(given: Data) -> Any:
        from aoclda.clustering import kmeans

        start = {"initialization_method": "supplied", "C": given.X[:count].copy("A"), "tol": 0.0}
        options = start if same_start else {}
        return lambda seed: (
            model := kmeans(n_clusters=count, n_init=1, seed=seed, **options),
            model.fit(given.X),
        )[0]

    return prepare


def mean_squared_distance(given: Data, model: Any) -> float:
    centers = getattr(model, "cluster_centers_", None)
    centers = np.array(model.cluster_centres if centers is None else centers, float)
    total = 0.0
    for rows in np.array_split(given.X, len(given.X) // 10_000 + 1):
        nearest = ((centers**2).sum(axis=1) - 2 * rows @ centers.T).argmin(axis=1)
        total += np.sum((rows - centers[nearest]) ** 2)
    return total / len(given.X)


def case(
    recipe: str, count: int, goal: float = 3, seeds: int = 5, same_start: bool = False
) -> Case:
    """From each library's own seeding, or with `same_start` from the first rows to the very end."""
    modules = {"covary": "covary", "sklearn": "sklearn.cluster", "intelex": "sklearnex.cluster"}
    contenders = {name: like_sklearn(module, count, same_start) for name, module in modules.items()}
    return Case(
        f"KMeans({count}) fit{' from one start' * same_start}, {recipe}",
        partial(data.make, recipe, count),
        contenders | {"aoclda": aoclda(count, same_start)},
        mean_squared_distance,
        goal,
        1 if same_start else seeds,
    )


CASES = [
    case("overlap 200x4", 3, goal=2, seeds=30),
    case("overlap 200x2000", 10, goal=2),
    case("overlap 10000000x2 f32", 8, seeds=2),
    case("cancer", 2, goal=2, seeds=30),
    case("digits", 10, seeds=30),
    case("landsat", 3, seeds=30),
    case("landsat", 6, same_start=True),
    case("mnist", 10),
    case("mnist f32", 10, goal=2),
    case("mnist f32", 10, goal=2, same_start=True),
    case("blobs 200000x16", 10),
    case("blobs 20000x500 f32", 20, goal=2),
    case("overlap 1000000x2", 8),
    case("overlap 200000x16", 10, same_start=True),
    case("overlap 200000x16 F", 10),
    case("overlap 100000x50 f32", 20),
    case("noise 3000x2000 f32 F", 10, goal=2, same_start=True),
    case("noise 20000x32 f32", 500, same_start=True),
    case("noise 100000x3 f32", 256, seeds=2),
    case("noise 50000x32", 100, seeds=2),
    case("noise 30000x128 f32", 64, goal=2, seeds=2),
]
