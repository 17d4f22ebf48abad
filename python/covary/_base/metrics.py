"""Metrics by name, and the tables that they take: rows, mixed frames or dissimilarities."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from covary._base.exceptions import ParameterError
from covary._base.inputs import Cells, as_array, as_frame, check_order, read_numbers, read_table
from covary._base.interop import check_same_columns
from covary._base.parameters import ARRAY, NONE, Rule, check_arguments, one_of, real
from covary._base.types import Doubles, Floats, Levels

if TYPE_CHECKING:
    from covary._native._covary_core import _Metric

_ALIASES = {"l1": "cityblock", "manhattan": "cityblock", "l2": "euclidean"}
METRIC = one_of(
    *("euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski", "cosine", "correlation"),
    *("mahalanobis", "hamming", "jaccard", "braycurtis", "gower", "precomputed", *_ALIASES),
)
POWER = real(1) | Rule("infinity", lambda value: isinstance(value, float) and value == np.inf)
_PARAMETERS = {
    "minkowski": {"p": POWER},
    "mahalanobis": {"VI": ARRAY | NONE},
    "gower": {"categorical": ARRAY},
}


def read_objects(
    X: Any, metric: str, parameters: dict[str, Any] | None, name: str = "X"
) -> tuple[Cells, "_Metric", Levels]:
    """The reference objects, the core's metric, and the categories that Gower's metric found."""
    parameters, rules = parameters or {}, _PARAMETERS.get(metric, {})
    for key in parameters.keys() - rules.keys():
        raise ParameterError(f"the metric {metric!r} has no parameter {key!r}")
    check_arguments(f"the metric {metric!r}", rules, parameters)
    levels = None
    if metric == "gower" and (frame := as_frame(X)) is not None:
        levels = _levels_of(frame, parameters.get("categorical", ()))
    cells = Cells(read_pairs(X, name), _labels(X)) if metric == "precomputed" else None
    cells = cells or read_others(X, metric, levels, None, name)
    categorical = [i for i, names in enumerate(levels or []) if names and names[0] == "nominal"]
    if levels is None:
        categorical = [_place(column) for column in parameters.get("categorical", ())]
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
    frame = as_frame(X) if levels and any(levels) else None
    if frame is None or levels is None:
        cells = Cells(*read_table(X, name, metric in ("gower", "precomputed")))
    else:
        cells = Cells(np.empty((len(frame), len(levels))), frame.columns)
    if cells.labels is not None and columns is not None:
        check_same_columns([*map(str, columns)], [*map(str, cells.labels)])
    if frame is not None and levels is not None:
        for place, (label, names) in enumerate(zip(frame.columns, levels, strict=True)):
            if names:
                cells.rows[:, place] = _codes(frame.get_column(label), names)
            else:
                column = frame.get_column(label).to_frame().to_native()
                cells.rows[:, place] = read_table(column, name, takes_missing=True)[0][:, 0]
    return cells


def read_pairs(pairs: Any, name: str) -> Floats:
    """A square matrix, or as one row a flat upper triangle such as SciPy's `pdist` returns."""
    check_order(pairs, name, getattr(pairs, "columns", ()))
    if as_frame(pairs) is None and not np.ma.isMaskedArray(pairs):
        pairs = as_array(pairs, name)
    return read_table(pairs[None] if getattr(pairs, "ndim", 2) == 1 else pairs, name, True)[0]


def count_objects(rows: Floats, metric: "_Metric") -> int:
    """Of what `read_objects` returned."""
    is_condensed = metric[0] == "precomputed" and len(rows) == 1 and (rows.size > 1 or rows.any())
    return (1 + math.isqrt(1 + 8 * rows.size)) // 2 if is_condensed else len(rows)


def flat_as_precomputed(
    X: Any, metric: str, parameters: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    """As in SciPy, a flat array holds condensed distances, whatever the metric says."""
    is_flat = as_frame(X) is None and as_array(X, "X").ndim == 1
    return ("precomputed", {}) if is_flat else (metric, parameters)


def _labels(X: Any) -> Any:
    return None if (frame := as_frame(X)) is None else frame.columns


def _place(column: Any) -> int:
    if not isinstance(column, int | np.integer):
        raise ParameterError(f"categorical must list the places of columns; got {column!r}")
    return int(column)


def _text(value: Any) -> str:
    """A gap in a column of whole numbers makes them floats, which must name the same category."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _levels_of(frame: Any, categorical: Any) -> Levels:
    import narwhals.stable.v2 as nw

    labels = frame.columns
    chosen = [column if column in labels else labels[_place(column)] for column in categorical]
    levels: list[list[str] | None] = []
    for label, kind in frame.schema.items():
        column = frame.get_column(label).drop_nulls()
        if kind == nw.Enum or (kind == nw.Categorical and nw.is_ordered_categorical(column)):
            levels.append(["ordered", *map(_text, column.cat.get_categories().to_list())])
        elif kind in (nw.String, nw.Categorical) or label in chosen:
            levels.append(["nominal", *sorted(map(_text, column.unique().to_list()))])
        else:
            levels.append(None)
    return levels


def _codes(column: Any, names: list[str]) -> Doubles:
    """A category that is new differs from all others. In an ordered column it has no rank."""
    codes = {name: float(code) for code, name in enumerate(names[1:])}
    is_present = ~column.is_null().to_numpy()
    values = column.drop_nulls().to_list()
    found = {value: codes.get(_text(value), -1.0) for value in set(values)}
    if names[0] == "ordered" and (unknown := [value for value, code in found.items() if code < 0]):
        raise ValueError(f"the ordered column {column.name!r} has no category {unknown[0]!r}")
    result = np.full(len(column), np.nan)
    result[is_present] = [found[value] for value in values]
    return result
