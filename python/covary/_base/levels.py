"""Categorical columns of frames, as codes. A column's levels follow "nominal" or "ordered"."""

from typing import Any

import numpy as np

from covary._base.exceptions import ParameterError
from covary._base.inputs import Cells, as_frame, is_plain_pandas, read_table
from covary._base.interop import check_same_columns
from covary._base.types import Array, Doubles, Levels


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
    cells = read_coded(X, levels, None)
    return cells, levels, categorical_places(levels, cells.labels, categorical)


def categorical_places(levels: Levels, labels: list[Any] | None, categorical: Any) -> list[int]:
    """Of unordered columns, and of those that `categorical` gives by label, place or flag."""
    chosen = [] if categorical is None or isinstance(categorical, str) else list(categorical)
    if chosen and all(isinstance(flag, bool | np.bool_) for flag in chosen):
        return nominal_places(levels) + np.flatnonzero(chosen).tolist()
    known = labels or []
    found = [known.index(column) if column in known else place_of(column) for column in chosen]
    return nominal_places(levels) + found


def read_ranked(X: Any) -> tuple[Cells, Levels]:
    """Rows with the ranks of any ordered categories, and those categories."""
    frame = None if is_plain_pandas(X) else as_frame(X)
    found = [] if frame is None else levels_of(frame, ())
    levels = [names if names and names[0] == "ordered" else None for names in found or []]
    return read_coded(X, levels, None), levels if any(levels) else None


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
        column = frame.get_column(label)
        if kind == nw.Enum or (kind == nw.Categorical and nw.is_ordered_categorical(column)):
            levels.append(["ordered", *map(_text, column.cat.get_categories().to_list())])
        elif kind in (nw.String, nw.Categorical) or label in chosen:
            levels.append(["nominal", *sorted(map(_text, _factorized(column.unique())[1]))])
        else:
            levels.append(None)
    return levels


def _factorized(column: Any) -> tuple[Array, list[Any]]:
    """Each cell's place among the distinct values, or -1 if it is missing; and those values."""
    if column.implementation.is_pandas():
        places, distinct = column.to_native().array.factorize()
        return places, distinct.tolist()
    cells = column.to_list()
    values = [value for value in dict.fromkeys(cells) if value is not None]
    numbers = {value: place for place, value in enumerate(values)} | {None: -1}
    return np.fromiter(map(numbers.__getitem__, cells), int, len(cells)), values


def _codes(column: Any, names: list[str], unranked: float | None) -> Doubles:
    known = {name: float(code) for code, name in enumerate(names[1:])}
    places, values = _factorized(column)
    unseen = unranked if names[0] == "ordered" else -1.0
    codes = [known.get(_text(value), unseen) for value in values]
    if None in codes:
        raise ValueError(
            f"the ordered column {column.name!r} has no category {values[codes.index(None)]!r}"
        )
    cells: Doubles = np.array([*codes, np.nan], float).take(places)
    return cells
