import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from covary._base.colors import COLORS
from covary._base.labels import labels_to_text
from covary.classify import DecisionTreeClassifier
from covary.plot._draw import axes, color, plain


def tree(model: DecisionTreeClassifier, *, max_depth: int = 3, ax: Axes | None = None) -> Axes:
    """The top of the tree. A row goes left if the condition holds; `rules` has it unrounded."""
    nodes, choices, ax = model.tree_, model._fitted().choices(), axes(ax)
    shown, classes = np.flatnonzero(nodes.depths <= max_depth), labels_to_text(model.classes_)
    is_end = (nodes.feature < 0) | (nodes.depths == max_depth)
    places = {node: float(place) for place, node in enumerate(shown[is_end[shown]].tolist())}
    count, depth = len(places), int(nodes.depths[shown].max())
    size = float(np.clip(72 * ax.bbox.width / ax.figure.dpi / count / 7.5, 3, 10))
    for node in shown[::-1].tolist():
        height, choice = -int(nodes.depths[node]), choices[node]
        share, rows = nodes.value[node, 0, choice], nodes.n_node_samples[node]
        lines = [*textwrap.wrap(classes[choice], 11), f"{share:.0%}", f"n={rows:,}"]
        if is_end[node]:
            lines += ["..."] * int(nodes.feature[node] >= 0)
        else:
            left, right = places[node + 1], places[int(nodes.children_right[node])]
            places[node], heights = (left + right) / 2, [height - 1, height, height, height - 1]
            ax.plot([left, left, right, right], heights, color="0.5", lw=1)
            lines = textwrap.wrap(nodes.conditions(node, 4)[0], 18, max_lines=4, placeholder=" ...")
        shade = 1 - (1 - np.array(to_rgb(color(choice)))) * 0.5 * share * is_end[node]
        box: dict[str, Any] = {"boxstyle": "round", "fc": shade, "ec": "0.5"}
        text = plain("\n".join(lines))
        ax.text(places[node], height, text, ha="center", va="center", size=size, bbox=box)
    ax.set(xlim=(-0.5, count - 0.5), ylim=(-depth - 0.5, 0.4))
    ax.set_axis_off()
    return ax


def pruning(model: DecisionTreeClassifier, *, ax: Axes | None = None) -> Axes:
    """The cost of each subtree, held-out after `ccp_alpha="cv"`, and the size that was chosen."""
    path, ax = model.pruning_path_, axes(ax)
    costs, errors = path.get("cv_errors", path.impurities), path.get("cv_standard_errors", 0)
    ax.plot(path.n_leaves, costs, ".-", color=COLORS[0])
    ax.fill_between(path.n_leaves, costs - errors, costs + errors, color=COLORS[0], alpha=0.2, lw=0)
    ax.axvline(model.get_n_leaves(), color="black", ls="--", lw=1)
    label = "Held-out cost" if "cv_errors" in path else "Impurity"
    ax.set(xlabel="Leaves", ylabel=label, xscale="log")
    return ax
