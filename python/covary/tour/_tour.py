"""Paths of planes, and the rows that they show."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from covary._base.exceptions import naming_columns
from covary._base.inputs import as_array, read_numbers, read_table
from covary._base.labels import encode_labels, labels_for, labels_to_text
from covary._base.parameters import (
    RANDOM_STATE,
    check_arguments,
    integer,
    one_of,
    real,
    seed_from,
)
from covary._base.types import Array, Codes, Doubles, Floats
from covary._native import core
from covary.tour._pursuit import ProjectionPursuit

_SCALES = ("none", "standard", "sphere")  # In the order of the core's enum.
_RULES = {
    "scale": one_of(*_SCALES),
    "step": real(0.001, 1),
    "n_frames": integer(1),
    "random_state": RANDOM_STATE,
    "max_rows": integer(1),
    "fps": real(0, strict=True),
}


@dataclass(repr=False, eq=False)
class Tour:
    """A path of planes through the scaled columns. It shows itself in a notebook.

    Step i shows `(rows - center) @ scaling @ frames[i]`.
    """

    frames: Doubles  #: Of shape (n_frames, n_features, 2), each with orthonormal columns.
    rows: Floats
    center: Doubles
    scaling: Doubles
    names: list[str]
    labels: Array | None = None
    #: The frames that show the tour's views.
    stops: Codes = field(default_factory=lambda: np.zeros(0, np.int32))
    row_numbers: Array | None = None  #: To show, if `rows` are a sample of the user's.

    def project(self, step: int, rows: Any = slice(None)) -> Doubles:
        """The rows in one frame, of shape (n_samples, 2)."""
        points: Doubles = (self.rows[rows] - self.center) @ (self.scaling @ self.frames[step])
        return points

    def to_html(
        self, path: str | os.PathLike[str] | None = None, *, max_rows: int = 100_000
    ) -> str:
        """The viewer: a page that holds the rows, and needs no network. Saves it to any `path`."""
        from covary.tour._viewer import page

        check_arguments("to_html", _RULES, {"max_rows": max_rows})
        text = page(self, max_rows)
        if path is not None:
            core.replace_file(path, text.encode())
        return text

    def to_gif(
        self, path: str | os.PathLike[str], *, fps: float = 20, max_rows: int = 10_000
    ) -> None:
        """Save the tour as an animation. Needs matplotlib."""
        from covary.plot._tour import animate

        check_arguments("to_gif", _RULES, {"fps": fps, "max_rows": max_rows})
        core.replace_file(path, animate(self, fps, max_rows))

    def _sample(self, most: int) -> Array:
        count = len(self.rows)
        return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))

    def _reach(self) -> float:
        """Half the width of a window that holds nearly all the rows in every frame."""
        rows, steps = self._sample(5000), range(0, len(self.frames), len(self.frames) // 40 + 1)
        reach = max(np.quantile(abs(self.project(step, rows)), 0.9995) for step in steps)
        return float(1.1 * reach) or 1.0

    def _groups(self) -> tuple[list[str], Array]:
        if self.labels is None:
            return [], np.zeros(len(self.rows), int)
        groups, codes = np.unique(self.labels, return_inverse=True)
        return labels_to_text(groups), codes

    def _repr_html_(self) -> str:
        from covary.tour._viewer import framed

        return framed(self.to_html(max_rows=20_000))

    def __len__(self) -> int:
        return len(self.frames)

    def __repr__(self) -> str:
        return (
            f"Tour({len(self):,} frames of {len(self.rows):,} rows and {len(self.names)} columns)"
        )


def grand_tour(
    X: Any,
    y: Any = None,
    *,
    n_frames: int = 500,
    step: float = 0.05,
    scale: str = "standard",
    random_state: Any = None,
) -> Tour:
    """A tour toward one random plane after another.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
    y : labels to colour the rows by, default=None
    n_frames : int, default=500
    step : float, default=0.05
        Radians from each frame to the next.
    scale : "standard", "sphere" or "none", default="standard"
        Give the columns unit variance; or also make them uncorrelated; or only centre them.
    random_state : int, RandomState, Generator or None, default=None

    Examples
    --------
    >>> from covary import datasets, grand_tour
    >>> grand_tour(datasets.load_breast_cancer().data, n_frames=100).frames.shape
    (100, 30, 2)
    """
    check_arguments("grand_tour", _RULES, {"n_frames": n_frames, "random_state": random_state})
    tour = _start(X, y, scale, step)[0]
    return _along(tour, core.grand_tour(len(tour.names), n_frames, step, seed_from(random_state)))


def guided_tour(
    X: Any,
    y: Any = None,
    *,
    index: Any = "holes",
    step: float = 0.05,
    scale: str = "sphere",
    **options: Any,
) -> Tour:
    """A tour that climbs from a random plane to the best view of an index.

    `index` and the `options` are `ProjectionPursuit`'s, and the rest as for `grand_tour`.
    """
    model = ProjectionPursuit(index, n_components=2, **options).fit(X, y)
    return _through(X, y, model._stacked("trace"), step, scale, False)


def planned_tour(
    X: Any, views: Any, y: Any = None, *, step: float = 0.05, scale: str | None = None
) -> Tour:
    """A tour that lands on each of `views` in turn.

    Parameters
    ----------
    X, y, step : as for `grand_tour`
    views : a fitted `ProjectionPursuit` or `PCA`, or an array of shape (n_views, n_features, 2)
        Its maxima; its first components, two at a time; or coefficients of the columns of X.
    scale : "standard", "sphere", "none" or None, default=None
        None is the one in which the views were found, and for an array "none".
    """
    if not hasattr(views, "components_"):
        planes = as_array(views, "views")
        if planes.ndim != 3 or planes.shape[2] != 2:
            raise ValueError(
                f"views must have the shape (n_views, n_features, 2), not {planes.shape}"
            )
        return _through(
            X, y, read_numbers(planes, "views", 3).swapaxes(1, 2), step, scale or "none", True
        )
    views._read(X)
    if isinstance(views, ProjectionPursuit):
        axes, own_scale = views.views_.reshape(-1, views.n_features_in_), "sphere"
    else:
        most_components = 6
        axes = views.components_[:most_components] / views._fitted().field("scale")
        own_scale = "standard" if views.scale else "none"
    if len(axes) < 2:
        raise ValueError("a tour needs a model with at least 2 directions")
    pairs = [axes[min(first, len(axes) - 2) :][:2] for first in range(0, len(axes), 2)]
    return _through(X, y, np.array(pairs), step, scale or own_scale, True)


def _start(X: Any, y: Any, scale: str, step: float) -> tuple[Tour, Doubles]:
    """A tour with no frames yet, and what turns coefficients of the columns into its directions."""
    check_arguments("a tour", _RULES, {"scale": scale, "step": step})
    rows, columns = read_table(X)
    names = [str(name) for name in columns or []] or [f"x{i}" for i in range(rows.shape[1])]
    if y is not None:
        encode_labels(y := labels_for(y, len(rows)))
    with naming_columns(columns):
        center, forward, backward = core.tour_space(rows, _SCALES.index(scale))
    return Tour(np.zeros((0, len(names), 2)), rows, center, forward, names, y), backward


def _along(tour: Tour, frames: Doubles) -> Tour:
    tour.frames = np.ascontiguousarray(frames.reshape(-1, 2, len(tour.names)).swapaxes(1, 2))
    return tour


def _through(X: Any, y: Any, views: Doubles, step: float, scale: str, lands_on_all: bool) -> Tour:
    tour, backward = _start(X, y, scale, step)
    if views.shape[2] != len(tour.names):
        raise ValueError(f"the views are for {views.shape[2]} columns, but X has {len(tour.names)}")
    frames, tour.stops = core.tour_through(
        views.reshape(-1, len(backward)) @ backward, step, lands_on_all
    )
    return _along(tour, frames)
