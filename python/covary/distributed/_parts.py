"""Dask collections as lists of partitions that line up, and what every task on one shares."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np

from covary._base.inputs import as_array, is_lazy
from covary._base.types import Array
from covary._native import core
from covary.prepare import Pipeline


def in_partition[T](number: int, task: Callable[..., T], *arguments: Any) -> T:
    """Runs on one thread, as Dask gives each task one core, and names the partition in errors."""
    try:
        return core.serially(task, *arguments)
    except (ValueError, TypeError) as error:
        error.args = (f"in partition {number}: {error}",)
        raise


def whole_rows(X: Any) -> Any:
    """X, with each row in one partition."""
    if not is_lazy(X):
        raise TypeError(
            f"X must be a Dask array or data frame; got {type(X).__name__}. For rows in memory, "
            "call the estimator's own method"
        )
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but has {X.ndim} dimension(s)")
    return X.rechunk({1: -1}) if isinstance(X, da.Array) else X


def as_node(value: Any) -> Any:
    """One node of the graph, which therefore goes to each worker once."""
    return dask.delayed(value, traverse=False)


def as_pipeline(model: Any) -> Pipeline:
    """Of the very same estimators, whether they are alone, or in our pipeline or scikit-learn's."""
    return Pipeline(getattr(model, "steps", [("only", model)]))


def labels_of(X: Any) -> list[Any] | None:
    return list(X.columns) if hasattr(X, "columns") and np.ndim(X) == 2 else None


class Partitions:
    """Those of X, as delayed objects."""

    def __init__(self, X: Any) -> None:
        self._X = whole_rows(X)
        self.parts, self.known_sizes = _parts(self._X), _known_sizes(self._X)

    def beside(self, values: Any, name: str) -> list[Any]:
        """The partitions of `values` that hold the same rows, by position."""
        if values is None or np.isscalar(values):
            return [values] * len(self.parts)
        if not is_lazy(values):
            cells = as_array(values, name)
            if cells.shape[:1] != (sum(self._sizes),):
                raise self._mismatch(name, cells.shape)
            return [as_node(part) for part in np.split(cells, np.cumsum(self._sizes)[:-1])]
        values = whole_rows(values) if values.ndim == 2 else values
        parts, sizes = _parts(values), _known_sizes(values)
        if len(parts) == len(self.parts) and None in (sizes, self.known_sizes):
            return parts  # Each task checks that they are equally long.
        sizes = sizes or _measured(parts)
        if sum(sizes) != sum(self._sizes):
            raise self._mismatch(name, sum(sizes))
        if sizes == self._sizes:
            return parts
        ends, starts = np.cumsum(sizes), np.cumsum([0, *self._sizes]).tolist()
        return [_rows_between(parts, ends, first, end) for first, end in pairwise(starts)]

    def _mismatch(self, name: str, size: Any) -> ValueError:
        return ValueError(
            f"X and {name} have inconsistent numbers of samples: {sum(self._sizes)} and {size}"
        )

    @cached_property
    def _sizes(self) -> tuple[int, ...]:
        return self.known_sizes or _measured(self.parts)


def _parts(values: Any) -> list[Any]:
    if isinstance(values, da.Array):
        return list(values.to_delayed().ravel())
    # Optimising a frame may join its partitions, and differently for X and y.
    return list(values.to_delayed(optimize_graph=False))


def _known_sizes(values: Any) -> tuple[int, ...] | None:
    is_known = isinstance(values, da.Array) and isinstance(values.shape[0], int)
    return values.chunks[0] if is_known else None


def _measured(parts: list[Any]) -> tuple[int, ...]:
    return tuple(dask.compute(*map(dask.delayed(len), parts)))


def _rows_between(parts: list[Any], ends: Array, first: int, end: int) -> Any:
    low, high = np.searchsorted(ends, [min(first + 1, end), end]).tolist()
    skipped = int(ends[low - 1]) if low else 0
    return dask.delayed(_joined)(first - skipped, end - skipped, *parts[low : high + 1])


def _joined(first: int, end: int, *parts: Any) -> Array:
    return np.concatenate(parts)[first:end]
