"""A pass over the partitions: the core's question goes out, and their merged answers come back."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import dask
import numpy as np

from covary._base.inputs import Cells, read_table, read_weights
from covary._base.interop import check_same_columns
from covary._base.labels import encode_labels
from covary._base.types import Array, Names
from covary._native import core
from covary.distributed._parts import as_node, in_partition
from covary.reduce._cca import read_block

_FAN_IN = 8  # Answers that one task merges.


@dataclass(eq=False)
class Reader:
    """Turns a partition into what the core takes."""

    columns: Names  #: Of a frame.
    earlier: Any  #: A pipeline of the steps before the one that is fitted, or None.
    takes_missing: bool
    classes: Array | None = None
    has_targets: bool = False

    def __call__(self, question: bytes, number: int, X: Any, y: Any, weights: Any) -> bytes:
        for name, values in ("y", y), ("sample_weight", weights):
            if np.ndim(values) > 0 and len(values) != len(X):
                raise ValueError(
                    f"X has {len(X)} rows and {name} has {len(values)}; partition them alike"
                )
        if len(X) == 0:
            return core.answer(question, number, np.empty((0, 0)), None, None, None)
        if self.columns is not None:
            check_same_columns(self.columns, [str(label) for label in X.columns])
        cells = X if self.earlier is None else self.earlier.transform(X)
        return core.answer(
            question,
            number,
            read_table(cells, "X", self.takes_missing)[0],
            read_weights(weights, len(X)),
            None if self.classes is None else encode_labels(y, self.classes)[0],
            read_block(y)[0] if self.has_targets else None,
        )


class _Rows(core.Chunks):
    """Stands in for the array of all the rows, which an estimator hands on to the core."""

    shape: tuple[int, int]

    def __len__(self) -> int:
        return 0


def remote_cells(
    reader: Reader, parts: list[tuple[Any, Any, Any]], width: int, labels: Any, sizes: Any
) -> Cells:
    """`parts` has each partition's X, y and weights."""
    shared_reader = as_node(reader)

    def ask(question: bytes) -> bytes:
        shared = as_node(question)
        answers = [
            dask.delayed(_answer)(shared_reader, shared, number, *part)
            for number, part in enumerate(parts)
        ]
        while len(answers) > 1:
            starts = range(0, len(answers), _FAN_IN)
            answers = [dask.delayed(_merge)(*answers[i : i + _FAN_IN]) for i in starts]
        merged: bytes = answers[0].compute()
        return merged

    rows: Any = _Rows(width, ask, sizes or [])
    rows.shape = 0, width
    return Cells(rows, labels)


def find_classes(parts: list[Any]) -> Array:
    found = dask.compute(*(dask.delayed(_classes)(*numbered) for numbered in enumerate(parts)))
    if not any(map(len, found)):
        raise ValueError("y has no rows")
    if len({isinstance(own[0], str) for own in found if len(own)}) > 1:
        raise ValueError("Unknown label type: y must be all text or all numbers")
    return encode_labels(np.concatenate([own for own in found if len(own)]))[1]


def _classes(number: int, y: Any) -> Any:
    return in_partition(number, encode_labels, y)[1] if len(y) else []


def _answer(reader: Reader, question: bytes, number: int, *part: Any) -> bytes:
    return in_partition(number, reader, question, number, *part)


def _merge(*answers: bytes) -> bytes:
    return core.serially(lambda: reduce(core.merge_answers, answers))
