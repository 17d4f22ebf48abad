import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from covary._base.colors import COLORS
from covary._base.labels import labels_for
from covary._base.types import Array
from covary.plot._draw import axes, label_axes, legend, plain, scatter_groups
from covary.tour import ProjectionPursuit, Tour

_MAX_AXES = 8


def view(
    model: ProjectionPursuit, X: Any, y: Any = None, *, view: int = 0, ax: Axes | None = None
) -> Axes:
    """The rows in one view, with each axis named by the columns that go most with it.

    A view of one dimension is a histogram.
    """
    points, ax = np.asarray(model.transform(X, view)), axes(ax)
    labels, columns = None if y is None else labels_for(y, len(points)), model._column_names()
    names = [
        ", ".join(f"{columns[i]} ({axis[i]:.2f})" for i in np.argsort(-abs(axis))[:2])
        for axis in model.correlations_[view]
    ]
    if points.shape[1] == 1:
        ax.hist(points[:, 0], "auto", color=COLORS[0])
    elif labels is None:
        scatter_groups(ax, points)
    else:
        legend(ax, scatter_groups(ax, points, labels))
    label_axes(ax, [*names, "Rows"])
    return ax


def tour_frame(
    tour: Tour, step: int = -1, *, max_rows: int = 10_000, ax: Axes | None = None
) -> Axes:
    """One frame of a tour, with the longest of its axes."""
    ax = axes(ax)
    _Scene(tour, max_rows, ax).show(step)
    return ax


def animate(tour: Tour, fps: float, max_rows: int) -> bytes:
    """The whole tour as a GIF."""
    figure = Figure(figsize=(5.6, 4.4), dpi=90, layout="constrained")
    canvas, scene = FigureCanvasAgg(figure), _Scene(tour, max_rows, figure.subplots())

    def picture(step: int) -> Image.Image:
        scene.show(step)
        pixels, size = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
        figure.set_layout_engine("none")
        return Image.frombytes("RGBA", size, pixels).convert("RGB")

    palette, file = picture(0).quantize(128), io.BytesIO()
    first, *rest = (
        picture(step).quantize(palette=palette, dither=Image.Dither.NONE)
        for step in range(len(tour))
    )
    first.save(
        file, "GIF", save_all=True, append_images=rest, duration=1000 / fps, loop=0, optimize=False
    )
    return file.getvalue()


class _Scene:
    def __init__(self, tour: Tour, max_rows: int, ax: Axes) -> None:
        self._tour, self._rows, self._reach = tour, tour._sample(max_rows), tour._reach()
        groups, codes = tour._groups()
        self._codes: Array = codes[self._rows]
        self._points = scatter_groups(
            ax, tour.project(0, self._rows), self._codes, range(len(groups) or 1)
        )
        for line, group in zip(self._points, groups, strict=False):
            line.set_label(plain(group))
        if groups:
            legend(ax, self._points)
        self._spokes = ax.plot([], [], color="0.3", lw=0.8)[0]
        self._names = [
            ax.text(0, 0, "", size=8, ha="center", va="center", in_layout=False)
            for _ in tour.names[:_MAX_AXES]
        ]
        limits = (-self._reach, self._reach)
        ax.set(xlim=limits, ylim=limits, xticks=[], yticks=[], aspect="equal")

    def show(self, step: int) -> None:
        points, tips = (
            self._tour.project(step, self._rows),
            0.9 * self._reach * self._tour.frames[step],
        )
        for group, line in enumerate(self._points):
            line.set_data(*points[self._codes == group].T)
        longest = np.argsort(-np.hypot(*tips.T))[:_MAX_AXES]
        self._spokes.set_data(
            *np.stack([0 * tips[longest], tips[longest]], axis=1).reshape(-1, 2).T
        )
        for text, column in zip(self._names, longest, strict=True):
            text.set(position=1.08 * tips[column], text=plain(self._tour.names[column]))
