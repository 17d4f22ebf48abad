"""The tables that `summary()` returns, as text and as HTML."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_MAX_ROWS = 40
_MAX_COLUMNS = 12


class Table:
    """Numbers with a title and with names for their rows and columns.

    Where `categories` has a list for a row, its numbers are places in that list.
    """

    def __init__(
        self,
        title: str,
        rows: Sequence[str],
        columns: Sequence[str],
        values: Any,
        decimals: int | None = None,
        categories: Sequence[Sequence[str] | None] = (),
    ) -> None:
        self.title = title
        self._decimals = decimals
        self._categories = dict(enumerate(categories))
        self.rows = list(rows)
        self.columns = list(columns)
        self.values = np.asarray(values, dtype=float).reshape(len(rows), len(columns))

    def to_frame(self) -> Any:
        """The numbers as a pandas frame."""
        import pandas as pd

        return pd.DataFrame(self.values, self.rows, self.columns, copy=True)

    def _heading(self) -> str:
        sizes = [(len(self.rows), _MAX_ROWS, "rows"), (len(self.columns), _MAX_COLUMNS, "columns")]
        cuts = [f"first {most} of {size} {what}" for size, most, what in sizes if size > most]
        return f"{self.title} ({', '.join(cuts)})" if cuts else self.title

    def _cells(self) -> list[list[str]]:
        def text(row: int, value: float) -> str:
            if (names := self._categories.get(row)) and not np.isnan(value):
                return names[int(value)] if 0 <= value < len(names) else "?"
            if self._decimals is not None:
                return f"{value:z.{self._decimals}f}"
            return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.5g}"

        shown = self.values[:_MAX_ROWS, :_MAX_COLUMNS]
        body = [[self.rows[i], *(text(i, value) for value in row)] for i, row in enumerate(shown)]
        return [["", *self.columns[:_MAX_COLUMNS]], *body]

    def __repr__(self) -> str:
        cells = self._cells()
        first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
        lines = [
            [row[0].ljust(first), *map(str.rjust, row[1:], widths, strict=True)] for row in cells
        ]
        return "\n".join([f"{self._heading()}:", *map("  ".join, lines)])

    def _repr_html_(self) -> str:
        from html import escape

        def line(row: list[str], tag: str) -> str:
            rest = "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row[1:])
            return f"<tr><th>{escape(row[0])}</th>{rest}</tr>"

        head, *body = self._cells()
        return (
            f"<table><caption>{escape(self._heading())}</caption><thead>{line(head, 'th')}</thead>"
            f"<tbody>{''.join(line(row, 'td') for row in body)}</tbody></table>"
        )


class Summary:
    """Print it, show it in a notebook, or take a whole table by its title: `summary[title]`."""

    def __init__(self, lines: Sequence[str], tables: Sequence[Table]) -> None:
        self.lines = list(lines)
        self.tables = list(tables)

    def __getitem__(self, title: str) -> Table:
        return {table.title: table for table in self.tables}[title]

    def __repr__(self) -> str:
        return "\n\n".join(["\n".join(self.lines), *map(repr, self.tables)])

    def _repr_html_(self) -> str:
        from html import escape

        tables = "".join(table._repr_html_() for table in self.tables)
        return f"<div><p>{'<br>'.join(map(escape, self.lines))}</p>{tables}</div>"


def numbered(prefix: str, count: int, first: int = 1) -> list[str]:
    return [f"{prefix}{index}" for index in range(first, first + count)]


def importance_table(names: Sequence[str], variances: Any, ratios: Any) -> Table:
    """As from R's `summary.prcomp`."""
    rows = ["Standard deviation", "Proportion of variance", "Cumulative proportion"]
    return Table(
        "Importance of components", rows, names, [np.sqrt(variances), ratios, ratios.cumsum()]
    )
