"""The table under study, in the forms that the sections need."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from covary._base.inputs import Cells, as_frame
from covary._base.labels import encode_labels, labels_for
from covary._base.parameters import seed_from
from covary._base.types import Array
from covary.exploration._report import Report, Section
from covary.prepare import StandardScaler, TableEncoder, make_pipeline
from covary.prepare._encoder import NUMBER

_LEAST_ROWS = 10
_SAMPLE_ROWS = 5000
_MOST_STEPS = 20  # A column with no more distinct values is a rating or a count.


def listed(names: Iterable[Any], most: int = 6) -> str:
    names = [str(name) for name in names]
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class Study:
    def __init__(self, X: Any, y: Any, random_state: Any) -> None:
        self.report, self.seed = Report(), seed_from(random_state)
        self.X, y, self._left_out = _usable(X, y)
        self.encoder = TableEncoder(max_categories=20, min_frequency=0.01).fit(self.X)
        #: The cells as numbers and codes, with NaN.
        self.cells = self.encoder._read(self.X)
        if len(self.cells) < _LEAST_ROWS:
            raise ValueError(
                f"explore needs at least {_LEAST_ROWS} rows, but X has {len(self.cells)}"
            )
        self.y = None if y is None else labels_for(y, len(self.cells))
        if y is not None:
            encode_labels(self.y)
        self.names: list[str] = self.encoder.get_feature_names_out().tolist()
        #: Filled and coded, in the columns' own units; and then standardised.
        self.encoded = self.encoder.set_output(transform="default").transform(self.cells)
        self.scaler = StandardScaler().set_output(transform="default")
        self.scaled = self.scaler.fit_transform(Cells(self.encoded, self.names))
        self.report.models |= {"encoder": self.encoder, "scaler": self.scaler}
        self.sample = self.draw(np.arange(len(self.cells)), _SAMPLE_ROWS)
        self._find_measures()

    def draw(self, rows: Array, most: int) -> Array:
        rng = np.random.default_rng(self.seed)
        return np.sort(rng.choice(rows, min(len(rows), most), replace=False))

    def keep(self, name: str, *steps: Any) -> None:
        """Puts fitted `steps` in the report, behind the encoder and the scaler."""
        self.report.models[name] = make_pipeline(self.encoder, self.scaler, *steps)

    def sampling_note(self, rows: Array) -> list[str]:
        total = len(self.cells)
        return [f"This is from a sample of {len(rows):,} of the {total:,} rows."] * (
            len(rows) < total
        )

    def colors(self, rows: Array) -> Array | None:
        labels = self.report.cluster_labels if self.y is None else self.y
        return None if labels is None else labels[rows]

    def describe_columns(self) -> Section:
        columns, shares = np.array(self.encoder._column_names()), self.encoder.missing_shares_
        is_used = np.isin(np.arange(len(columns)), self.encoder.sources_)
        kinds = [names and names[0] for names in self.encoder._levels or [None] * len(columns)]
        is_nominal, is_ordered = (np.array(kinds) == kind for kind in ("nominal", "ordered"))
        gappy = np.flatnonzero(is_used & ~is_nominal & (shares > 0))
        actions = {
            "Coded as an indicator for each category with 1% of the rows": columns[
                is_nominal & is_used
            ],
            "Coded by rank": columns[is_ordered & is_used],
            "Missing cells filled with the median": [
                f"{columns[i]} ({shares[i]:.1%})" for i in gappy
            ],
            "Left out as constant, empty or naming single rows": columns[~is_used],
            "Left out as neither numbers nor categories": self._left_out,
        }
        notes = [
            f"{action}: {listed(names, 12)}." for action, names in actions.items() if len(names)
        ]
        deviations = np.asarray(self.scaler.scale_)
        notes.append(
            f"Every column is standardised; their deviations run from {deviations.min():.3g} to "
            f"{deviations.max():.3g}."
        )
        width = counted(len(columns) + len(self._left_out), "column")
        finding = (
            f"{len(self.cells):,} rows and {width}, studied as {len(self.names):,}; "
            f"{shares.mean():.1%} of the cells are missing."
        )
        return Section("Columns", finding, notes, self.scaler.summary().tables)

    def _find_measures(self) -> None:
        """The cloud that is searched for shapes. Indicators, ties and filled cells would make false
        ones, so it has only the measured columns, with their steps smoothed, of complete rows.
        """
        sample, sources = self.scaled[self.sample], self.encoder.sources_
        values = [np.unique(column) for column in sample.T]
        is_number = self.encoder._fitted().field("roles") == NUMBER
        self.measures = np.flatnonzero(is_number & [len(own) > 2 for own in values])
        is_complete = np.ones(len(self.cells), bool)
        for source in sources[self.measures]:
            if self.encoder.missing_shares_[source] > 0:
                is_complete &= ~np.isnan(self.cells[:, source])
        rng, has_enough = (
            np.random.default_rng(self.seed),
            is_complete.sum() >= max(50, min(1000, len(self.cells) / 4)),
        )
        self.cloud_rows = self.draw(np.flatnonzero(is_complete | (not has_enough)), _SAMPLE_ROWS)
        self.cloud = np.array(self.scaled[self.cloud_rows][:, self.measures], float)
        for column, place in zip(self.cloud.T, self.measures, strict=True):
            is_gap = np.isnan(self.cells[self.cloud_rows, sources[place]])
            if is_gap.any() and not is_gap.all():
                column[is_gap] = rng.choice(column[~is_gap], is_gap.sum())
            if len(values[place]) <= min(_MOST_STEPS, len(sample) / 3):
                column += np.median(np.diff(values[place])) * rng.uniform(-0.5, 0.5, len(column))


def _usable(X: Any, y: Any) -> tuple[Any, Any, list[str]]:
    """X without the column that y may name, nor dates and the like; y; and the names of those."""
    frame = as_frame(X)
    if frame is None:
        return X, y, []
    import narwhals.stable.v2 as nw

    target = y if isinstance(y, str) else None
    if target is not None:
        if target not in frame.columns:
            raise ValueError(f"X has no column {target!r}")
        y = frame.get_column(target).to_numpy()
    kinds = nw.Boolean, nw.String, nw.Categorical, nw.Enum, nw.Object, nw.Unknown
    odd = [name for name, kind in frame.schema.items() if not (kind.is_numeric() or kind in kinds)]
    dropped = {*odd, target} - {None}
    return frame.drop(list(dropped)).to_native() if dropped else X, y, odd
