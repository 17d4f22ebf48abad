import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from covary._base.summary import Table
from covary._base.types import Array
from covary._native import core
from covary.tour import Tour

_MOST_OPEN_ROWS = 15
_STYLE = """
body { max-width: 1100px; margin: 2em auto; padding: 0 1em; font: 15px/1.45 system-ui, sans-serif;
       color: #222; background: #fff; }
h2 { margin: 1.6em 0 .4em; border-bottom: 1px solid #ccc; }
p { margin: .3em 0; }
img { max-width: 100%; }
pre { overflow-x: auto; }
table { display: inline-table; margin: .8em 2em .8em 0; border-collapse: collapse; font-size: 13px;
        vertical-align: top; }
caption { font-weight: 600; text-align: left; }
td, th { padding: 1px 8px; text-align: right; font-variant-numeric: tabular-nums; }
tbody th { font-weight: 400; text-align: left; }
tbody tr:nth-child(odd) { background: #f3f3f3; }
"""


@dataclass
class Section:
    title: str
    finding: str
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    #: Each takes `covary.plot` and the axes to draw on.
    panels: list[Callable[[Any, Any], object]] = field(default_factory=list)
    listing: str = ""


@dataclass(repr=False, eq=False)
class Report:
    """What `explore` found. Print it for a short summary, or show it in a notebook."""

    sections: list[Section] = field(default_factory=list)
    #: The fitted estimators, by name. Those of pipelines take the table as it was given.
    models: dict[str, Any] = field(default_factory=dict)
    n_dimensions: int = 0  #: The principal components that stand above noise.
    n_clusters: int = 0  #: 0 if there are none.
    #: Each row's cluster, by falling size, if there are any.
    cluster_labels: Array | None = None
    #: Row numbers, the most outlying first.
    outliers: Array = field(default_factory=lambda: np.zeros(0, int))
    #: The indices that found a view which is more than noise.
    interesting_views: list[str] = field(default_factory=list)
    accuracies: dict[str, float] = field(default_factory=dict)  #: Cross-validated, best first.
    tour: Tour | None = None

    def summary(self) -> str:
        """One finding for each section."""
        return "\n".join(f"{section.title}: {section.finding}" for section in self.sections)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One page that needs no network, and holds a sample of the rows. Saves it to any `path`.

        Its pictures need matplotlib.
        """
        from html import escape

        from covary.tour._viewer import framed

        parts = ["<h1>What is in this table</h1><ul>"]
        parts += [f"<li><b>{escape(s.title)}.</b> {escape(s.finding)}</li>" for s in self.sections]
        parts.append("</ul>")
        for section in self.sections:
            parts.append(f"<h2>{escape(section.title)}</h2>")
            parts += [f"<p>{escape(text)}</p>" for text in [section.finding, *section.notes]]
            parts += [_picture(section)] if section.panels else []
            parts += map(_table, section.tables)
            parts += [f"<pre>{escape(section.listing)}</pre>"] if section.listing else []
        if self.tour is not None:
            parts += ["<h2>Tour</h2>", framed(self.tour.to_html())]
        text = (
            '<!doctype html><html lang="en"><meta charset="utf-8"><link rel="icon" href="data:,">'
            f"<title>What is in this table</title><style>{_STYLE}</style>{''.join(parts)}</html>"
        )
        if path is not None:
            core.replace_file(path, text.encode())
        return text

    def _repr_html_(self) -> str:
        from covary.tour._viewer import framed

        return framed(self.to_html())

    def __repr__(self) -> str:
        return self.summary()


def _table(table: Table) -> str:
    text = table._repr_html_()
    is_long = len(table.rows) > _MOST_OPEN_ROWS
    return f"<details><summary>{table.title}</summary>{text}</details>" if is_long else text


def _picture(section: Section) -> str:
    import base64
    import io

    from covary import plot

    from matplotlib.figure import Figure  # isort: skip

    count, file = len(section.panels), io.BytesIO()
    figure = Figure(figsize=(9 if count == 1 else 12.5, 4.2), layout="constrained")
    for draw, ax in zip(section.panels, figure.subplots(1, count, squeeze=False)[0], strict=True):
        draw(plot, ax)
    figure.savefig(file, format="png", dpi=88)
    encoded = base64.b64encode(file.getvalue()).decode()
    return f'<p><img alt="{section.title}" src="data:image/png;base64,{encoded}"></p>'
