import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from covary._base.colors import COLORS
from covary._base.labels import labels_for
from covary._base.types import Array
from covary.plot._draw import axes, label_axes, legend, plain, scatter_groups
from covary.plot._plane import component_names
from covary.reduce import PCA, ParallelAnalysis


def scree(
    model: PCA | ParallelAnalysis,
    *,
    parallel: ParallelAnalysis | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The share of the variance that each component explains, and the running total.

    `parallel` adds the share that noise would explain. It can also stand in for the model.
    """
    if isinstance(model, ParallelAnalysis):
        parallel, shares = model, model.eigenvalues / model.eigenvalues.sum()
    else:
        shares = model.explained_variance_ratio_
    if parallel is not None:
        total, count = parallel.eigenvalues.sum(), min(len(shares), len(parallel.eigenvalues))
        if not np.allclose(shares[:count], parallel.eigenvalues[:count] / total, 1e-3, 1e-6):
            raise ValueError("the parallel analysis is of other data, or has another `scale`")
    places, ax = np.arange(1, len(shares) + 1), axes(ax)
    ax.bar(places, shares, color=COLORS[0], label="each")
    marker = "o" if len(shares) <= 50 else ""
    ax.plot(places, shares.cumsum(), color=COLORS[1], marker=marker, ms=4, label="cumulative")
    if parallel is not None:
        label = f"noise: keep {parallel.n_components}"
        noise = parallel.thresholds[:count] / total
        ax.plot(places[:count], noise, color="black", ls="--", lw=1, label=label)
    ax.set(xlabel="Component", ylabel="Variance explained", ylim=(0, 1.03))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="center right", frameon=False)
    return ax


def scores(
    model: PCA,
    X: Any,
    y: Any = None,
    *,
    components: tuple[int, int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """The rows on two components (counted from 0), coloured by `y` if given."""
    points = _scores(model, X, components)
    labels, ax = None if y is None else labels_for(y, len(points)), axes(ax)
    lines = scatter_groups(ax, points, labels)
    if y is not None:
        legend(ax, lines)
    label_axes(ax, [component_names(model)[index] for index in components])
    return ax


def biplot(
    model: PCA,
    X: Any,
    y: Any = None,
    *,
    components: tuple[int, int] = (0, 1),
    max_arrows: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """The scores, with the loadings of the `max_arrows` columns that load most, on one scale."""
    ax = scores(model, X, y, components=components, ax=ax)
    loadings = model.loadings_[:, list(components)]
    lengths = np.hypot(*loadings.T)
    reach = np.quantile(np.hypot(*_scores(model, X, components).T), 0.98)
    shown = np.argsort(-lengths, kind="stable")[:max_arrows]
    tips = loadings[shown] * reach / (lengths.max() or 1)
    angles = _spread(np.arctan2(tips[:, 1], tips[:, 0]), math.radians(7))
    for column, tip, angle in zip(shown, tips, angles, strict=True):
        ax.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0})
        direction = np.array([math.cos(angle), math.sin(angle)])
        ax.annotate(
            plain(model._column_names()[column]),
            tip,
            1.12 * reach * direction,
            ha="left" if direction[0] >= 0 else "right",
            va="center",
            rotation=math.degrees(math.atan(math.tan(angle))),
            rotation_mode="anchor",
            fontsize="small",
            arrowprops={"arrowstyle": "-", "color": "0.5", "lw": 0.5, "ls": ":"},
        )
        ax.update_datalim([2 * reach * direction])
    ax.set_aspect("equal", adjustable="datalim")
    ax.autoscale_view()
    return ax


def component_images(
    model: PCA, shape: tuple[int, int], *, count: int = 12, ax: Axes | None = None
) -> Axes:
    """The first `count` components as images of `shape`, such as eigenfaces, in reading order."""
    (height, width), images = shape, model.components_[:count]
    if height * width != model.n_features_in_:
        raise ValueError(f"images of shape {shape} do not have {model.n_features_in_} pixels")
    across, ax = math.ceil(math.sqrt(1.3 * len(images))), axes(ax)
    for index, (image, name) in enumerate(zip(images, component_names(model), strict=False)):
        left, top = index % across * 1.08 * width, index // across * 1.25 * height
        extent, limit = (left, left + width, top + height, top), np.abs(image).max()
        ax.imshow(image.reshape(shape), cmap="gray", vmin=-limit, vmax=limit, extent=extent)
        ax.text(left + width / 2, top - height / 50, name, ha="center", va="bottom", size="small")
    ax.set_xlim(0, across * 1.08 * width)
    ax.set_ylim(math.ceil(len(images) / across) * 1.25 * height, -0.2 * height)
    ax.set_axis_off()
    return ax


def _scores(model: PCA, X: Any, components: tuple[int, int]) -> Array:
    if not all(0 <= index < model.n_components_ for index in components):
        raise ValueError(f"components={components}, but the model has {model.n_components_}")
    return np.asarray(model.transform(X))[:, list(components)]


def _spread(angles: Array, gap: float) -> Array:
    """Angles near these, in the same order round the circle, and about `gap` apart at least."""
    order = np.argsort(angles)
    spread = angles[order]
    gap = min(gap, 2 * math.pi / max(len(angles), 1))
    for _ in range(20 * len(angles)):
        push = np.maximum(0, gap - np.diff(spread, append=spread[0] + 2 * math.pi)) / 2
        spread = spread - push + np.roll(push, 1)
    result: Array = spread[np.argsort(order)]
    return result
