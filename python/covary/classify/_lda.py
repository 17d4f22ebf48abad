from typing import Any, ClassVar

from covary._base.estimator import Fitted
from covary._base.exceptions import RankWarning, warn
from covary._base.labels import labels_to_text
from covary._base.parameters import NONE, Rule, integer, one_of
from covary._base.summary import Summary, Table, numbered
from covary._base.transformer import Transformer
from covary._base.types import Array, Doubles, Floats
from covary._native import core
from covary.classify._discriminant import Discriminant


class LinearDiscriminantAnalysis(Discriminant[core.Lda], Transformer[core.Lda]):
    """Linear discriminant analysis: normal classes that share one covariance.

    The covariance is pooled over n - n_classes, as in R, and does not depend on the priors.
    Coordinates come in order of falling separation, each with its largest standardised
    coefficient positive.

    Parameters
    ----------
    solver : "svd", "lsqr" or "eigen", default="svd"
        Accepted for scikit-learn's sake, and has no effect. Every option works with every solver.
    shrinkage : float, "auto" or None, default=None
        A number from 0 to 1 moves the covariance that far toward the mean variance times the
        identity. "auto" shrinks each class's correlations by Ledoit and Wolf's amount.
    priors : array of shape (n_classes,), default=None
        In the order of `classes_`; rescaled to sum to 1. None uses the classes' shares.
    n_components : int, default=None
        The coordinates that `transform` returns, at most min(n_classes - 1, n_features).
    store_covariance : bool, default=False
        Has no effect: `covariance_` is always there.
    tol : float, default=1e-4
        A direction is singular if its deviation within classes, on standardised columns, is at
        most this.
    covariance_estimator : None
        Other estimators are not supported; use `shrinkage`.
    costs : array of shape (n_classes, n_classes), default=None
        `costs[i][j]` is the cost of predicting `classes_[j]` when the truth is `classes_[i]`.
        `predict` minimises the expected cost; probabilities and decision values ignore it.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (n_classes,)
    means_ : ndarray of shape (n_classes, n_features)
    xbar_ : ndarray of shape (n_features,)
        The prior-weighted mean of `means_`.
    covariance_ : ndarray of shape (n_features, n_features)
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
    scalings_ : ndarray of shape (n_features, n_coordinates)
    explained_variance_ratio_ : ndarray of shape (n_components,)
    shrinkage_ : ndarray of shape (n_classes,)
        The amount applied to each class.
    rank_ : int
        Of `covariance_`.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> from covary import LinearDiscriminantAnalysis, datasets
    >>> X, y = datasets.load_breast_cancer(return_X_y=True)  # 0 is malignant, 1 benign
    >>> model = LinearDiscriminantAnalysis(costs=[[0, 2], [1, 0]]).fit(X, y)
    >>> int((model.predict(X)[y == 0] == 1).sum())  # malignant tumours missed
    16
    """

    _model_type = core.Lda
    _fitter = staticmethod(core.fit_lda)
    _leaver = staticmethod(core.lda_leave_one_out)
    _rules: ClassVar[dict[str, Rule]] = Discriminant._rules | {
        "solver": one_of("svd", "lsqr", "eigen"),
        "n_components": integer(1) | NONE,
    }

    xbar_ = Fitted[Doubles]("center")
    covariance_ = Fitted[Doubles]()
    coef_ = Fitted[Doubles]()
    intercept_ = Fitted[Doubles]()
    scalings_ = Fitted[Doubles]()
    explained_variance_ratio_ = Fitted[Doubles]()
    rank_ = Fitted[int]()

    def __init__(
        self,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: Any = None,
        n_components: int | None = None,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: None = None,
        *,
        costs: Any = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator
        self.costs = costs

    def transform(self, X: Any) -> Any:
        """The discriminant coordinates, which have unit variance within classes."""
        return self._transform(core.Lda.transform, X)

    def mahalanobis(self, X: Any) -> Floats:
        """Squared Mahalanobis distances to the class means, of shape (n_samples, n_classes)."""
        return self._score(core.Lda.mahalanobis, X)

    def summary(self) -> Summary:
        """The priors, class means and discriminants, as from R's `MASS::lda`."""
        model, columns = self._fitted(), self._column_names()
        classes, names = labels_to_text(self.classes_), numbered("LD", self._n_outputs())
        lines = [f"Linear discriminant analysis: {len(classes)} classes, {len(columns)} columns"]
        if self.rank_ < len(columns):
            lines.append(f"The pooled covariance has rank {self.rank_}.")
        sizes = [model.field("moments.weights"), self.priors_]
        tables = [
            Table("Classes", ["Size", "Prior"], classes, sizes),
            Table("Class means", columns, classes, self.means_.T),
            Table("Discriminant coefficients", columns, names, self.scalings_[:, : len(names)]),
            Table("Proportion of trace", [""], names, self.explained_variance_ratio_),
        ]
        return Summary(lines, tables + self._cost_tables())

    def _n_outputs(self) -> int:
        return int(self._fitted().field("n_components"))

    def _settings(self, rows: Floats, classes: Array) -> dict[str, Any]:
        return super()._settings(rows, classes) | {"n_components": self.n_components or -1}

    def _warn(self) -> None:
        model = self._started()
        if (column := model.field("separating_column")) >= 0:
            warn(
                RankWarning,
                f"column {repr(self._columns[column]) if self._columns else column}, alone or with "
                "others, is constant within every class but differs between them, so it decides "
                "the class; drop it if it leaks the label",
            )
        if model.field("underdetermined"):
            warn(
                RankWarning,
                f"there are too few rows for {self.n_features_in_} columns: the covariance has "
                f"rank {self.rank_}, and its pseudo-inverse is used; shrinkage='auto' usually "
                "classifies better",
            )
