from collections.abc import Callable
from itertools import combinations
from typing import Any, ClassVar, Self

import numpy as np

from covary._base.classifier import CLASS_WEIGHT, WithDecisions
from covary._base.estimator import Fitted
from covary._base.exceptions import ConvergenceWarning, warn
from covary._base.labels import labels_to_text
from covary._base.parameters import (
    ARRAY,
    BOOLEAN,
    INFINITY,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    Rule,
    integer,
    one_of,
    real,
    seed_from,
)
from covary._base.summary import Summary, Table
from covary._base.types import Array, Codes, Doubles, Floats
from covary._native import core


class SVC(WithDecisions[core.Svc]):
    """A support vector machine for each pair of classes, which vote.

    Parameters
    ----------
    C : float, default=1
        The price of a unit of slack. Infinity gives a hard margin.
    kernel : "rbf", "linear", "poly", "sigmoid" or "precomputed", default="rbf"
        With "precomputed", a row of X holds its kernel with each training row.
    degree : int, default=3
    gamma : "scale", "auto" or float, default="scale"
        "scale" is 1 / (n_features * X.var()), by the rows' weights, and "auto" 1 / n_features.
    coef0 : float, default=0
    probability : bool, default=False
        Calibrate by five-fold cross-validation. `predict` then follows the probabilities.
    costs : array of shape (n_classes, n_classes), default=None
        `costs[i][j]` is the cost of predicting `classes_[j]` when the truth is `classes_[i]`.
        They need `probability`.
    class_weight : dict, "balanced" or None, default=None
    tol : float, default=1e-3
        The most by which a pair of rows may violate the optimality conditions.
    max_iter : int, default=-1
        Steps for each pair. -1 is a limit that grows with the rows.
    shrinking : bool, default=True
    cache_size : float, default=200
        In megabytes.
    decision_function_shape : "ovr" or "ovo", default="ovr"
        A column for each class, or for each pair.
    break_ties : bool, default=False
        Of votes, by the decision values. Otherwise the lower class wins.
    random_state : int, RandomState, Generator or None, default=None
        For the folds.
    verbose : bool or int, default=False

    Attributes
    ----------
    support_ : ndarray of shape (n_vectors,)
        Rows of X, class by class. `n_support_` counts them, and `support_vectors_` holds them.
    dual_coef_ : ndarray of shape (n_classes - 1, n_vectors)
    intercept_, n_iter_ : ndarray of shape (n_pairs,)
    coef_ : ndarray of shape (n_pairs, n_features), for the linear kernel
    margin_ : ndarray of shape (n_pairs,)
        The margin's whole width, 2 / |w|, in the kernel's space.
    violation_ : float
        Of the optimality conditions, in double precision.
    classes_, class_weight_, gamma_, probA_, probB_, fit_status_, shape_fit_, n_features_in_

    Examples
    --------
    >>> from covary import SVC
    >>> model = SVC(kernel="linear", C=1e6).fit([[0], [1], [4], [9]], [0, 0, 1, 1])
    >>> model.support_.tolist(), model.margin_.round(6).tolist()
    ([1, 2], [3.0])
    """

    _model_type = core.Svc
    _rules: ClassVar[dict[str, Rule]] = {
        "C": real(0, strict=True) | INFINITY,
        "kernel": one_of("rbf", "linear", "poly", "sigmoid", "precomputed"),
        "degree": integer(0),
        "gamma": one_of("scale", "auto") | real(0),
        "coef0": real(-np.inf),
        "shrinking": BOOLEAN,
        "probability": BOOLEAN,
        "tol": real(0, strict=True),
        "cache_size": real(0, strict=True),
        "class_weight": CLASS_WEIGHT,
        "verbose": VERBOSE,
        "max_iter": integer(-1),
        "decision_function_shape": one_of("ovr", "ovo"),
        "break_ties": BOOLEAN,
        "random_state": RANDOM_STATE,
        "costs": ARRAY | NONE,
    }

    support_ = Fitted[Codes]()
    support_vectors_ = Fitted[Doubles]()
    n_support_ = Fitted[Codes]("support_sizes")
    dual_coef_ = Fitted[Doubles]()
    intercept_ = Fitted[Doubles]()
    margin_ = Fitted[Doubles]("margins")
    class_weight_ = Fitted[Doubles]("class_weights")
    gamma_ = Fitted[float]("kernel.gamma")
    probA_ = Fitted[Doubles]("platt_slopes")
    probB_ = Fitted[Doubles]("platt_offsets")
    n_iter_ = Fitted[Codes]("iterations")
    violation_ = Fitted[float]()

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        costs: Any = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.costs = costs

    @property
    def coef_(self) -> Doubles:
        if self._fitted().field("kernel.name") != "linear":
            raise AttributeError("coef_ exists only for the linear kernel")
        return self._fitted().coef()

    @property
    def fit_status_(self) -> int:
        return int(not self._fitted().field("converged"))

    @property
    def shape_fit_(self) -> tuple[int, int]:
        return self._fitted().field("rows"), self.n_features_in_

    @property
    def predict_proba(self) -> Callable[[Any], Floats]:
        """The probabilities, of shape (n_samples, n_classes). Needs `probability=True`."""
        self._require_probabilities()
        return self._predict_proba

    @property
    def predict_log_proba(self) -> Callable[[Any], Floats]:
        """The logarithms of `predict_proba`."""
        self._require_probabilities()
        return self._predict_log_proba

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features). A weight multiplies its row's C."""
        if self._fit_labelled(core.fit_svc, X, y, sample_weight).fit_status_:
            warn(
                ConvergenceWarning,
                f"SMO stopped at a violation of {self.violation_:.3g}, above tol={self.tol}; "
                "standardise the columns, lower C or raise max_iter",
            )
        return self

    def decision_function(self, X: Any) -> Floats:
        """For two classes, a value that is positive toward `classes_[1]`. See the parameters."""
        if self.decision_function_shape == "ovo" and len(self.classes_) > 2:
            return self._score(core.Svc.pair_decisions, X)
        return super().decision_function(X)

    def summary(self) -> Summary:
        """The kernel, the support vectors of each class, and the margin of each pair."""
        kernel, classes = self._fitted().field("kernel.name"), labels_to_text(self.classes_)
        gamma = f", gamma {self.gamma_:.4g}" * (kernel not in ("linear", "precomputed"))
        lines = [
            f"Support vector machine with the {kernel} kernel{gamma}",
            f"{len(self.support_):,} support vectors of {self.shape_fit_[0]:,} rows; "
            f"optimality violated by {self.violation_:.2g}",
        ]
        pairs = [f"{first} / {second}" for first, second in combinations(classes, 2)]
        cells = np.column_stack([self.margin_, self.intercept_, self.n_iter_])
        tables = [
            Table("Support vectors", [""], classes, self.n_support_),
            Table("Pairs", pairs, ["Margin", "Intercept", "Steps"], cells),
        ]
        return Summary(lines, tables + self._cost_tables())

    def _require_probabilities(self) -> None:
        if not (self.probability or (self._model and len(self.probA_))):
            raise AttributeError("probabilities need probability=True")

    def _predict_proba(self, X: Any) -> Floats:
        return self._score(core.Svc.predict_proba, X)

    def _predict_log_proba(self, X: Any) -> Floats:
        return self._score(core.Svc.predict_log_proba, X)

    # scikit-learn tells what a method returns by its name.
    _predict_proba.__name__, _predict_log_proba.__name__ = "predict_proba", "predict_log_proba"

    def _settings(self, rows: Floats, classes: Array) -> dict[str, Any]:
        named: dict[float | str, float] = {"scale": -1, "auto": 1 / rows.shape[1]}
        return (
            self.get_params()
            | self._class_weights(self.class_weight, classes)
            | {
                "name": self.kernel,
                "gamma": named.get(self.gamma, self.gamma),
                "c": self.C,
                "costs": self._by_class("costs", classes),
                "cache_megabytes": self.cache_size,
                "seed": seed_from(self.random_state) if self.probability else 0,
            }
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
