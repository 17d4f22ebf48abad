from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from covary._base.inputs import read_numbers
from covary._base.labels import labels_for
from covary._base.parameters import NONE, check_arguments, integer
from covary._base.types import Array
from covary._native import core
from covary.cluster import AgglomerativeClustering, cut_tree
from covary.plot._draw import axes, color, plain

_MAX_NAMED_LEAVES = 100


def dendrogram(
    tree: Any,
    *,
    n_clusters: int | None = None,
    names: Any = None,
    max_leaves: int | None = 30,
    ax: Axes | None = None,
) -> Axes:
    """The top of a linkage matrix, or of an `AgglomerativeClustering`, coloured by `n_clusters`.

    A leaf that holds several objects shows their count in brackets; one object shows its number,
    or its entry in `names`. `max_leaves=None` draws every merge.
    """
    check_arguments("dendrogram", {"max_leaves": integer(2) | NONE}, {"max_leaves": max_leaves})
    if isinstance(tree, AgglomerativeClustering):
        tree, n_clusters = tree.linkage_matrix_, n_clusters or tree.n_clusters_
    Z = read_numbers(tree, "tree", 2)
    count, cuts = len(Z) + 1, cut_tree(Z, n_clusters or 1)
    names = np.arange(count) if names is None else labels_for(names, count)
    order, children = core.leaf_order(Z), Z[:, :2].astype(int)
    sizes, heights = np.r_[np.ones(count), Z[:, 3]].astype(int), np.r_[np.zeros(count), Z[:, 2]]

    starts: Array = np.r_[np.argsort(order), np.zeros(count - 1, int)]  # Of nodes, in that order.
    for node, (left, right) in enumerate(children.tolist(), count):
        starts[node] = min(starts[left], starts[right])
    first = 2 * count - min(count, max_leaves or count)  # The lowest merge that is drawn.
    shown = children[first - count :]
    leaves = shown[shown < first]
    leaves = leaves[np.argsort(starts[leaves])]
    places = np.zeros(len(sizes))
    places[leaves], heights[leaves] = np.arange(len(leaves)), 0
    for node, (left, right) in enumerate(shown.tolist(), first):
        places[node] = (places[left] + places[right]) / 2

    nodes, parents = shown.ravel(), np.arange(first, len(sizes)).repeat(2)
    corners = [(nodes, nodes), (nodes, parents), (parents, parents)]
    elbows = np.stack([np.column_stack([places[x], heights[y]]) for x, y in corners], axis=1)
    firsts: Array = starts[nodes]
    lasts: Array = firsts + sizes[nodes] - 1
    in_order: Array = cuts[order]
    lefts, rights = in_order[firsts], in_order[lasts]
    colors = [color(a) if a == b else "0.4" for a, b in zip(lefts, rights, strict=True)]
    ax, is_named = axes(ax), len(leaves) <= _MAX_NAMED_LEAVES
    ax.add_collection(LineCollection(list(elbows), colors=colors, lw=1.2 if is_named else 0.5))
    ax.autoscale_view()
    texts = [plain(names[leaf]) if leaf < count else f"({sizes[leaf]:,})" for leaf in leaves]
    texts = texts if is_named else []
    ax.set_xticks(range(len(texts)), texts, rotation=90, size=7 if len(texts) > 25 else None)
    ax.set(ylabel="Distance at merging", xlim=(-1, len(leaves)), ylim=(0, None))
    return ax
