"""Two-dimensional views of rows with any number of columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._base.inputs import read_table
from covary._base.types import Array
from covary.classify import LinearDiscriminantAnalysis
from covary.reduce import PCA, FactorAnalysis


@dataclass
class Table:
    rows: Array
    names: list[str]

    @classmethod
    def of(cls, model: Any, X: Any) -> "Table":
        rows, labels = read_table(X)
        if labels is None:
            labels = list(getattr(model, "feature_names_in_", []))
        return cls(rows, [str(name) for name in labels] or [f"x{i}" for i in range(rows.shape[1])])

    def place_of(self, column: int | str) -> int:
        if column in self.names:
            return self.names.index(str(column))
        if isinstance(column, str) or not 0 <= column < len(self.names):
            raise ValueError(f"X has no column {column!r}")
        return column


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


def class_plane(
    model: Any, table: Table, columns: tuple[int | str, int | str] | None
) -> tuple[Array, list[str], Array]:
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
