"""These take any classifier with `predict` and `classes_`, scikit-learn's too."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from covary._base.labels import check_comparable, labels_for
from covary._base.types import Array
from covary.plot._draw import (
    axes,
    color,
    label_axes,
    legend,
    marker_size,
    plain,
    scatter_groups,
)
from covary.plot._plane import Columns, Grid, Table, as_numbers, class_plane

_MAX_COUNTED_CLASSES = 20


def classes(model: Any, X: Any, y: Any, *, columns: Columns = None, ax: Axes | None = None) -> Axes:
    """The rows by true class, with the misclassified ones ringed.

    The plane is that of two `columns` if given; else LDA's discriminants, or for another
    classifier the principal components.
    """
    model, X = as_numbers(model, X)
    predicted = np.asarray(model.predict(X))
    truth = labels_for(y, len(predicted))
    (points, names, _), ax = class_plane(model, Table.of(model, X), columns), axes(ax)
    lines = scatter_groups(ax, points, truth, _all_classes(model, truth))
    wrong = points[predicted != truth]
    style: dict[str, Any] = {"ms": marker_size(len(points)) + 3, "mfc": "none", "mew": 0.7}
    lines += ax.plot(*wrong.T, "ko", label=f"misclassified ({len(wrong)})", **style)
    legend(ax, lines)
    label_axes(ax, names)
    return ax


def decision_regions(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    columns: Columns = None,
    resolution: int = 300,
    ax: Axes | None = None,
) -> Axes:
    """What the classifier predicts across a plane through the mean of X, with the rows on top.

    The plane is chosen as in `classes`. Rows off the plane may be given another class than the
    region that they are drawn in.
    """
    model, X = as_numbers(model, X)
    predicted, table = np.asarray(model.predict(X)), Table.of(model, X)
    labels = predicted if y is None else labels_for(y, len(predicted))
    points, names, directions = class_plane(model, table, columns)
    groups = _all_classes(model, labels)
    grid = Grid(X, table, points, directions, resolution)
    regions = grid.evaluate(lambda rows: np.searchsorted(groups, model.predict(rows)))

    ax, colors = axes(ax), to_rgba_array([color(index) for index in range(len(groups))], 0.22)
    ax.imshow(colors[regions], origin="lower", extent=grid.extent, aspect="auto")
    legend(ax, scatter_groups(ax, points, labels, groups))
    label_axes(ax, names)
    return ax


def confusion_matrix(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Counts of true class by predicted class, shaded by their share of the true class."""
    predicted = np.asarray(model.predict(X))
    truth = labels_for(y, len(predicted))
    groups, ax = _all_classes(model, truth), axes(ax)
    counts = np.zeros((len(groups), len(groups)), int)
    np.add.at(counts, (np.searchsorted(groups, truth), np.searchsorted(groups, predicted)), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(groups) <= _MAX_COUNTED_CLASSES:
        for (row, col), count in np.ndenumerate(counts):
            shade = "white" if shares[row, col] > 0.6 else "black"
            ax.text(col, row, f"{count:,}", ha="center", va="center", color=shade)
    places = range(0, len(groups), -(-len(groups) // _MAX_COUNTED_CLASSES))
    names = [plain(groups[place]) for place in places]
    slanted: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(places, names, **(slanted if sum(map(len, names)) > 30 else {}))
    ax.set_yticks(places, names)
    ax.set(xlabel="Predicted class", ylabel="True class")
    return ax


def _all_classes(model: Any, labels: Array) -> Array:
    known = np.asarray(model.classes_)
    check_comparable(labels, known)
    return np.union1d(known, labels)
