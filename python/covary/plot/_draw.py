"""Colours, markers and text, as every plot uses them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from covary._base.colors import COLORS
from covary._base.types import Array

#: These cycle with the colours, so that 56 groups all differ.
_MARKERS = "os^Dv<>"
_MAX_LEGEND = 20


def axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def plain(text: object) -> str:
    """Users' text, safe from being read as matplotlib's mathematics."""
    return str(text).replace("$", r"\$")


def color(group: int) -> str:
    return COLORS[group % len(COLORS)]


def marker(group: int) -> str:
    return _MARKERS[group % len(_MARKERS)]


def label_axes(ax: Axes, names: Sequence[str]) -> None:
    ax.set_xlabel(plain(names[0]))
    ax.set_ylabel(plain(names[1]))


def marker_size(rows: int) -> float:
    """In points: smaller for a larger cloud."""
    return float(np.clip(18 * rows**-0.22, 0.8, 5))


def scatter_groups(
    ax: Axes, points: Array, labels: Array | None = None, groups: Any = None
) -> list[Line2D]:
    """Draws each of `groups` (by default, the labels that occur) in a style of its own."""
    if labels is None:
        labels = np.zeros(len(points))
    lines = []
    for index, group in enumerate(np.unique(labels) if groups is None else groups):
        lines += ax.plot(
            *points[labels == group].T,
            linestyle="",
            marker=marker(index),
            markersize=marker_size(len(points)),
            markeredgewidth=0,
            color=color(index),
            alpha=0.75,
            label=plain(group),
            rasterized=len(points) > 10_000,
        )
    return lines


def legend(ax: Axes, lines: list[Line2D], title: str | None = None) -> None:
    """Beside the axes, where it hides nothing. Too many groups get none."""
    if len(lines) > _MAX_LEGEND:
        return
    box = ax.legend(
        lines,
        [" "] * len(lines),
        title=title,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        handletextpad=0.2,
    )
    for line, text, key in zip(lines, box.get_texts(), box.get_lines(), strict=True):
        text.set_text(str(line.get_label()))  # Set late, or a leading "_" would hide the entry.
        key.set_markersize(7)
