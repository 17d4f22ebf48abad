from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from covary._base.inputs import read_table
from covary._base.labels import labels_for
from covary._base.summary import numbered
from covary.plot._draw import axes, label_axes, legend, plain, scatter_groups
from covary.plot._plane import component_names
from covary.reduce import CCA, Rotation

_MAX_LABELS = 60
_MAX_NUMBERS = 300


def loadings(
    model: Any, *, names: Sequence[str] | None = None, sort: bool = True, ax: Axes | None = None
) -> Axes:
    """A heat map of a model's `loadings_`, of what `rotate` returns, or of a matrix of loadings.

    `sort` groups the columns by the factor on which they load most.
    """
    if hasattr(model, "get_params"):
        cells, factors = model.loadings_, component_names(model)
        names = model._column_names() if names is None else names
    else:
        cells = read_table(model.loadings if isinstance(model, Rotation) else model, "loadings")[0]
        factors = numbered("Factor", cells.shape[1])
    labels = numbered("x", len(cells), first=0) if names is None else list(names)
    if len(labels) != len(cells):
        raise ValueError(f"there are {len(labels)} names for {len(cells)} columns")
    sizes, ax = np.abs(cells), axes(ax)
    order = np.lexsort([-sizes.max(axis=1), sizes.argmax(axis=1)]) if sort else range(len(cells))
    shown, limit = cells[order], sizes.max() or 1
    image = ax.imshow(
        shown, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest"
    )
    ax.figure.colorbar(image, ax=ax, label="Loading")
    rows = range(0, len(cells), -(-len(cells) // _MAX_LABELS))
    ax.set_yticks(rows, [plain(labels[order[row]]) for row in rows], fontsize="small")
    columns = range(0, len(factors), -(-len(factors) // 10))
    ax.set_xticks(columns, [factors[i].replace(" ", "\n") for i in columns], fontsize="small")
    if cells.size <= _MAX_NUMBERS and len(cells) <= _MAX_LABELS:
        for (row, column), value in np.ndenumerate(shown):
            ink = "white" if abs(value) > 0.6 * limit else "black"
            text = f"{value:z.2f}" if 0.1 <= limit < 100 else f"{value:.2g}"
            ax.text(column, row, text, ha="center", va="center", color=ink, size="x-small")
    return ax


def canonical_pairs(
    model: CCA, X: Any, y: Any, labels: Any = None, *, pair: int = 0, ax: Axes | None = None
) -> Axes:
    """The rows on the two variates of one pair (counted from 0), coloured by `labels` if given."""
    if not 0 <= pair < model.n_components_:
        raise ValueError(f"pair={pair}, but the model has {model.n_components_}")
    points = np.column_stack([np.asarray(part)[:, pair] for part in model.transform(X, y)])
    groups, ax = None if labels is None else labels_for(labels, len(points)), axes(ax)
    lines = scatter_groups(ax, points, groups)
    if labels is not None:
        legend(ax, lines)
    correlation = model.correlations_[pair]
    ax.axline((0, 0), slope=correlation, color="black", lw=1)
    ax.set_title(f"Pair {pair + 1}: correlation {correlation:.3f}")
    label_axes(ax, [f"Variate {pair + 1} of X", f"Variate {pair + 1} of y"])
    return ax
