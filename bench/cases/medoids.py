from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench import data
from bench.case import Case, Contender, Data


def as_distances(recipe: str, count: int) -> Data:
    from scipy.spatial.distance import cdist

    given = data.make(recipe, count)
    return Data(cdist(given.X, given.X), given.y)


def ours(count: int, metric: str, given: Data) -> Any:
    from covary import KMedoids

    make = partial(KMedoids, count, metric=metric)
    return lambda seed: make(random_state=seed).fit(given.X).medoid_indices_


def faster_pam(count: int, metric: str, given: Data) -> Any:
    from kmedoids import fasterpam
    from sklearn.metrics import pairwise_distances

    table = (lambda: given.X) if metric == "precomputed" else partial(pairwise_distances, given.X)
    return lambda seed: fasterpam(table(), count, random_state=seed).medoids


def mean_distance(metric: str, given: Data, medoids: np.ndarray) -> float:
    from scipy.spatial.distance import cdist

    chosen = given.X[medoids]
    return float((chosen if metric == "precomputed" else cdist(chosen, given.X)).min(axis=0).mean())


def case(recipe: str, count: int, metric: str, seeds: int = 3) -> Case:
    is_given = metric == "precomputed"
    return Case(
        f"KMedoids({count}) fit{' from a matrix' * is_given}, {recipe}",
        partial(as_distances if is_given else data.make, recipe, count),
        {"covary": partial(ours, count, metric), "kmedoids": partial(faster_pam, count, metric)},
        partial(mean_distance, metric),
        5 if is_given else 2.5,
        seeds,
    )


def silhouette(module: str) -> Contender:
    def prepare(given: Data) -> Any:
        score = import_module(module).silhouette_score
        return lambda seed: score(given.X, given.y)

    return prepare


def silhouette_case(recipe: str) -> Case:
    contenders = {"covary": silhouette("covary"), "sklearn": silhouette("sklearn.metrics")}
    name = f"silhouette_score, {recipe}"
    return Case(name, partial(data.make, recipe), contenders, lambda given, score: score, 5)


CASES = [
    case("overlap 200x4", 3, "precomputed", seeds=30),
    case("digits", 10, "precomputed"),
    case("landsat", 6, "precomputed"),
    case("noise 5000x10", 100, "precomputed"),
    case("landsat", 6, "euclidean"),
    case("mnist", 10, "euclidean"),
    *map(silhouette_case, ["overlap 200x4", "landsat", "mnist", "overlap 20000x10"]),
]
