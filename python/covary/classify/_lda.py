from typing import Any, ClassVar, NamedTuple, Self

from covary._base.classifier import Classifier
from covary._base.estimator import Fitted
from covary._base.exceptions import RankWarning, name_columns, warn
from covary._base.inputs import read_numbers, read_table, read_weights
from covary._base.labels import encode_labels, labels_to_text
from covary._base.parameters import ARRAY, BOOLEAN, NONE, Rule, integer, one_of, real
from covary._base.summary import Summary, Table, numbered
from covary._base.transformer import Transformer
from covary._base.types import Array, Doubles, Floats
from covary._native import core


class LeaveOneOut(NamedTuple):
    """What each row is given by the model of all the other rows."""

    predictions: Array
    probabilities: Doubles


class LinearDiscriminantAnalysis(Classifier[core.Lda], Transformer[core.Lda]):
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
    _rules: ClassVar[dict[str, Rule]] = {
        "solver": one_of("svd", "lsqr", "eigen"),
        "shrinkage": real(0, 1) | one_of("auto") | NONE,
        "priors": ARRAY | NONE,
        "n_components": integer(1) | NONE,
        "store_covariance": BOOLEAN,
        "tol": real(0),
        "covariance_estimator": Rule("None (use shrinkage instead)", NONE.accepts),
        "costs": ARRAY | NONE,
    }

    priors_ = Fitted[Doubles]()
    means_ = Fitted[Doubles]()
    xbar_ = Fitted[Doubles]("center")
    covariance_ = Fitted[Doubles]()
    coef_ = Fitted[Doubles]()
    intercept_ = Fitted[Doubles]()
    scalings_ = Fitted[Doubles]()
    explained_variance_ratio_ = Fitted[Doubles]()
    shrinkage_ = Fitted[Doubles]()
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features). A weight counts copies of its row."""
        model = self._fit_rows(X, y, sample_weight, False, None)._started()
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
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a chunk of any size. The result equals one `fit` of all the rows so far.

        If the first chunk may lack a class, list them all in `classes`.
        """
        return self._fit_rows(X, y, sample_weight, True, classes)

    def predict_proba(self, X: Any) -> Floats:
        """The posterior probabilities, of shape (n_samples, n_classes)."""
        return self._score(core.Lda.predict_proba, X)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithms of `predict_proba`, accurate even where those underflow."""
        return self._score(core.Lda.predict_log_proba, X)

    def decision_function(self, X: Any) -> Floats:
        """`X @ coef_.T + intercept_`. For two classes, the log odds of `classes_[1]`."""
        scores = self._score(core.Lda.decision_function, X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def transform(self, X: Any) -> Any:
        """The discriminant coordinates, which have unit variance within classes."""
        return self._transform(core.Lda.transform, X)

    def mahalanobis(self, X: Any) -> Floats:
        """Squared Mahalanobis distances to the class means, of shape (n_samples, n_classes)."""
        return self._score(core.Lda.mahalanobis, X)

    def leave_one_out(self, X: Any, y: Any, sample_weight: Any = None) -> LeaveOneOut:
        """Classify each row by the model of all the others, in closed form.

        Uses this estimator's parameters, and neither needs nor changes a fit. Priors and the
        shrinkage target stay those of all the rows. Of a weighted row, one copy is left out.
        """
        self._check_parameters()
        (rows, columns), (codes, classes) = read_table(X), encode_labels(y)
        weights = read_weights(sample_weight, len(rows))
        try:
            choices, probabilities = core.lda_leave_one_out(
                rows, codes, self._options(classes), weights
            )
        except ValueError as error:
            raise name_columns(error, columns) from None
        return LeaveOneOut(classes.take(choices), probabilities)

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
        if (costs := model.field("costs")).size:
            tables.append(Table("Costs, true class by prediction", classes, classes, costs))
        return Summary(lines, tables)

    def _n_outputs(self) -> int:
        return int(self._fitted().field("n_components"))

    def _options(
        self, classes: Array
    ) -> tuple[Doubles | None, Doubles | None, float, bool, int, float]:
        order = classes.tolist()
        return (
            None if self.priors is None else read_numbers(self.priors, "priors", 1, order),
            None if self.costs is None else read_numbers(self.costs, "costs", 2, order),
            0.0 if isinstance(self.shrinkage, str) else self.shrinkage or 0.0,
            isinstance(self.shrinkage, str),
            self.n_components or -1,
            self.tol,
        )

    def _fit_rows(self, X: Any, y: Any, sample_weight: Any, partial: bool, classes: Any) -> Self:
        def fit(
            earlier: core.Lda | None, rows: Floats, labels: core.LabelCodes, names: Array
        ) -> core.Lda:
            weights = read_weights(sample_weight, len(rows))
            return core.fit_lda(earlier, rows, labels, self._options(names), weights)

        return self._fit_labelled(X, y, fit, partial, classes)
