from typing import Any, ClassVar, Self

import numpy as np

from covary._base.estimator import Fitted
from covary._base.inputs import read_weights
from covary._base.levels import read_coded, read_mixed
from covary._base.parameters import ARRAY, BOOLEAN, NONE, Rule, integer, one_of, real
from covary._base.summary import Summary, Table
from covary._base.transformer import Transformer
from covary._base.types import Codes, Doubles, Floats
from covary._native import core

NUMBER, CATEGORY, MISSING = range(3)  # The core's roles.


class TableEncoder(Transformer[core.TableEncoder]):
    """Turns a table with text, categories and missing cells into one of numbers alone.

    Missing numbers are filled. A frame's text and categorical columns become indicators, with
    missing as one more category, and a single one for a column of two. A category that has no
    indicator, as one not seen before, gives zeros. Ordered categories become their ranks.

    Parameters
    ----------
    fill : "median" or "mean", default="median"
    add_indicator : bool, default=False
        Follow each numeric column that had missing cells with an indicator of them.
    max_categories : int, default=50
        The commonest categories of a column that get indicators.
    min_frequency : float, default=0
        The share of the rows that those must have.
    drop_constant : bool, default=True
        Leave out the columns that are constant or empty.
    categorical_features : list of columns' places or names, default=None
        Further columns whose numbers only name categories.

    Attributes
    ----------
    sources_ : ndarray of shape (n_outputs,)
        The column that each output comes from.
    missing_shares_ : ndarray of shape (n_features,)
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> import pandas as pd
    >>> from covary import TableEncoder
    >>> frame = pd.DataFrame({"age": [20, None, 40], "pet": ["cat", "dog", "cat"]})
    >>> model = TableEncoder().fit(frame)
    >>> model.get_feature_names_out().tolist(), model.transform(frame).tolist()
    (['age', 'pet=dog'], [[20.0, 0.0], [30.0, 1.0], [40.0, 0.0]])
    """

    _model_type = core.TableEncoder
    _takes_missing = True
    _rules: ClassVar[dict[str, Rule]] = {
        "fill": one_of("median", "mean"),
        "add_indicator": BOOLEAN,
        "max_categories": integer(1),
        "min_frequency": real(0, 1),
        "drop_constant": BOOLEAN,
        "categorical_features": ARRAY | NONE,
    }

    sources_ = Fitted[Codes]()
    missing_shares_ = Fitted[Doubles]()

    def __init__(
        self,
        *,
        fill: str = "median",
        add_indicator: bool = False,
        max_categories: int = 50,
        min_frequency: float = 0.0,
        drop_constant: bool = True,
        categorical_features: Any = None,
    ) -> None:
        self.fill = fill
        self.add_indicator = add_indicator
        self.max_categories = max_categories
        self.min_frequency = min_frequency
        self.drop_constant = drop_constant
        self.categorical_features = categorical_features

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features). A weight counts copies of its row."""
        self._check_parameters()
        cells, levels, categorical = read_mixed(X, self.categorical_features)

        def fit(_: object, rows: Floats) -> core.TableEncoder:
            weights = read_weights(sample_weight, len(rows))
            options = (
                self.add_indicator,
                self.max_categories,
                self.min_frequency,
                self.drop_constant,
            )
            return core.fit_table_encoder(rows, weights, categorical, self.fill == "mean", *options)

        self._fit(cells, fit)._levels = levels
        return self

    def transform(self, X: Any) -> Any:
        """The filled numbers and the indicators, in the order of their columns."""
        return self._transform(core.TableEncoder.transform, X)

    def summary(self) -> Summary:
        """Each column's share of missing cells, what fills them, and how many outputs it has."""
        model, names = self._fitted(), self._column_names()
        fills, is_number = np.full(len(names), np.nan), model.field("roles") == NUMBER
        fills[self.sources_[is_number]] = model.field("values")[is_number]
        cells = [self.missing_shares_, fills, np.bincount(self.sources_, minlength=len(names))]
        table = Table("Columns", names, ["Missing", "Fill", "Outputs"], np.transpose(cells))
        return Summary([f"Encoding {len(names)} columns as {len(self.sources_)}"], [table])

    def _read(self, X: Any) -> Floats:
        return super()._read(read_coded(X, self._levels, self._columns, unranked=np.nan))

    def _n_outputs(self) -> int:
        return len(self.sources_)

    def _output_names(self, inputs: list[str]) -> list[str]:
        model, names = self._fitted(), []
        for source, role, value in zip(
            self.sources_, model.field("roles"), model.field("values"), strict=True
        ):
            if role != CATEGORY:
                names.append(inputs[source] + " is missing" * int(role == MISSING))
            elif levels := self._levels and self._levels[source]:
                names.append(f"{inputs[source]}={levels[1 + int(value)]}")
            else:
                names.append(f"{inputs[source]}={value:.15g}")
        return names
