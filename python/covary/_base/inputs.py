"""Turns what users hold into arrays that the core reads in place. The core checks the cells."""

import sys
from typing import Any, NamedTuple

import numpy as np

from covary._base.types import Array, Codes, Doubles, Floats, Names
from covary._native import core


class Cells(NamedTuple):
    """A table that has been read already."""

    rows: Floats
    labels: Names

    @property
    def columns(self) -> list[Any]:
        return self.labels or []


def as_frame(data: Any) -> Any:
    """`data` as a narwhals frame, or None if it is not a data frame."""
    if isinstance(data, np.ndarray | list | tuple):
        return None
    import narwhals.stable.v2 as nw

    frame = nw.from_native(data, eager_only=True, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame) else None


def read_table(data: Any, name: str = "X", takes_missing: bool = False) -> tuple[Floats, Names]:
    """A 2-D array of float32 or float64 with at least one cell, and a frame's column labels.

    With `takes_missing`, cells that are None, NA or masked become NaN.
    """
    if core.is_readable(data) and data.size:
        return data, None
    if isinstance(data, Cells):
        return data
    if is_plain_pandas(data):
        array, labels = data.to_numpy(), data.columns.tolist()
    elif (frame := as_frame(data)) is not None:
        array, labels = _frame_cells(frame, name), frame.columns
    elif takes_missing and hasattr(data, "mask") and isinstance(data, np.ma.MaskedArray):
        array, labels = np.where(np.ma.getmaskarray(data), np.nan, data.data), None
    else:
        array, labels = as_array(data, name), None
    if array.ndim == 0 or array.dtype.names:
        raise TypeError(
            f"{name} must be an array, a list of rows or a data frame in memory; "
            f"got {type(data).__name__}"
        )
    if array.ndim != 2:
        raise ValueError(
            f"{name} must be a 2D array of rows and columns, but has shape {array.shape}. Reshape "
            "your data with reshape(-1, 1) if it is one column, or reshape(1, -1) if it is one row."
        )
    if array.size == 0:
        lacking = "sample" if len(array) == 0 else "feature"
        raise ValueError(
            f"{name} has 0 {lacking}(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    if takes_missing and array.dtype == object:
        array = np.where(np.frompyfunc(_is_missing, 1, 1)(array), np.nan, array)
    return _as_floats(array, name, labels), labels


def check_order(values: Any, name: str, labels: Any) -> None:
    """Values are taken by position, so pandas labels that say otherwise are an error."""
    for axis in getattr(values, "axes", []):
        if set(axis) == set(labels) and list(axis) != list(labels):
            raise ValueError(
                f"{name} is labelled {list(axis)}, but must be in the order {list(labels)}"
            )


def read_numbers(values: Any, name: str, ndim: int, labels: Any = ()) -> Doubles:
    """A contiguous float64 array, for weights and for parameters that go with `labels`."""
    check_order(values, name, labels)
    array = as_array(values, name)
    if array.ndim != ndim or array.size == 0:
        raise ValueError(f"{name} must be a {ndim}D array of numbers, but has shape {array.shape}")
    return np.ascontiguousarray(_as_floats(array, name, None), dtype=np.float64)


def read_places(values: Any, name: str) -> Codes:
    """A list of counts, or of row numbers."""
    numbers = read_numbers(values, name, 1)
    if not (np.abs(numbers) < 2**31).all() or (numbers % 1).any():
        raise ValueError(f"{name} must list whole numbers; got {values!r}")
    return numbers.astype(np.int32)


def read_weights(weights: Any, rows: int) -> Doubles | None:
    if weights is None:
        return None
    if np.isscalar(weights):
        weights = np.full(rows, weights)
    return read_numbers(weights, "sample_weight", 1)


def is_lazy(data: Any) -> bool:
    return hasattr(data, "__dask_graph__") and data.__dask_graph__() is not None


def as_array(data: Any, name: str) -> Array:
    if is_lazy(data):
        raise TypeError(
            f"{name} is a Dask collection. Use covary.distributed, which leaves it where it is, or "
            f"pass {name}.compute() if it fits in memory"
        )
    if hasattr(data, "nnz"):
        raise TypeError(f"{name} is sparse, and dense data is required; use {name}.toarray()")
    if hasattr(data, "mask") and isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        place = _place(np.argwhere(data.mask)[0], None)
        raise ValueError(f"{name} has a masked cell at {place}; drop or fill in such cells")
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"the rows of {name} are not all of one length: {error}") from None
    # One string in a list makes NumPy turn every cell into text.
    is_coerced = array.dtype.kind in "US" and isinstance(data, list | tuple)
    return np.asarray(data, dtype=object) if is_coerced else array


