from typing import Any, ClassVar, Self

import numpy as np

from covary._base.estimator import Fitted
from covary._base.inputs import Cells, as_array, as_frame, read_table, read_weights
from covary._base.interop import check_same_columns
from covary._base.parameters import BOOLEAN, NONE, Rule, integer, real
from covary._base.summary import Summary, Table, numbered
from covary._base.transformer import Transformer
from covary._base.types import Doubles, Floats, Names
from covary._native import core

_RIDGE = real(0)
_TWO_RIDGES = Rule(
    "two such",
    lambda value: (
        isinstance(value, tuple | list | np.ndarray)
        and np.shape(value) == (2,)
        and all(map(_RIDGE.accepts, value))
    ),
)


class CCA(Transformer[core.Cca]):
    """Canonical correlation analysis: the combinations of X and of y that correlate most.

    The solution is in closed form. Pairs come in order of falling correlation, the variates have
    unit variance, and the largest of X's standardised weights in each pair is positive.

    Parameters
    ----------
    n_components : int or None, default=None
        None is all the pairs that the ranks of the blocks allow.
    ridge : float or (float, float), default=0
        Added to the diagonal of the correlation matrices of X and of y. Blocks with nearly as many
        columns as there are rows need it.
    scale : bool, default=True
        Whether weights, loadings and the ridge are for standardised columns. If not, the ridge is
        a multiple of the block's mean variance.
    max_iter, tol, copy
        Accepted for scikit-learn's sake, and have no effect.

    Attributes
    ----------
    correlations_ : ndarray of shape (n_components,)
        With a ridge they are shrunk by it, so are below those of the training variates.
    x_weights_, y_weights_ : ndarray of shape (columns, n_components)
        Standardised rows times these are the variates. Also `x_rotations_` and `y_rotations_`.
    x_coefficients_, y_coefficients_ : ndarray of shape (columns, n_components)
        The same for rows that are only centred.
    x_loadings_, y_loadings_ : ndarray of shape (columns, n_components)
        The columns' correlations with their own block's variates; without `scale`, covariances.
    x_cross_loadings_, y_cross_loadings_ : ndarray of shape (columns, n_components)
        The same with the other block's variates.
    x_redundancy_, y_redundancy_ : ndarray of shape (n_components,)
        The mean share of the block's variances that each of the other's variates explains.
    wilks_lambda_, p_values_ : ndarray of shape (n_components,)
        The test that a pair and all later ones are uncorrelated. Not with a ridge.
    coef_, intercept_
        `predict(X)` is `X @ coef_.T + intercept_`.
    x_mean_, y_mean_, n_components_, n_samples_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from covary import CCA, datasets
    >>> X = datasets.load_breast_cancer().data
    >>> CCA().fit(X[:, :3], X[:, 20:23]).correlations_.round(3)
    array([0.974, 0.909, 0.722])
    """

    _model_type = core.Cca
    _estimator_kind = "regressor"
    _rules: ClassVar[dict[str, Rule]] = {
        "n_components": integer(1) | NONE,
        "ridge": _RIDGE | _TWO_RIDGES,
        "scale": BOOLEAN,
        "max_iter": integer(1),
        "tol": real(0),
        "copy": BOOLEAN,
    }

    correlations_ = Fitted[Doubles]()
    x_mean_ = Fitted[Doubles]("x.mean")
    y_mean_ = Fitted[Doubles]("y.mean")
    x_coefficients_ = Fitted[Doubles]("x.coefficients")
    y_coefficients_ = Fitted[Doubles]("y.coefficients")
    x_weights_ = x_rotations_ = Fitted[Doubles]("x_weights")
    y_weights_ = y_rotations_ = Fitted[Doubles]("y_weights")
    x_loadings_ = Fitted[Doubles]()
    y_loadings_ = Fitted[Doubles]()
    x_cross_loadings_ = Fitted[Doubles]()
    y_cross_loadings_ = Fitted[Doubles]()
    x_redundancy_ = Fitted[Doubles]()
    y_redundancy_ = Fitted[Doubles]()
    coef_ = Fitted[Doubles]()
    intercept_ = Fitted[Doubles]()
    n_components_ = Fitted[int]()
    n_samples_ = Fitted[float]()

    def __init__(
        self,
        n_components: int | None = None,
        *,
        ridge: float | tuple[float, float] = 0.0,
        scale: bool = True,
        max_iter: int = 500,
        tol: float = 1e-6,
        copy: bool = True,
    ) -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.scale = scale
        self.max_iter = max_iter
        self.tol = tol
        self.copy = copy

    @property
    def n_iter_(self) -> list[int]:
        return [1] * self.n_components_

    @property
    def wilks_lambda_(self) -> Doubles:
        return self._wilks_tests()[:, 0]

    @property
    def p_values_(self) -> Doubles:
        return self._wilks_tests()[:, -1]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to two blocks of columns on the same rows. A weight counts copies of its row."""
        return self._fit_rows(X, y, sample_weight, partial=False)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add a chunk of any size. The result equals one `fit` of all the rows so far."""
        return self._fit_rows(X, y, sample_weight, partial=True)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return the variates of X and of y."""
        return self.fit(X, y, sample_weight).transform(X, y)

    def transform(self, X: Any, y: Any = None, copy: bool = True) -> Any:
        """The variates of X; or given y, those of X and of y."""
        variates = self._transform(core.Cca.transform, X)
        if y is None:
            return variates
        return variates, self._fitted().transform_y(self._read_targets(y, len(variates)))

    def inverse_transform(self, X: Any, y: Any = None) -> Any:
        """The least-squares rows for the variates X; or given y, for both."""
        rows = self._inverse(core.Cca.inverse_transform, X)
        return (
            rows
            if y is None
            else (rows, self._inverse(core.Cca.inverse_transform_y, read_block(y)[0]))
        )

    def predict(self, X: Any, copy: bool = True) -> Floats:
        """y, by regression on the variates of X. With all pairs, that is least squares on X."""
        targets = self._score(core.Cca.predict, X)
        return targets[:, 0] if self._target_columns == [] else targets

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of a column of y's variance that `predict` explains, on average."""
        found = self._score(core.Cca.predict, X)
        truth = self._read_targets(y, len(found)).astype(float)
        weights = read_weights(sample_weight, len(found))
        core.check_finite(truth, "y")
        if weights is not None:
            core.check_weights(weights, len(truth))
        errors = np.average((truth - found) ** 2, 0, weights)
        totals = np.average((truth - np.average(truth, 0, weights)) ** 2, 0, weights)
        return float(1 - np.divide(errors, totals, out=np.sign(errors), where=totals > 0).mean())

    def summary(self) -> Summary:
        """The correlations with their tests, and each block's weights and loadings."""
        model, names = self._fitted(), numbered("Pair", self.n_components_)
        lines = [
            f"Canonical correlations of {self.n_features_in_} and {model.n_targets()} columns, "
            f"from {self.n_samples_:,.10g} rows"
        ]
        heads, cells = ["Correlation"], [self.correlations_[:, None]]
        if model.field("has_ridge"):
            lines.append("The ridge shrinks the correlations, and rules out Wilks' tests.")
        else:
            heads += ["Wilks' lambda", "F", "df1", "df2", "p-value"]
            cells.append(self._wilks_tests())
        heads += ["X redundancy", "y redundancy"]
        cells.append(np.column_stack([self.x_redundancy_, self.y_redundancy_]))
        tables = [Table("Pairs", names, heads, np.hstack(cells))]
        for block, columns in (("X", self._column_names()), ("y", self._target_names())):
            for title in ("weights", "loadings", "cross-loadings"):
                values = getattr(self, f"{block.lower()}_{title.replace('-', '_')}_")
                tables.append(Table(f"{block} {title}", columns, names, values))
        return Summary(lines, tables)

    def _n_outputs(self) -> int:
        return self.n_components_

    def _target_names(self) -> list[str]:
        count, names = self._fitted().n_targets(), self._target_columns or []
        return names if len(names) == count else numbered("y", count, first=0)

    def _wilks_tests(self) -> Doubles:
        if self._fitted().field("has_ridge"):
            raise AttributeError("Wilks' tests do not hold with a ridge")
        return np.column_stack(self._fitted().wilks_tests())

    def _read_targets(self, y: Any, rows: int | None = None) -> Floats:
        targets, labels = read_block(y)
        if labels and self._target_columns:
            check_same_columns(self._target_columns, labels)
        expected = (rows or len(targets), self._started().n_targets())
        if targets.shape != expected:
            raise ValueError(f"y has shape {targets.shape}, but must have shape {expected}")
        return targets

    def _fit_rows(self, X: Any, y: Any, weights: Any, partial: bool) -> Self:
        continued = partial and self._model is not None
        targets, labels = (
            (self._read_targets(y), self._target_columns) if continued else read_block(y)
        )

        def fit(earlier: core.Cca | None, rows: Floats) -> core.Cca:
            ridge: Any = self.ridge
            x_ridge, y_ridge = (ridge, ridge) if _RIDGE.accepts(ridge) else ridge
            options = self.n_components or -1, x_ridge, y_ridge, self.scale
            return core.fit_cca(earlier, rows, targets, *options, read_weights(weights, len(rows)))

        self._fit(X, fit, partial)
        self._target_columns = labels
        return self


def read_block(y: Any) -> tuple[Floats, Names]:
    """The cells, and the labels: None if there are none, and [] if y is one flat column."""
    if y is None:
        raise ValueError("CCA requires y to be passed, but the target y is None")
    is_table = core.is_readable(y) or isinstance(y, Cells) or as_frame(y) is not None
    if not is_table and (y := as_array(y, "y")).ndim == 1:
        return read_table(y[:, None], "y")[0], []
    targets, labels = read_table(y, "y")
    return targets, labels and [str(label) for label in labels]
