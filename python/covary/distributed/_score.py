"""Applying a fitted model to each partition, lazily."""

from copy import deepcopy
from typing import Any

import dask.array as da
import numpy as np

from covary._base.interop import check_same_columns
from covary._base.types import Array
from covary.distributed._parts import as_node, as_pipeline, in_partition, labels_of, whole_rows


def predict(model: Any, X: Any) -> Any:
    """`model.predict`: a Dask array for an array, and for a frame a series with its index."""
    return _apply(model, "predict", X)


def predict_proba(model: Any, X: Any) -> Any:
    """`model.predict_proba`: a Dask array, or a frame with a column for each class."""
    return _apply(model, "predict_proba", X)


def transform(model: Any, X: Any) -> Any:
    """`model.transform`: a Dask array, or a frame with the model's names for its columns."""
    return _apply(model, "transform", X)


def _apply(model: Any, method: str, X: Any) -> Any:
    getattr(model, method)
    X, steps = whole_rows(X), as_pipeline(model)._fitted_steps()
    if labels_of(X) is not None and steps[0]._columns is not None:
        check_same_columns(steps[0]._columns, [str(label) for label in X.columns])
    is_array = isinstance(X, da.Array)
    is_float32 = all(kind == np.float32 for kind in ([X.dtype] if is_array else X.dtypes))
    empty, names = _no_results(model, steps[-1], method, np.float32 if is_float32 else np.float64)
    shared = as_node(_Scoring(model, method, empty, names))
    if not is_array:
        meta = _as_pandas(empty, names, X._meta.index[:0])
        return X.map_partitions(_score_frame, shared, meta=meta)
    return da.map_blocks(
        _score_block,
        X,
        shared,
        chunks=(X.chunks[0], *empty.shape[1:]),
        drop_axis=[1] * (empty.ndim == 1),
        dtype=empty.dtype,
        meta=empty,
    )


def _no_results(model: Any, last: Any, method: str, dtype: Any) -> tuple[Array, list[Any]]:
    """The result for no rows, and the names of its columns."""
    names: list[Any]
    if method == "transform":
        names = model.get_feature_names_out().tolist()
    elif method == "predict_proba":
        names = list(range(last.n_components_)) if last._classes is None else last._classes.tolist()
    elif last._estimator_kind != "regressor":
        return np.empty(0, np.int32 if last._classes is None else last._classes.dtype), []
    elif last._target_columns == []:
        return np.empty(0, dtype), []
    else:
        names = last._target_columns or list(range(len(last.intercept_)))
    return np.empty((0, len(names)), dtype), names


class _Scoring:
    """Holds a copy of the model, so that a later fit does not change what is computed."""

    def __init__(self, model: Any, method: str, empty: Array, names: list[Any]) -> None:
        self.model, self.method, self.empty, self.names = deepcopy(model), method, empty, names

    def apply(self, number: int, X: Any) -> Array:
        if len(X) == 0:
            return self.empty
        return np.asarray(
            in_partition(number, getattr(self.model, self.method), X), self.empty.dtype
        )


def _score_block(X: Any, scoring: _Scoring, block_id: tuple[int, ...] = (0,)) -> Array:
    return scoring.apply(block_id[0], X)


def _score_frame(X: Any, scoring: _Scoring, partition_info: Any = None) -> Any:
    return _as_pandas(scoring.apply(partition_info["number"], X), scoring.names, X.index)


def _as_pandas(values: Array, names: list[Any], index: Any) -> Any:
    import pandas as pd

    return pd.Series(values, index) if values.ndim == 1 else pd.DataFrame(values, index, names)
