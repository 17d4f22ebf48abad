from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from covary._base.colors import COLORS
from covary._base.types import Array
from covary.plot._draw import axes, label_axes, marker_size, plain, scatter_groups
from covary.plot._plane import Table, component_names
from covary.reduce import PCA, PrincipalCurve, PrincipalSurface

_MAX_SPOKES = 500
_MAX_POINTS_IN_3D = 5000


def curve(
    model: PrincipalCurve,
    X: Any,
    *,
    columns: tuple[int | str, int | str] | None = None,
    projections: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """The rows and the curve, with lines to the nearest points of up to 500 rows.

    Rows of over two columns are shown on `columns`, or else on two principal components.
    """
    table = Table(model._read(X), Table.of(model, X).names)
    (view, names), ax = _view(table, 2, columns), axes(ax)
    scatter_groups(ax, view(table.rows))
    if projections:
        rows = _thinned(table.rows, _MAX_SPOKES)
        spokes = np.stack([view(rows), view(model.inverse_transform(model.transform(rows)))], 1)
        ax.add_collection(LineCollection(list(spokes), colors="0.6", linewidths=0.5, zorder=1))
    ax.plot(*view(model.curve_).T, color=COLORS[5], lw=2.5)
    ax.set_aspect("equal", adjustable="datalim")
    label_axes(ax, names)
    return ax


def surface(
    model: PrincipalSurface,
    X: Any,
    *,
    columns: tuple[int | str, int | str, int | str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Up to 5,000 of the rows, and the part of the surface that they cover, on 3-D axes.

    Rows of over three columns are shown on `columns`, or else on three principal components.
    """
    table = Table(model._read(X), Table.of(model, X).names)
    view, names = _view(table, 3, columns)
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(layout="constrained").add_subplot(projection="3d")
    if ax.name != "3d":
        raise ValueError('a surface needs 3-D axes: figure.add_subplot(projection="3d")')
    rows = _thinned(table.rows, _MAX_POINTS_IN_3D)
    places = np.asarray(model.transform(rows))
    grid = np.stack(np.meshgrid(*np.linspace(places.min(0), places.max(0), 41).T), -1)
    mesh = view(model.inverse_transform(grid.reshape(-1, 2))).reshape(41, 41, 3)
    space: Any = ax
    size = marker_size(len(rows))
    space.plot(*view(rows).T, ls="", marker="o", ms=size, mew=0, alpha=0.5, color=COLORS[0])
    space.plot_wireframe(*mesh.transpose(2, 0, 1), rstride=2, cstride=2, color=COLORS[5], lw=0.6)
    space.set_zlabel(plain(names[2]))
    space.set_box_aspect(None, zoom=0.9)
    label_axes(ax, names)
    return ax


def _thinned(rows: Array, most: int) -> Array:
    return rows[:: -(-len(rows) // most)]


def _view(
    table: Table, dimensions: int, columns: Sequence[int | str] | None
) -> tuple[Callable[[Array], Array], list[str]]:
    """A linear map of points to `dimensions` coordinates, and the names of those."""
    width = len(table.names)
    if columns is None and width > dimensions:
        pca = PCA(dimensions).set_output(transform="default").fit(table.rows)
        return pca.transform, component_names(pca)
    if columns is not None and len(columns) != dimensions:
        raise ValueError(f"columns must name {dimensions} columns; got {columns!r}")
    places = [table.place_of(column) for column in columns or range(width)]
    spare = dimensions - len(places)
    names = [table.names[place] for place in places] + [""] * spare
    return lambda points: np.pad(points[:, places], [(0, 0), (0, spare)]), names
