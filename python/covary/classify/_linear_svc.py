from typing import Any, ClassVar, Self

import numpy as np

from covary._base.classifier import CLASS_WEIGHT, WithDecisions
from covary._base.estimator import Fitted
from covary._base.exceptions import warn_unless_converged
from covary._base.labels import labels_to_text
from covary._base.parameters import (
    BOOLEAN,
    INFINITY,
    RANDOM_STATE,
    VERBOSE,
    Rule,
    integer,
    one_of,
    real,
)
from covary._base.summary import Summary, Table
from covary._base.types import Array, Doubles, Floats
from covary._native import core


class LinearSVC(WithDecisions[core.LinearSvc]):
    """A linear support vector machine for each class against the rest.

    Minimises `|w|**2 / 2 + (b / intercept_scaling)**2 / 2 + C * sum(losses)`, by Newton's method.

    Parameters
    ----------
    loss : "squared_hinge" or "hinge", default="squared_hinge"
    C : float, default=1
    tol : float, default=1e-4
        The objective ends within about `tol**2` of its minimum, as a share; the hinge's within
        `tol / 100`.
    fit_intercept : bool, default=True
    intercept_scaling : float, default=1
        Infinity leaves the intercept free, and the fit then follows any shift of the data.
    class_weight : dict, "balanced" or None, default=None
    max_iter : int, default=1000
    verbose : bool or int, default=0
    penalty : "l2"
    multi_class : "ovr"
        Others are not supported.
    dual, random_state
        Accepted for scikit-learn's sake, and have no effect.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
    intercept_, objective_ : ndarray of shape (n_classes,), or (1,)
    classes_, n_iter_, converged_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from covary import LinearSVC
    >>> LinearSVC(loss="hinge").fit([[-2], [2]], [0, 1]).coef_.round(4).tolist()
    [[0.5]]
    """

    _model_type = core.LinearSvc
    _rules: ClassVar[dict[str, Rule]] = {
        "penalty": one_of("l2"),
        "loss": one_of("squared_hinge", "hinge"),
        "dual": one_of("auto") | BOOLEAN,
        "tol": real(0, strict=True),
        "C": real(0, strict=True),
        "multi_class": one_of("ovr"),
        "fit_intercept": BOOLEAN,
        "intercept_scaling": real(0, strict=True) | INFINITY,
        "class_weight": CLASS_WEIGHT,
        "verbose": VERBOSE,
        "random_state": RANDOM_STATE,
        "max_iter": integer(0),
    }

    coef_ = Fitted[Doubles]()
    intercept_ = Fitted[Doubles]()
    objective_ = Fitted[Doubles]("objectives")
    n_iter_ = Fitted[int]("convergence.iterations")
    converged_ = Fitted[bool]("convergence.converged")

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: str | bool = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features). A weight counts copies of its row."""
        self._fit_labelled(core.fit_linear_svc, X, y, sample_weight)
        warn_unless_converged(self.converged_, "the linear machine", self.max_iter)
        return self

    def summary(self) -> Summary:
        """Each function's coefficients, intercept and objective."""
        classes = labels_to_text(self.classes_)[-len(self.coef_) :]
        outcome = "converged" if self.converged_ else "did not converge"
        cells = np.vstack([self.intercept_, self.coef_.T])
        tables = [
            Table("Coefficients", ["(Intercept)", *self._column_names()], classes, cells),
            Table("Objective", [""], classes, self.objective_),
        ]
        return Summary(
            [f"Linear support vector machine: {outcome} in {self.n_iter_} steps"], tables
        )

    def _settings(self, rows: Floats, classes: Array) -> dict[str, Any]:
        own = {"c": self.C, "squared_hinge": self.loss == "squared_hinge"}
        return self.get_params() | self._class_weights(self.class_weight, classes) | own
