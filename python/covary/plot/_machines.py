from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from covary._base.colors import COLORS
from covary._base.labels import labels_for
from covary.classify import SVC, LinearSVC, MLPClassifier
from covary.plot._draw import axes, label_axes, legend, marker_size, scatter_groups
from covary.plot._plane import Columns, Grid, Table, class_plane


def margin(
    model: SVC | LinearSVC,
    X: Any,
    y: Any,
    *,
    columns: Columns = None,
    resolution: int = 150,
    ax: Axes | None = None,
) -> Axes:
    """The boundary of two classes, its dashed margin, and the support vectors ringed.

    X holds the training rows. The plane is chosen as in `classes`.
    """
    if len(model.classes_) != 2:
        raise ValueError(f"a margin lies between 2 classes, but there are {len(model.classes_)}")
    values, table, ax = model.decision_function(X), Table.of(model, X), axes(ax)
    labels = labels_for(y, len(values))
    support: Any
    if isinstance(model, SVC):
        if model.shape_fit_[0] != len(values):
            raise ValueError(
                f"X must be the {model.shape_fit_[0]} rows that the model was fitted to"
            )
        support = model.support_
    else:
        support = np.flatnonzero(np.where(labels == model.classes_[1], 1, -1) * values < 1 + 1e-6)
    points, names, directions = class_plane(model, table, columns)
    grid = Grid(X, table, points, directions, resolution)
    heights, dashes = grid.evaluate(model.decision_function), ["dashed", "solid", "dashed"]
    ax.contour(grid.across, grid.up, heights, [-1, 0, 1], colors="k", linestyles=dashes)
    lines = scatter_groups(ax, points, labels, model.classes_)
    style: dict[str, Any] = {"ms": marker_size(len(points)) + 3, "mfc": "none", "mew": 0.7}
    lines += ax.plot(*points[support].T, "ko", label=f"support ({len(support)})", **style)
    legend(ax, lines)
    label_axes(ax, names)
    return ax


def loss_curve(model: MLPClassifier, *, ax: Axes | None = None) -> Axes:
    """The training loss of each pass and, after early stopping, the held-out error rate."""
    ax, passes = axes(ax), np.arange(len(model.loss_curve_)) + 1
    lines = ax.plot(passes, model.loss_curve_, color=COLORS[0], label="training loss")
    if scores := model.validation_scores_:
        errors = 1 - np.array(scores)
        lines += ax.plot(passes[-len(errors) :], errors, color=COLORS[1], label="held-out errors")
        legend(ax, lines)
    ax.set(xlabel="Pass", ylabel="Loss", ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax
