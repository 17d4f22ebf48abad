"""The other methods and options that scikit-learn shares, called alike in each library."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench import data
from bench.case import Case, Contender, Data
from bench.cases import kmeans, mixture, pca

TRAINING_ROWS = 2000
GROUPS = 4


def caller(module: str, kind: str, method: str, options: dict[str, Any]) -> Contender:
    def prepare(given: Data) -> Any:
        make = partial(getattr(import_module(module), kind), **options)
        if method.startswith("fit"):
            return lambda seed: getattr(make(), method)(given.X, given.y)
        model = make().fit(given.X[:TRAINING_ROWS], given.y[:TRAINING_ROWS])
        rows = model.transform(given.X) if method == "inverse_transform" else given.X
        return lambda seed: getattr(model, method)(rows)

    return prepare


def mean_size(given: Data, result: Any) -> float:
    return float(abs(result).mean())


def leaves(given: Data, model: Any) -> float:
    return model.get_n_leaves()


def mean_height(given: Data, model: Any) -> float:
    return float(model.distances_.mean())


#: Each class's module in scikit-learn, and the loss of a fit.
KINDS = {
    "StandardScaler": ("preprocessing", lambda given, model: np.mean(model.scale_)),
    "PCA": ("decomposition", pca.unexplained),
    "FactorAnalysis": ("decomposition", None),
    "KMeans": ("cluster", kmeans.mean_squared_distance),
    "AgglomerativeClustering": ("cluster", mean_height),
    "GaussianMixture": ("mixture", mixture.deviance),
    "Isomap": ("manifold", None),
    "LocallyLinearEmbedding": ("manifold", None),
    "LinearDiscriminantAnalysis": ("discriminant_analysis", None),
    "QuadraticDiscriminantAnalysis": ("discriminant_analysis", None),
    "DecisionTreeClassifier": ("tree", leaves),
    "MLPClassifier": ("neural_network", lambda given, model: model.loss_),
}


def case(kind: str, method: str, recipe: str, goal: float = 2, **options: Any) -> Case:
    module, loss = KINDS[kind]
    libraries = {"covary": "covary", "sklearn": f"sklearn.{module}"}
    if kind in ("PCA", "KMeans"):
        libraries["intelex"] = f"sklearnex.{module}"
    shown = ", ".join(f"{key}={value}" for key, value in options.items())
    if kind in ("KMeans", "GaussianMixture", "DecisionTreeClassifier", "MLPClassifier"):
        options["random_state"] = 0
    return Case(
        f"{kind}{f'({shown})' * bool(shown)} {method}, {recipe}",
        partial(data.make, recipe, GROUPS),
        {name: caller(library, kind, method, options) for name, library in libraries.items()},
        loss if method == "fit" else mean_size,
        goal,
    )


def encoder(given: Data) -> Any:
    from covary import TableEncoder

    return lambda seed: TableEncoder().fit_transform(given.X)


def column_transformer(given: Data) -> Any:
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import OneHotEncoder

    texts, numbers = [*given.X][::2], [*given.X][1::2]
    parts = (OneHotEncoder(sparse_output=False), texts), (SimpleImputer(strategy="median"), numbers)
    return lambda seed: make_column_transformer(*parts).fit_transform(given.X)


def with_text(recipe: str) -> Data:
    given = data.make(recipe)
    return Data(given.X.astype(dict.fromkeys([*given.X][::2], str)), given.y)


def rand_index(module: str, given: Data) -> Any:
    score, others = import_module(module).adjusted_rand_score, given.X[:, 0] > 0
    return lambda seed: score(given.y, others)


TREE, MIXTURE = "DecisionTreeClassifier", "GaussianMixture"
CASES = [
    case("StandardScaler", "fit", "overlap 200x30 frame"),
    case("StandardScaler", "fit", "noise 1000000x20 f32"),
    case("StandardScaler", "fit_transform", "noise 3000x2000"),
    *(
        replace(case("PCA", "fit", recipe), loss=pca.variance_error)
        for recipe in ("survey 2500x2000 f32", "survey 2500x2000")
    ),
    case("PCA", "fit", "survey 2500x2000 f32", n_components=0.9),
    case("PCA", "fit", "ratings 30000x12 frame", n_components=5, whiten=True),
    case("PCA", "inverse_transform", "overlap 60000x64", n_components=5),
    case("PCA", "score_samples", "overlap 60000x64", n_components=5),
    case("FactorAnalysis", "score_samples", "survey 60000x64", n_components=4),
    case("KMeans", "fit", "noise 3000x200 f32 F", n_clusters=4, n_init=10),
    case("KMeans", "fit", "ratings 30000x12 frame", 3, n_clusters=20, init="random"),
    case("KMeans", "transform", "overlap 60000x64"),
    case("AgglomerativeClustering", "fit", "ratings 5000x6 frame", 4, compute_distances=True),
    case(MIXTURE, "fit", "overlap 200x2000", 20, n_components=4, reg_covar=1e-6),
    case(MIXTURE, "fit", "survey 2500x2000 f32", 10, n_components=4, covariance_type="diag"),
    case(MIXTURE, "score_samples", "overlap 60000x64", n_components=4, covariance_type="diag"),
    case("Isomap", "transform", "roll 5000x3", n_neighbors=10),
    case("LocallyLinearEmbedding", "transform", "roll 5000x3", n_neighbors=10),
    case("LinearDiscriminantAnalysis", "transform", "overlap 60000x64"),
    case("QuadraticDiscriminantAnalysis", "predict_proba", "noise 3000x200 f32 F"),
    case(TREE, "fit", "survey 2500x2000 f32", 10, max_features="sqrt"),
    case(TREE, "fit", "ratings 30000x12 frame", 5, max_features="sqrt"),
    case(TREE, "fit", "overlap 60000x64", 10, max_leaf_nodes=16),
    case(TREE, "apply", "noise 3000x200 f32 F"),
    case(TREE, "decision_path", "overlap 60000x64"),
    case("MLPClassifier", "fit", "survey 2500x2000 f32", 5, solver="sgd", max_iter=10),
    case("MLPClassifier", "fit", "ratings 30000x12 frame", 5, batch_size=16, max_iter=2),
    *(
        Case(
            f"TableEncoder fit_transform, {recipe} with text",
            partial(with_text, recipe),
            {"covary": encoder, "sklearn": column_transformer},
            mean_size,
            2,
        )
        for recipe in ("ratings 200x12 frame", "ratings 200000x12 frame")
    ),
    Case(
        "adjusted_rand_score, overlap 1000000x1",
        partial(data.make, "overlap 1000000x1"),
        {
            "covary": partial(rand_index, "covary"),
            "sklearn": partial(rand_index, "sklearn.metrics"),
        },
        lambda given, score: score,
        2,
    ),
]
