"""Class labels of any type, as the core's codes and as the model file's text."""

from typing import Any

import numpy as np

from covary._base.exceptions import DataConversionWarning, warn
from covary._base.inputs import as_array
from covary._base.types import Array
from covary._native import core


def read_labels(y: Any, name: str = "y") -> Array:
    """`y` as a 1-D array."""
    if y is None:
        raise ValueError("a classifier requires y to be passed, but the target y is None")
    labels = y if type(y) is np.ndarray else as_array(y, name)
    if labels.ndim == 2 and labels.shape[1] == 1:
        warn(
            DataConversionWarning,
            "A column-vector y was passed when a 1d array was expected; it is read as one.",
        )
        labels = labels[:, 0]
    if labels.ndim != 1 or len(labels) == 0:
        raise ValueError(f"{name} should be a 1d array of labels, but has shape {labels.shape}")
    return labels.astype(object) if labels.dtype.kind == "T" else labels


def labels_for(y: Any, rows: int) -> Array:
    """`y` as a 1-D array with a label for each of `rows`."""
    labels = read_labels(y)
    if len(labels) != rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {rows} and {len(labels)}")
    return labels


def check_comparable(labels: Array, classes: Array) -> None:
    """Text never equals a number, so mixing them would count every row as an error."""
    if isinstance(labels[0], str) != isinstance(classes[0], str):
        raise ValueError(
            f"y has labels such as {labels[:1].tolist()[0]!r}, "
            f"but the classes are {classes.tolist()}"
        )


def encode_labels(
    y: Any, classes: Array | None = None, name: str = "y"
) -> tuple[core.LabelCodes, Array]:
    """Each row's place among the classes, and the classes: those given, or those found, sorted."""
    labels = read_labels(y, name)
    if labels.dtype == object:
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
        codes = core.LabelCodes(np.fromiter(map(numbers.__getitem__, labels), np.int32))
    else:
        codes = core.LabelCodes(labels)
    rows = codes.first_rows()
    found = _checked(labels[rows], rows, name)
    if classes is None:
        classes = np.unique(found)
    places = {label: place for place, label in enumerate(classes.tolist())}
    for row, label in zip(rows, found.tolist(), strict=True):
        if label not in places:
            raise ValueError(
                f"{name} has the label {label!r} at row {row}, which is not one of the classes "
                f"{classes.tolist()}"
            )
    codes.renumber([places[label] for label in found.tolist()], len(classes))
    return codes, classes


def _checked(found: Array, rows: list[int], name: str) -> Array:
    """The distinct labels, once they are known to be all text or all whole numbers."""
    if found.dtype.kind in "biuUS":
        return found
    for row, label in zip(rows, found.tolist(), strict=True):
        if label is None or type(label).__name__ == "NAType" or label != label:
            raise ValueError(f"{name} has a missing label (NaN) at row {row}; drop that row")
        if isinstance(label, float) and not label.is_integer():
            raise ValueError(
                f"Unknown label type: continuous. {name} has {label} at row {row}, but a class "
                "label is text, a whole number or a boolean, and never infinity"
            )
    if found.dtype == object and not all(isinstance(label, str) for label in found):
        found = np.array(found.tolist())
        if found.dtype.kind not in "biuf":
            raise ValueError(f"Unknown label type: {name} must be all text or all numbers")
    return found


def labels_to_text(classes: Array) -> list[str]:
    if classes.dtype.kind == "S":
        return [label.decode("latin-1") for label in classes.tolist()]
    return [str(label) for label in classes]


def labels_from_text(texts: list[str], dtype: str) -> Array:
    kind = np.dtype(dtype).kind
    if kind == "b":
        return np.array([text == "True" for text in texts])
    if kind == "S":
        return np.array([text.encode("latin-1") for text in texts], dtype)
    return np.array(texts, dtype)
