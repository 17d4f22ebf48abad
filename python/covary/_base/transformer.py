"""What estimators with a `transform` share."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from covary._base.estimator import Estimator
from covary._base.inputs import read_table
from covary._base.interop import check_same_columns
from covary._base.types import Array, Floats

if TYPE_CHECKING:
    from covary._native._covary_core import _Model

_CONTAINERS = ("default", "pandas", "polars")


class Transformer[Model: _Model](Estimator[Model]):
    _sklearn_output_config: dict[str, str]  # The name that `clone` copies.

    def _n_outputs(self) -> int:
        raise NotImplementedError

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and transform the same rows."""
        return self.fit(X, y, sample_weight).transform(X)  # type: ignore[attr-defined]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns that `transform` returns."""
        self._fitted()
        if input_features is not None:
            if self._has_text_columns and list(input_features) != self._columns:
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    "input_features should have length equal to the number of features "
                    f"({self.n_features_in_}), got {len(input_features)}"
                )
        inputs = self._column_names() if input_features is None else list(input_features)
        return np.array(self._output_names(inputs), dtype=object)

    def _output_names(self, inputs: list[str]) -> list[str]:
        return [f"{type(self).__name__.lower()}{index}" for index in range(self._n_outputs())]

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make `transform` return an array ("default"), or a "pandas" or "polars" frame."""
        if transform is not None:
            if transform not in _CONTAINERS:
                raise ValueError(f"transform must be one of {_CONTAINERS}; got {transform!r}")
            self._sklearn_output_config = {"transform": transform}
        return self

    def _inverse(self, method: Callable[[Any, Any], Floats | None], X: Any) -> Floats:
        model, (scores, labels) = self._fitted(), read_table(X)
        if labels is not None and set(labels) == set(names := self.get_feature_names_out()):
            check_same_columns(names.tolist(), labels)
        rows = method(model, scores)
        if rows is None:
            raise ValueError(
                f"X has {scores.shape[1]} columns, but there are {self._n_outputs()} components"
            )
        return rows

    def _transform(self, method: Callable[[Any, Any], Floats | None], X: Any) -> Any:
        return self._in_container(self._score(method, X), X)

    def _in_container(self, result: Floats, X: Any) -> Any:
        if config := self.__dict__.get("_sklearn_output_config"):
            container = config["transform"]
        elif sklearn := sys.modules.get("sklearn"):
            container = sklearn.get_config()["transform_output"]
        else:
            return result
        if container == "pandas":
            import pandas as pd

            index = X.index if isinstance(X, pd.DataFrame) else None
            return pd.DataFrame(result, index, self.get_feature_names_out(), copy=False)
        if container == "polars":
            import polars as pl

            return pl.DataFrame(result, self.get_feature_names_out().tolist(), orient="row")
        return result
