"""Fits of QDA, trees, support vector machines and networks."""

from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench import data
from bench.case import Case, Contender, Data

HELD_OUT = 5  # One row in this many.


def split(given: Data) -> tuple[Data, Data]:
    is_held, order = np.arange(len(given.y)) % HELD_OUT == 0, "F" if np.isfortran(given.X) else "C"
    training = np.asarray(given.X[~is_held], order=order)
    return Data(training, given.y[~is_held]), Data(given.X[is_held], given.y[is_held])


def like_sklearn(module: str, kind: str, options: dict[str, Any]) -> Contender:
    def prepare(given: Data) -> Any:
        make, rows = getattr(import_module(module), kind), split(given)[0]
        if kind == "MLPClassifier":
            return lambda seed: make(random_state=seed, **options).fit(rows.X, rows.y)
        return lambda seed: make(**options).fit(rows.X, rows.y)

    return prepare


def aoclda(module: str, kind: str, options: dict[str, Any]) -> Contender:
    def prepare(given: Data) -> Any:
        make, rows = getattr(import_module(f"aoclda.{module}"), kind), split(given)[0]
        labels = rows.y.astype(rows.X.dtype if kind == "SVC" else np.int32)
        return lambda seed: (model := make(**options), model.fit(rows.X, labels))[0]

    return prepare


def error_rate(given: Data, model: Any) -> float:
    held = split(given)[1]
    return float(np.mean(model.predict(held.X) != held.y))


def primal(given: Data, model: Any) -> float:
    rows = split(given)[0]
    signs = np.where(rows.y[:, None] == model.classes_[-len(model.coef_) :], 1, -1)
    slacks = np.maximum(0, 1 - signs * (rows.X @ model.coef_.T + model.intercept_))
    squares = np.sum(model.coef_**2) + np.sum(model.intercept_**2)
    return float(squares / 2 + np.sum(slacks if model.loss == "hinge" else slacks**2))


def case(kind: str, recipe: str, classes: int = 2, goal: float = 0, **options: Any) -> Case:
    name, module, usual_goal = {
        "QDA": ("QuadraticDiscriminantAnalysis", "discriminant_analysis", 8),
        "Tree": ("DecisionTreeClassifier", "tree", 10),
        "SVC": ("SVC", "svm", 3),
        "LinearSVC": ("LinearSVC", "svm", 10),
        "MLP": ("MLPClassifier", "neural_network", 5),
    }[kind]
    theirs = options | ({"solver": "eigen", "tol": 1e-12} if kind == "QDA" else {})
    contenders = {
        "covary": like_sklearn("covary", name, options),
        "sklearn": like_sklearn(f"sklearn.{module}", name, theirs),
    }
    if kind == "SVC":
        contenders["intelex"] = like_sklearn("sklearnex.svm", name, options)
        contenders["aoclda"] = aoclda("svm", name, options)
    if kind == "Tree" and not options:
        contenders["aoclda"] = aoclda("decision_tree", "decision_tree", {})
    shown = ", ".join(f"{key}={value}" for key, value in options.items())
    return Case(
        f"{kind}{f'({shown})' * bool(shown)} fit, {recipe}"
        + f", {classes} classes" * (classes > 2),
        partial(data.make, recipe, classes),
        contenders,
        primal if kind == "LinearSVC" else error_rate,
        goal or usual_goal,
    )


CASES = [
    *(case("QDA", recipe) for recipe in ("overlap 250x4", "landsat", "overlap 1000000x4")),
    case("QDA", "overlap 300000x50 f32 F", 10),
    case("QDA", "overlap 20000x400", 4),
    *(case("Tree", recipe) for recipe in ("overlap 250x4", "cancer", "noise 2000x500")),
    *(case("Tree", recipe, goal=5) for recipe in ("digits", "landsat", "mnist")),
    case("Tree", "ratings 100000x20", 4, goal=5),
    case("Tree", "overlap 100000x20 f32", 10),
    case("Tree", "overlap 500000x2", 3),
    case("Tree", "overlap 30000x20", 5, criterion="entropy", class_weight="balanced"),
    *(case("SVC", recipe) for recipe in ("overlap 250x4", "digits", "landsat", "mnist")),
    *(case("SVC", recipe) for recipe in ("overlap 15000x2", "overlap 20000x20", "noise 6000x30")),
    *(
        case("SVC", recipe)
        for recipe in ("overlap 10000x300 f32", "noise 2000x2000 f32", "overlap 250x2000")
    ),
    case("SVC", "overlap 3000x20", 3, kernel="poly"),
    case("SVC", "overlap 15000x16", 26),
    case("SVC", "overlap 10000x20", C=100.0),
    case("SVC", "overlap 5000x20", kernel="linear"),
    *(
        case("LinearSVC", recipe, **options)
        for recipe in ("cancer", "mnist unit", "overlap 300000x50", "overlap 2000x3000")
        for options in ({}, {"loss": "hinge"})
    ),
    case("LinearSVC", "noise 3500x400", loss="hinge"),
    case("LinearSVC", "landsat"),
    case("LinearSVC", "overlap 2000000x4"),
    *(case("MLP", recipe) for recipe in ("overlap 250x4", "digits", "landsat unit")),
    case("MLP", "mnist unit f32", max_iter=20),
    case("MLP", "overlap 50000x20 f32", 5, hidden_layer_sizes=(128, 128), max_iter=10),
    case("MLP", "landsat unit", solver="lbfgs"),
]