def is_plain_pandas(data: Any) -> bool:
    """The commonest frame, which narwhals takes 8 microseconds a column to describe."""
    pandas = sys.modules.get("pandas")
    return (
        pandas is not None
        and isinstance(data, pandas.DataFrame)
        and all(isinstance(t, np.dtype) and t.kind in "fiu" for t in set(data.dtypes.to_numpy()))
    )


def _frame_cells(frame: Any, name: str) -> Array:
    import narwhals.stable.v2 as nw

    for label, kind in frame.schema.items():
        if kind.is_numeric() or kind in (nw.Boolean, nw.Object, nw.Unknown):
            continue
        # pandas gives a column of None the type of text.
        if frame.get_column(label).null_count() < len(frame):
            raise ValueError(
                f"column {label!r} of {name} holds {type(kind).__name__} values, not numbers; drop "
                "it, or encode it, as TableEncoder does text and categories"
            )
        frame = frame.with_columns(
            nw.new_series(label, np.full(len(frame), np.nan), backend=frame.implementation)
        )
    rows, cols = frame.shape
    core.require_memory(4.0 * rows * cols, f"reading {name}", "pass it in chunks")
    cells = np.asarray(frame.to_numpy()) if rows and cols else np.empty((rows, cols))
    # polars makes float32 of small integers that have nulls.
    is_narrowed = cells.dtype == np.float32 and nw.Float32 not in frame.schema.values()
    return cells.astype(float) if is_narrowed else cells


def _is_missing(cell: object) -> bool:
    return cell is None or type(cell).__name__ == "NAType"


def _place(index: Any, labels: Names) -> str:
    if len(index) == 1:
        return f"row {index[0]}"
    return f"row {index[0]}, column {repr(labels[index[1]]) if labels else index[1]}"


def _as_floats(array: Array, name: str, labels: Names) -> Floats:
    kind = array.dtype.kind
    if kind == "c":
        raise ValueError(f"Complex data not supported: {name} has type {array.dtype}")
    if kind in "OUST":
        _check_objects(array, name, labels)
    elif kind not in "biuf":
        raise ValueError(f"{name} holds {array.dtype} values, not numbers; encode them first")
    target = np.dtype(np.float32 if kind == "f" and array.itemsize == 4 else np.float64)
    if array.dtype == target and array.flags.aligned:
        return array
    core.require_memory(
        array.size * target.itemsize, f"converting {name} to {target}", "pass it in chunks"
    )
    return array.astype(target)


def _check_objects(array: Array, name: str, labels: Names) -> None:
    """Names the first cell that is not a number. Text never is, even if it would parse as one."""
    if array.dtype == object and set(map(type, array.flat)) <= {float, int, bool}:
        return
    for index, cell in np.ndenumerate(array):
        if isinstance(cell, str | bytes):
            raise ValueError(
                f"{name} has the text {str(cell)!r} at {_place(index, labels)}, where a number is "
                "required; convert, encode or drop such strings"
            )
        if _is_missing(cell):
            raise ValueError(
                f"{name} has a missing value (NaN) at {_place(index, labels)}; "
                "drop or fill in such cells"
            )
        try:
            float(cell)
        except TypeError as error:
            raise TypeError(f"{name} at {_place(index, labels)}: {error}") from None
