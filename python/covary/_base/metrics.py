"""Metrics by name, and the tables that they take: rows, mixed frames or dissimilarities."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from covary._base.exceptions import ParameterError
from covary._base.inputs import Cells, as_array, as_frame, check_order, read_numbers, read_table
from covary._base.levels import levels_of, nominal_places, place_of, read_coded
from covary._base.parameters import ARRAY, INFINITY, NONE, check_arguments, one_of, real
from covary._base.types import Floats, Levels
from covary._native import core

if TYPE_CHECKING:
    from covary._native._covary_core import _Metric

_ALIASES = {"l1": "cityblock", "manhattan": "cityblock", "l2": "euclidean"}
METRIC = one_of(
    *("euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski", "cosine", "correlation"),
    *("mahalanobis", "hamming", "jaccard", "braycurtis", "gower", "precomputed", *_ALIASES),
)
POWER = real(1) | INFINITY
_PARAMETERS = {
    "minkowski": {"p": POWER},
    "mahalanobis": {"VI": ARRAY | NONE},
    "gower": {"categorical": ARRAY},
}


def read_objects(
    X: Any, metric: str, parameters: dict[str, Any] | None, name: str = "X"
) -> tuple[Cells, _Metric, Levels]:
    """The reference objects, the core's metric, and the categories that Gower's metric found."""
    if not parameters and type(X) is np.ndarray:  # Spares small calls some microseconds.
        rows = X[None] if X.ndim == 1 and metric == "precomputed" else X
        if core.is_readable(rows) and rows.size:
            return Cells(rows, None), (_ALIASES.get(metric, metric), 2, None, []), None
    parameters, rules = parameters or {}, _PARAMETERS.get(metric, {})
    for key in parameters.keys() - rules.keys():
        raise ParameterError(f"the metric {metric!r} has no parameter {key!r}")
    check_arguments(f"the metric {metric!r}", rules, parameters)
    levels = None
    if metric == "gower" and (frame := as_frame(X)) is not None:
        levels = levels_of(frame, parameters.get("categorical", ()))
    cells = Cells(read_pairs(X, name), _labels(X)) if metric == "precomputed" else None
    cells = cells or read_others(X, metric, levels, None, name)
    categorical = nominal_places(levels)
    if levels is None:
        categorical = [place_of(column) for column in parameters.get("categorical", ())]
    inverse = parameters.get("VI")
    if inverse is not None:
        inverse = read_numbers(inverse, "VI", 2, cells.labels or ())
    return (
        cells,
        (_ALIASES.get(metric, metric), parameters.get("p", 2), inverse, categorical),
        levels,
    )


def read_others(X: Any, metric: str, levels: Levels, columns: Any, name: str = "X") -> Cells:
    """Rows to compare with reference rows that had these `levels` and `columns`."""
    return read_coded(X, levels, columns, name, takes_missing=metric in ("gower", "precomputed"))


def read_pairs(pairs: Any, name: str) -> Floats:
    """A square matrix, or as one row a flat upper triangle such as SciPy's `pdist` returns."""
    check_order(pairs, name, getattr(pairs, "columns", ()))
    if as_frame(pairs) is None and not np.ma.isMaskedArray(pairs):
        pairs = as_array(pairs, name)
    return read_table(pairs[None] if getattr(pairs, "ndim", 2) == 1 else pairs, name, True)[0]


def count_objects(rows: Floats, metric: _Metric) -> int:
    """Of what `read_objects` returned."""
    is_condensed = metric[0] == "precomputed" and len(rows) == 1 and (rows.size > 1 or rows.any())
    return (1 + math.isqrt(1 + 8 * rows.size)) // 2 if is_condensed else len(rows)


def flat_as_precomputed(
    X: Any, metric: str, parameters: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    """As in SciPy, a flat array holds condensed distances, whatever the metric says."""
    is_flat = not hasattr(X, "columns") and as_array(X, "X").ndim == 1
    return ("precomputed", {}) if is_flat else (metric, parameters)


def _labels(X: Any) -> Any:
    return None if (frame := as_frame(X)) is None else frame.columns
