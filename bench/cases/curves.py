from functools import partial
from typing import Any

import numpy as np

from bench import data
from bench.case import Case, Contender, Data
from bench.r import RCall

TRAINING_ROWS = 2000


def fitter(name: str) -> Contender:
    def prepare(given: Data) -> Any:
        import covary

        return lambda seed: getattr(covary, name)().fit(given.X)

    return prepare


def in_r(given: Data) -> RCall:
    call = "principal_curve(X, approx_points = 100)"
    return RCall(given.X, "princurve", call, "list(distance = mean(rowSums((X - fit$s)^2)))")


def distance(given: Data, model: Any) -> float:
    """The mean squared distance from the rows to their points."""
    if hasattr(model, "distance"):
        return float(model.distance)
    rows = np.asarray(given.X, float)
    return float(np.sum((rows - model.inverse_transform(model.transform(rows))) ** 2) / len(rows))


def fit_case(name: str, recipe: str, with_peer: bool = True) -> Case:
    contenders = {"covary": fitter(name)} | ({"R": in_r} if with_peer else {})
    return Case(f"{name} fit, {recipe}", partial(data.make, recipe), contenders, distance, 20)


def projection_case(name: str, recipe: str) -> Case:
    def ours(given: Data) -> Any:
        import covary

        model = getattr(covary, name)().fit(given.X[:TRAINING_ROWS])
        return lambda seed: (model.transform(given.X), model)[1]

    def theirs(given: Data) -> RCall:
        setup = (
            f"start <- principal_curve(X[1:min(nrow(X), {TRAINING_ROWS}), ], approx_points = 100);"
            "line <- start$s[start$ord[seq(1, nrow(start$s), length.out = 100)], ]"
        )
        result = "list(distance = fit$dist / nrow(X))"
        return RCall(given.X, "princurve", "project_to_curve(X, line)", result, setup)

    contenders = {"covary": ours} | ({"R": theirs} if name == "PrincipalCurve" else {})
    return Case(f"{name} transform, {recipe}", partial(data.make, recipe), contenders, distance, 2)


CASES = [
    *(
        fit_case("PrincipalCurve", recipe)
        for recipe in (
            "arc 200x2",
            "arc 2000x3",
            "arc 100000x10 f32 F",
            "arc 2000x200",
            "noise 5000x4",
            "cancer",
            "landsat",
            "digits",
        )
    ),
    fit_case("PrincipalCurve", "arc 1000000x10", with_peer=False),
    fit_case("PrincipalSurface", "saddle 1000x3", with_peer=False),
    fit_case("PrincipalSurface", "saddle 1000000x10", with_peer=False),
    projection_case("PrincipalCurve", "arc 100x10"),
    projection_case("PrincipalCurve", "arc 1000000x10"),
    projection_case("PrincipalSurface", "saddle 1000000x10"),
]
