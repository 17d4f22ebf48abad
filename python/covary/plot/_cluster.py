from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from covary.cluster import KMeans
from covary.plot._draw import COLORS, axes, label_axes, legend, scatter_groups
from covary.plot._plane import Table, principal_plane


def clusters(model: KMeans, X: Any, *, ax: Axes | None = None) -> Axes:
    """The rows by cluster, and the centres, on two principal components (or on two columns)."""
    labels, centers = model.predict(X), model.cluster_centers_
    (points, names), ax = principal_plane(Table.of(model, X), centers), axes(ax)
    lines = scatter_groups(ax, points[: len(labels)], labels, range(len(centers)))
    lines += ax.plot(*points[len(labels) :].T, "kX", ms=10, mec="white", label="centre")
    legend(ax, lines, "Cluster")
    label_axes(ax, names)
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
