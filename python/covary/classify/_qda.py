from typing import Any, ClassVar

import numpy as np

from covary._base.estimator import Fitted
from covary._base.labels import labels_to_text
from covary._base.parameters import Rule, one_of, real
from covary._base.summary import Summary, Table
from covary._base.types import Array, Doubles, Floats
from covary._native import core
from covary.classify._discriminant import Discriminant


class QuadraticDiscriminantAnalysis(Discriminant[core.Qda]):
    """Quadratic discriminant analysis: normal classes, each with a covariance of its own.

    A covariance is over the class's size less one, as in R. It is then regularised by `pooling`,
    `shrinkage` and `reg_param`, in that order. A class that is still singular is an error.

    Parameters
    ----------
    pooling : float, default=0
        From 0 to 1: how far to move toward the pooled covariance. 1 is linear analysis.
    shrinkage : float, "auto" or None, default=None
        From 0 to 1: how far to move toward the mean variance times the identity. "auto" shrinks
        the correlations by Ledoit and Wolf's amount.
    reg_param : float, default=0
        From 0 to 1: how far to move toward the identity itself, in the data's units.
    priors : array of shape (n_classes,), default=None
        In the order of `classes_`; rescaled to sum to 1. None uses the classes' shares.
    costs : array of shape (n_classes, n_classes), default=None
        `costs[i][j]` is the cost of predicting `classes_[j]` when the truth is `classes_[i]`.
    tol : float, default=1e-4
        A class is singular if the earlier columns leave at most this share of a column's deviation.
    solver, store_covariance
        Accepted for scikit-learn's sake, and have no effect.
    covariance_estimator : None
        Other estimators are not supported; use `shrinkage`.

    Attributes
    ----------
    classes_, priors_, shrinkage_ : ndarray of shape (n_classes,)
    means_ : ndarray of shape (n_classes, n_features)
    covariance_ : ndarray of shape (n_classes, n_features, n_features)
    rotations_, scalings_ : ndarray
        Each covariance's principal axes, as columns, and its variances along them.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> from covary import QuadraticDiscriminantAnalysis
    >>> X, y = [[-1], [1], [-9], [9]], ["narrow", "narrow", "wide", "wide"]
    >>> QuadraticDiscriminantAnalysis().fit(X, y).predict([[0], [5]]).tolist()
    ['narrow', 'wide']
    """

    _model_type = core.Qda
    _fitter = staticmethod(core.fit_qda)
    _leaver = staticmethod(core.qda_leave_one_out)
    _rules: ClassVar[dict[str, Rule]] = Discriminant._rules | {
        "solver": one_of("svd", "eigen"),
        "pooling": real(0, 1),
        "reg_param": real(0, 1),
    }

    scalings_ = Fitted[Doubles]("axis_variances")

    def __init__(
        self,
        *,
        solver: str = "svd",
        pooling: float = 0.0,
        shrinkage: float | str | None = None,
        priors: Any = None,
        reg_param: float = 0.0,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: None = None,
        costs: Any = None,
    ) -> None:
        self.solver = solver
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.priors = priors
        self.reg_param = reg_param
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator
        self.costs = costs

    @property
    def covariance_(self) -> Doubles:
        cells: Doubles = self._fitted().field("covariances")
        return cells.reshape(*self.means_.shape, -1)

    @property
    def rotations_(self) -> Doubles:
        return self._fitted().axes().reshape(*self.means_.shape, -1).swapaxes(1, 2)

    def summary(self) -> Summary:
        """The priors, and each class's means and deviations."""
        columns, classes = self._column_names(), labels_to_text(self.classes_)
        line = f"Quadratic discriminant analysis: {len(classes)} classes, {len(columns)} columns"
        sizes = [self._fitted().field("weights"), self.priors_]
        deviations = np.sqrt(self.covariance_.diagonal(axis1=1, axis2=2))
        tables = [
            Table("Classes", ["Size", "Prior"], classes, sizes),
            Table("Class means", columns, classes, self.means_.T),
            Table("Standard deviations", columns, classes, deviations.T),
        ]
        return Summary([line], tables + self._cost_tables())

    def _settings(self, rows: Floats, classes: Array) -> dict[str, Any]:
        own = {"pooling": self.pooling, "reg_param": self.reg_param}
        return super()._settings(rows, classes) | own
