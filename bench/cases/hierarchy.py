from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench import data
from bench.case import Case, Contender, Data


def by_function(module: str, name: str, method: str) -> Contender:
    def prepare(given: Data) -> Any:
        function = getattr(import_module(module), name)
        return lambda seed: function(given.X, method)[:, 2]

    return prepare


def by_spanning_tree(given: Data) -> Any:
    from quitefastmst import mst_euclid

    return lambda seed: mst_euclid(given.X)[0]


def condensed(recipe: str) -> Data:
    from scipy.spatial.distance import pdist

    given = data.make(recipe)
    return Data(pdist(given.X), given.y)


def case(method: str, recipe: str, is_given: bool = False, has_peers: bool = True) -> Case:
    contenders = {"covary": by_function("covary", "linkage", method)}
    is_narrow = method == "single" and recipe.endswith(("x2", "x3"))
    goal = 2 if is_narrow else {"single": 4, "ward": 4, "centroid": 2}.get(method, 3)
    if has_peers and not is_narrow:
        contenders["fastcluster"] = by_function("fastcluster", "linkage", method)
        if method in ("single", "ward", "centroid") and not is_given:
            contenders["fastcluster vector"] = by_function("fastcluster", "linkage_vector", method)
    if method == "single" and not is_given:
        contenders["quitefastmst"] = by_spanning_tree
    return Case(
        f"linkage({method}){' from distances' * is_given}, {recipe}",
        partial(condensed if is_given else data.make, recipe),
        contenders,
        lambda given, heights: float(np.mean(heights)),
        goal,
    )


CASES = [
    *(
        case(method, recipe)
        for method in ("single", "average", "ward")
        for recipe in ("overlap 200x4", "landsat", "overlap 8000x10", "noise 2000x500")
    ),
    case("complete", "digits"),
    *(case("centroid", recipe) for recipe in ("overlap 200x4", "landsat")),
    case("average", "ratings 200x30 frame"),
    *(
        case(method, recipe, is_given=True)
        for method in ("single", "average", "ward", "centroid")
        for recipe in ("overlap 200x10", "overlap 6000x10")
    ),
    case("single", "overlap 2000x2"),
    case("single", "ratings 3000x3"),
    case("single", "overlap 500000x2"),
    case("single", "roll 200000x3"),
    case("ward", "overlap 500000x3", has_peers=False),
]
