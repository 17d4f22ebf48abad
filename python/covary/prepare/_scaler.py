from typing import Any, ClassVar, Self

import numpy as np

from covary._base.inputs import read_weights
from covary._base.parameters import BOOLEAN, Rule
from covary._base.summary import Summary, Table
from covary._base.transformer import Transformer
from covary._base.types import Doubles, Floats
from covary._native import core


class StandardScaler(Transformer[core.StandardScaler]):
    """Gives each column mean 0 and variance 1, over n. Missing cells are skipped, and stay NaN.

    Parameters
    ----------
    with_mean, with_std : bool, default=True
    copy : bool, default=True
        Has no effect: the input is never changed.

    Attributes
    ----------
    mean_, var_, scale_ : ndarray of shape (n_features,), or None if not needed
        A constant column has a scale of 1.
    n_samples_seen_ : float, or an ndarray if the columns' counts differ
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> from covary import StandardScaler
    >>> StandardScaler().fit_transform([[0], [float("nan")], [4]]).ravel().tolist()
    [-1.0, nan, 1.0]
    """

    _model_type = core.StandardScaler
    _takes_missing = True
    _rules: ClassVar[dict[str, Rule]] = dict.fromkeys(["copy", "with_mean", "with_std"], BOOLEAN)

    def __init__(self, *, copy: bool = True, with_mean: bool = True, with_std: bool = True) -> None:
        self.copy = copy
        self.with_mean = with_mean
        self.with_std = with_std

    @property
    def mean_(self) -> Doubles | None:
        model = self._fitted()
        return model.field("mean") if model.field("with_mean") or model.field("with_std") else None

    @property
    def var_(self) -> Doubles | None:
        return self._fitted().field("variances") if self._fitted().field("with_std") else None

    @property
    def scale_(self) -> Doubles | None:
        return self._fitted().scale() if self._fitted().field("with_std") else None

    @property
    def n_samples_seen_(self) -> Any:
        weights = self._fitted().field("weights")
        return weights if np.ptp(weights) else weights[0]

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features). A weight counts copies of its row."""
        return self._fit_rows(X, sample_weight, False)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a chunk. The result equals one `fit` of all the rows so far."""
        return self._fit_rows(X, sample_weight, True)

    def transform(self, X: Any, copy: bool | None = None) -> Any:
        """The standardised rows."""
        return self._transform(core.StandardScaler.transform, X)

    def inverse_transform(self, X: Any, copy: bool | None = None) -> Floats:
        """The rows in their own units."""
        return self._score(core.StandardScaler.inverse_transform, X)

    def summary(self) -> Summary:
        """Each column's count, mean and deviation."""
        model, names = self._fitted(), self._column_names()
        cells = [model.field("weights"), model.field("mean"), np.sqrt(model.field("variances"))]
        table = Table("Columns", names, ["Observed", "Mean", "Deviation"], np.transpose(cells))
        return Summary([f"Standardising {len(names)} columns"], [table])

    def _n_outputs(self) -> int:
        return self.n_features_in_

    def _output_names(self, inputs: list[str]) -> list[str]:
        return inputs

    def _fit_rows(self, X: Any, sample_weight: Any, partial: bool) -> Self:
        def fit(earlier: core.StandardScaler | None, rows: Floats) -> core.StandardScaler:
            weights = read_weights(sample_weight, len(rows))
            return core.fit_standard_scaler(earlier, rows, weights, self.with_mean, self.with_std)

        return self._fit(X, fit, partial)
