"""Categorical columns of frames, as codes. A column's levels follow "nominal" or "ordered"."""

from typing import Any

import numpy as np

from covary._base.exceptions import ParameterError
from covary._base.inputs import Cells, as_frame, is_plain_pandas, read_table
from covary._base.interop import check_same_columns
from covary._base.types import Doubles, Levels


def read_coded(
    X: Any,
    levels: Levels,
    columns: Any,
    name: str = "X",
    takes_missing: bool = True,
    unranked: float | None = None,
) -> Cells:
    """Rows with codes for categories, for a model whose own had these `levels` and `columns`.

    A new category is -1. In an ordered column it is `unranked`, or else an error.
    """
    frame = as_frame(X) if levels and any(levels) else None
    if frame is None or levels is None:
        cells = Cells(*read_table(X, name, takes_missing))
    else:
        cells = Cells(np.empty((len(frame), len(levels)), order="F"), frame.columns)
    if cells.labels is not None and columns is not None:
        check_same_columns([*map(str, columns)], [*map(str, cells.labels)])
    if frame is not None and levels is not None:
        for place, (label, names) in enumerate(zip(frame.columns, levels, strict=True)):
            if names:
                cells.rows[:, place] = _codes(frame.get_column(label), names, unranked)
        if plain := [place for place, names in enumerate(levels) if not names]:
            cells.rows[:, plain] = read_table(frame[:, plain].to_native(), name, True)[0]
    return cells


def read_mixed(X: Any, categorical: Any) -> tuple[Cells, Levels, list[int]]:
    """Training rows, their categories, and the places of unordered and `categorical` columns."""
    frame = None if is_plain_pandas(X) else as_frame(X)
    levels = None if frame is None else levels_of(frame, ())
    cells, chosen = read_coded(X, levels, None), [] if categorical is None else list(categorical)
    if chosen and all(isinstance(flag, bool | np.bool_) for flag in chosen):
        chosen = np.flatnonzero(chosen).tolist()
    labels = cells.labels or []
    places = [labels.index(column) if column in labels else place_of(column) for column in chosen]
    return cells, levels, nominal_places(levels) + places


def nominal_places(levels: Levels) -> list[int]:
    return [place for place, names in enumerate(levels or []) if names and names[0] == "nominal"]


def place_of(column: Any) -> int:
    if not isinstance(column, int | np.integer):
        raise ParameterError(f"categorical must list the places of columns; got {column!r}")
    return int(column)


def _text(value: Any) -> str:
    """A gap in a column of whole numbers makes them floats, which must name the same category."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def levels_of(frame: Any, categorical: Any) -> Levels:
    import narwhals.stable.v2 as nw

    labels = frame.columns
    chosen = [column if column in labels else labels[place_of(column)] for column in categorical]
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


def _codes(column: Any, names: list[str], unranked: float | None) -> Doubles:
    codes = {name: float(code) for code, name in enumerate(names[1:])}
    is_present = ~column.is_null().to_numpy()
    values = column.drop_nulls().to_list()
    found = {value: codes.get(_text(value), -1.0) for value in set(values)}
    if names[0] == "ordered" and (unknown := [value for value, code in found.items() if code < 0]):
        if unranked is None:
            raise ValueError(f"the ordered column {column.name!r} has no category {unknown[0]!r}")
        found |= dict.fromkeys(unknown, unranked)
    result = np.full(len(column), np.nan)
    result[is_present] = [found[value] for value in values]
    return result
