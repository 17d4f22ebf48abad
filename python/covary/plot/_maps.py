from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from covary._base.colors import COLORS
from covary._base.labels import labels_for
from covary._base.types import Array
from covary.distances import pairwise_distances
from covary.plot._draw import axes, label_axes, legend, marker_size, plain, scatter_groups
from covary.plot._plane import Table, principal_plane
from covary.reduce import MDS, Isomap, StressCurve

_MAX_NAMES = 200
_MAX_PAIRS = 20_000
_MAX_EDGES = 50_000


def embedding(
    model: Any,
    y: Any = None,
    *,
    names: Sequence[str] | None = None,
    components: tuple[int, int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """A model's map on two axes (counted from 0), coloured by the labels or numbers `y`.

    Up to 200 objects are named, by `names` or by the labels of a frame of dissimilarities.
    """
    points, titles = _plane(model, components)
    if names is None and model._fitted().field("objects.space.metric") == "precomputed":
        names = model._columns
    if names is not None and len(names) != len(points):
        raise ValueError(f"there are {len(names)} names for {len(points)} objects")
    values, ax = np.asarray(y), axes(ax)
    if values.dtype.kind == "f" and np.any(values % 1 != 0):
        size = marker_size(len(points)) ** 2
        dots = ax.scatter(
            points[:, 0], points[:, 1], s=size, c=values, cmap="viridis", linewidths=0
        )
        dots.set_rasterized(len(points) > 10_000)
    else:
        lines = scatter_groups(ax, points, None if y is None else labels_for(y, len(points)))
        if y is not None:
            legend(ax, lines)
    if names is not None and len(points) <= _MAX_NAMES:
        for name, point in zip(names, points, strict=True):
            ax.annotate(plain(name), point, (3, 3), textcoords="offset points", size="small")
    ax.set_aspect("equal", adjustable="datalim")
    label_axes(ax, titles)
    return ax


def shepard(model: MDS, *, ax: Axes | None = None) -> Axes:
    """Distances and disparities against the dissimilarities, for up to 20,000 pairs."""
    points, disparities, ax = model.embedding_, model.disparities_, axes(ax)
    if len(points) ** 2 <= 2 * _MAX_PAIRS:
        pairs = np.triu_indices(len(points), 1)
        distances = pairwise_distances(points, condensed=True)
    else:
        first, step = np.random.default_rng(0).integers([0, 1], len(points), (_MAX_PAIRS, 2)).T
        pairs = first, (first + step) % len(points)
        distances = np.linalg.norm(points[pairs[0]] - points[pairs[1]], axis=1)
    given, fitted = model.dissimilarity_matrix_[pairs], disparities[pairs]
    order = np.lexsort([fitted, given])
    order = order[~np.isnan(fitted[order])]
    scatter_groups(ax, np.column_stack([given, distances])[order])
    ax.plot(given[order], fitted[order], color=COLORS[5])
    ax.set_title(f"Kruskal's stress {model.kruskal_stress_:.4f}")
    label_axes(ax, ["Dissimilarity", "Distance in the map"])
    return ax


def stress_curve(curve: StressCurve, *, ax: Axes | None = None) -> Axes:
    """What `covary.stress_curve` found. Take the dimension at the bend."""
    return _by_dimension(curve.stress, "Kruskal's stress", ax)


def residual_variance(model: Isomap, *, ax: Axes | None = None) -> Axes:
    """What each number of axes leaves of the geodesics. Take the dimension at the bend."""
    return _by_dimension(model.residual_variance_, "Residual variance", ax)


def neighbor_graph(model: Isomap, X: Any = None, *, ax: Axes | None = None) -> Axes:
    """Up to 50,000 links, on the map; or given the training rows, on their principal plane."""
    points, titles = _plane(model, (0, 1)) if X is None else principal_plane(Table.of(model, X))
    if len(points) != len(model.embedding_):
        raise ValueError(f"X has {len(points)} rows, but the graph has {len(model.embedding_)}")
    edges, ax = model.edges_, axes(ax)
    shown = points[edges[:: -(-len(edges) // _MAX_EDGES)]]
    ax.add_collection(LineCollection(list(shown), colors="0.6", linewidths=0.4, zorder=1))
    scatter_groups(ax, points)
    ax.set_aspect("equal", adjustable="datalim")
    label_axes(ax, titles)
    return ax


def _plane(model: Any, components: tuple[int, int]) -> tuple[Array, list[str]]:
    points = model.embedding_
    if points.shape[1] == 1 and tuple(components) == (0, 1):
        return np.pad(points, [(0, 0), (0, 1)]), ["Axis 1", ""]
    if not all(0 <= index < points.shape[1] for index in components):
        raise ValueError(f"components={components}, but the model has {points.shape[1]}")
    return points[:, list(components)], [f"Axis {index + 1}" for index in components]


def _by_dimension(values: Array, title: str, ax: Axes | None) -> Axes:
    ax = axes(ax)
    ax.plot(np.arange(1, len(values) + 1), values, color=COLORS[0], marker="o")
    ax.set_ylim(bottom=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    label_axes(ax, ["Dimensions", title])
    return ax
