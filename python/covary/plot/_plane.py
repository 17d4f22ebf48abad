"""Two-dimensional views of rows with any number of columns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._base.inputs import Cells, as_frame, read_table
from covary._base.levels import nominal_places, read_coded
from covary._base.types import Array
from covary.classify import LinearDiscriminantAnalysis
from covary.prepare import Pipeline, TableEncoder
from covary.reduce import PCA, ClassicalMDS, FactorAnalysis

Columns = tuple[int | str, int | str] | None


@dataclass
class Table:
    rows: Array
    names: list[str]

    @classmethod
    def of(cls, model: Any, X: Any) -> Table:
        rows, labels = read_coded(X, getattr(model, "_levels", None), None)
        if labels is None:
            labels = list(getattr(model, "feature_names_in_", []))
        return cls(rows, [str(name) for name in labels] or [f"x{i}" for i in range(rows.shape[1])])

    def place_of(self, column: int | str) -> int:
        if column in self.names:
            return self.names.index(str(column))
        if isinstance(column, str) or not 0 <= column < len(self.names):
            raise ValueError(f"X has no column {column!r}")
        return column


def after_steps(model: Pipeline, X: Any, count: int) -> tuple[Any, Any]:
    """The rest of a pipeline, and the rows as its first `count` steps leave them."""
    steps = model._named_active()
    first, rest = Pipeline(steps[:count]), steps[count:]
    if not count:
        return steps[0][1], X
    rows = read_table(first.transform(X), takes_missing=True)[0]
    names = first.get_feature_names_out().tolist()
    return Pipeline(rest) if len(rest) > 1 else rest[0][1], Cells(rows, names)


def last_step(model: Any, X: Any) -> tuple[Any, Any]:
    if not isinstance(model, Pipeline):
        return model, X
    return after_steps(model, X, len(model._active()) - 1)


def as_numbers(model: Any, X: Any) -> tuple[Any, Any]:
    """Without any `TableEncoder` at the start, whose input has no plane of its own."""
    encodes = isinstance(model, Pipeline) and isinstance(model._active()[0], TableEncoder)
    return after_steps(model, X, 1) if encodes else (model, X)


def gower_plane(model: Any, rows: Array) -> tuple[Array, list[str]]:
    """Classical scaling of coded rows, for a model with Gower's metric."""
    given = model.metric_params or {}
    options = given if model._levels is None else {"categorical": nominal_places(model._levels)}
    scaling = ClassicalMDS(metric="gower", metric_params=options, n_landmarks=1000, random_state=0)
    return scaling.fit(rows).embedding_, ["Axis 1 of Gower's distances", "Axis 2"]


def component_names(model: Any) -> list[str]:
    prefix = "Factor" if isinstance(model, FactorAnalysis) else "PC"
    shares = model.explained_variance_ratio_
    return [f"{prefix}{i + 1} ({share:.1%})" for i, share in enumerate(shares)]


def principal_plane(table: Table, extra: Array | None = None) -> tuple[Array, list[str]]:
    """The rows, then `extra`, on two principal components; on the columns, if those are enough."""
    rows = table.rows if extra is None else np.vstack([table.rows, extra])
    if len(table.names) == 1:
        return np.column_stack([rows, np.zeros(len(rows))]), [*table.names, ""]
    if len(table.names) == 2:
        return rows, table.names
    pca = PCA(2).set_output(transform="default").fit(table.rows)
    return pca.transform(rows), component_names(pca)


def class_plane(model: Any, table: Table, columns: Columns) -> tuple[Array, list[str], Array]:
    """The rows' two coordinates, their names, and the two directions in X that they stand for."""
    width = len(table.names)
    if columns is not None or width == 2:
        places = [table.place_of(column) for column in columns or (0, 1)]
        return table.rows[:, places], [table.names[i] for i in places], np.eye(width)[places]
    if isinstance(model, LinearDiscriminantAnalysis) and width > 1:
        points = (table.rows - model.xbar_) @ model.scalings_[:, :2]
        names = ["LD1", "LD2"]
        if points.shape[1] == 1:
            # The rest of the rows, which the discriminant cannot see, supplies a second axis.
            rest = table.rows - points @ regression(points, table.rows)
            pca = PCA(1, scale=True).set_output(transform="default")
            points = np.column_stack([points, pca.fit_transform(rest)])
            names[1] = "First principal component of the rest"
    else:
        points, names = principal_plane(table)
    return points, names, regression(points, table.rows)


def regression(points: Array, rows: Array) -> Array:
    """The direction among the rows that each coordinate of the points stands for."""
    slopes: Array = np.linalg.pinv(points - points.mean(axis=0)) @ (rows - rows.mean(axis=0))
    return slopes


class Grid:
    """Rows across a plane through the mean of X, a little beyond the `points`."""

    def __init__(self, X: Any, table: Table, points: Array, directions: Array, size: int) -> None:
        margins = np.where(np.ptp(points, axis=0) > 0, 0.05 * np.ptp(points, axis=0), 1)
        low, high = points.min(axis=0) - margins, points.max(axis=0) + margins
        self.across, self.up = np.linspace(low, high, size).T
        self.extent = (low[0], high[0], low[1], high[1])
        self._frame, self._directions = as_frame(X), directions
        self._origin = table.rows.mean(axis=0) - points.mean(axis=0) @ directions

    def evaluate(self, function: Callable[[Any], Array]) -> Array:
        """One value for each place. A band at a time, to bound the memory."""
        bands = []
        for heights in np.array_split(self.up, -(-len(self.up) // 20)):
            places = np.stack(np.meshgrid(self.across, heights), axis=-1).reshape(-1, 2)
            found = function(self._like_x(self._origin + places @ self._directions))
            bands.append(np.reshape(found, (len(heights), -1)))
        return np.vstack(bands)

    def _like_x(self, rows: Array) -> Any:
        if self._frame is None:
            return rows
        import narwhals.stable.v2 as nw

        columns = dict(zip(self._frame.columns, rows.T, strict=True))
        return nw.from_dict(columns, backend=self._frame.implementation).to_native()
