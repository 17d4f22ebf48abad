from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from covary._base.colors import COLORS
from covary._base.labels import labels_for
from covary._base.types import Array
from covary.cluster import GapStatistic, KMeans, ModelBasedClustering, silhouette_samples
from covary.cluster._mixture import Mixture
from covary.plot._draw import (
    axes,
    color,
    label_axes,
    legend,
    marker,
    marker_size,
    plain,
    scatter_groups,
)
from covary.plot._plane import Table, gower_plane, last_step, principal_plane, regression


def clusters(model: Any, X: Any, *, ax: Axes | None = None) -> Axes:
    """The rows by cluster on two principal components (or on two columns), with the centres.

    A mixture's components have ellipses at two standard deviations. For a model with no `predict`,
    X is its training rows. A pipeline is drawn as its last step sees the rows, and a model with
    Gower's metric on a map of its distances.
    """
    ax = axes(ax)
    labels, points, centers = _draw_plane(*last_step(model, X), ax)
    lines = scatter_groups(ax, points, labels, range(max(len(centers), labels.max() + 1)))
    if len(centers):
        lines += ax.plot(*centers.T, "kX", ms=10, mec="white", label="centre", zorder=4)
    legend(ax, lines, "Cluster")
    return ax


def uncertainty(model: Mixture[Any], X: Any, *, ax: Axes | None = None) -> Axes:
    """As `clusters`, with a row drawn larger the likelier it is to be from another component."""
    ax, doubts = axes(ax), model.uncertainty(X)
    labels, points, _ = _draw_plane(model, X, ax)
    colors = np.array([color(group) for group in range(model.n_components_)])[labels]
    areas = marker_size(len(points)) ** 2 * (0.1 + 12 * doubts)
    ax.scatter(
        points[:, 0], points[:, 1], areas, colors, lw=0, alpha=0.75, rasterized=len(points) > 10_000
    )
    ax.set_title("Larger rows are less certain")
    return ax


def _draw_plane(model: Any, X: Any, ax: Axes) -> tuple[Array, Array, Array]:
    """Labels the axes and draws any ellipses. Returns labels, and places of rows and centres."""
    table = Table.of(model, X)
    if hasattr(model, "predict"):
        labels = model.predict(X)
    else:
        labels = labels_for(model.labels_, len(table.rows))
    centers = getattr(model, "cluster_centers_", getattr(model, "means_", table.rows[:0]))
    if centers is None:
        raise ValueError("the model has only dissimilarities; draw its labels on a map of them")
    if isinstance(model, Mixture):
        table.rows = np.where(np.isnan(table.rows), centers[labels], table.rows)
    if getattr(model, "metric", None) == "gower":
        places, names = gower_plane(model, np.vstack([table.rows, centers]))
    else:
        places, names = principal_plane(table, centers)
    points, centers = places[: len(labels)], places[len(labels) :]
    label_axes(ax, names)
    if isinstance(model, Mixture):
        directions, angles = regression(points, table.rows), np.linspace(0, 2 * np.pi, 100)
        circle = 2 * np.array([np.cos(angles), np.sin(angles)])
        halo = [withStroke(linewidth=3.5, foreground="white")]
        for group, spread in enumerate(model._spreads_along(directions)):
            variances, turn = np.linalg.eigh(spread)
            outline = centers[group][:, None] + turn * np.sqrt(variances.clip(0)) @ circle
            ax.plot(*outline, color=color(group), path_effects=halo, zorder=3)
    return labels, points, centers


def bic(model: ModelBasedClustering, *, ax: Axes | None = None) -> Axes:
    """The search's criterion for each covariance model and count, with the winner ringed."""
    ax, lines, order = axes(ax), [], np.argsort(model.counts_)
    table = model.icl_table_ if model.criterion == "icl" else model.bic_table_
    for index, name in enumerate(model.covariance_models_):
        style: dict[str, Any] = {"color": color(index), "marker": marker(index), "ms": 4, "lw": 1}
        dashes = "--" if name.endswith("I") else "-"
        lines += ax.plot(model.counts_[order], table[order, index], ls=dashes, label=name, **style)
    lines += ax.plot(model.n_components_, np.nanmin(table), "ko", ms=12, mfc="none", label="best")
    legend(ax, lines)
    ax.set(xlabel="Components", ylabel=f"{model.criterion.upper()} (lower is better)")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def silhouettes(
    X: Any, labels: Any, *, metric: str = "euclidean", ax: Axes | None = None, **metric_params: Any
) -> Axes:
    """Each cluster's silhouettes, from the widest down, and their overall mean."""
    widths, ax = silhouette_samples(X, labels, metric=metric, **metric_params), axes(ax)
    groups, codes = np.unique(labels_for(labels, len(widths)), return_inverse=True)
    top, middles, names = 0.0, [], []
    for index, group in enumerate(groups):
        own = np.sort(widths[codes == index])[::-1]
        edges = top + np.arange(len(own) + 1)
        ax.fill_betweenx(edges, np.r_[own, own[-1]], step="post", color=color(index), lw=0)
        middles.append(edges.mean())
        names.append(f"{plain(group)}: {own.mean():.2f} (n={len(own):,})")
        top = edges[-1] + 0.1 * len(widths) / len(groups)
    ax.axvline(widths.mean(), color="black", ls="--", lw=1)
    step = -(-len(groups) // 20)
    ax.set_yticks(middles[::step], names[::step])
    ax.set(xlabel=f"Silhouette (mean {widths.mean():.2f})", xlim=(None, 1), ylim=(top, 0))
    return ax


def gap(statistic: GapStatistic, *, ax: Axes | None = None) -> Axes:
    """The gap statistic with its standard errors, and the chosen count."""
    ax = axes(ax)
    ax.errorbar(statistic.counts, statistic.gap, statistic.standard_error, fmt="o-", c=COLORS[0])
    ax.axvline(statistic.n_clusters, color="black", ls="--", lw=1)
    ax.set(xlabel="Clusters", ylabel="Gap")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def elbow(
    model: KMeans,
    X: Any,
    n_clusters: Iterable[int] = range(1, 11),
    *,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The inertia for each of `n_clusters`, from fits with the model's other parameters."""
    counts, settings = list(n_clusters), model.get_params()
    if not (isinstance(model.init, str) or callable(model.init)):
        settings["init"] = "k-means++"  # Given centres suit only one count.
    fits = (KMeans(**settings).set_params(n_clusters=count) for count in counts)
    inertias = [fit.fit(X, sample_weight=sample_weight).inertia_ for fit in fits]
    ax = axes(ax)
    ax.plot(counts, inertias, "o-", color=COLORS[0])
    ax.set(xlabel="Clusters", ylabel="Within-cluster sum of squares", ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax
