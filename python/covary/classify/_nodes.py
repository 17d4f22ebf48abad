"""A fitted tree's nodes, as arrays and as words."""

from collections.abc import Iterator

import numpy as np

from covary._base.types import Levels
from covary._native import core

_UNDEFINED = -2  # scikit-learn's column and threshold for a leaf.
_EXTREME = np.finfo(float).max  # The threshold of a split that only sets missing cells apart.


class Nodes:
    """Arrays with an entry for each node, under the names of scikit-learn's `tree_`."""

    def __init__(self, model: core.Tree, names: list[str], levels: Levels) -> None:
        self._model, self._names, self._levels = model, names, levels or [None] * len(names)
        is_leaf = model.field("columns") < 0
        self.node_count, self.n_leaves = len(is_leaf), int(is_leaf.sum())
        self.n_features, self.n_classes = len(names), np.array([model.n_classes()])
        self.n_outputs, self.depths = 1, model.depths()
        self.max_depth = int(self.depths.max())
        self.children_left = np.where(is_leaf, -1, np.arange(1, len(is_leaf) + 1))
        self.children_right = model.field("rights")
        self.feature = np.where(is_leaf, _UNDEFINED, model.field("columns"))
        self.threshold = np.where(is_leaf, _UNDEFINED, model.field("thresholds"))
        self.missing_go_to_left = model.field("missing_go_left")
        self.impurity = model.field("impurities")
        self.n_node_samples = model.field("sizes")
        self.weighted_n_node_samples = model.field("weights")
        self.value = model.field("probabilities")[:, None]

    def categories(self, node: int) -> list[float]:
        """The values or codes that go left, if the node splits by subsets."""
        first, end = self._model.field("level_starts")[node : node + 2]
        return list(map(float, self._model.field("levels")[first:end]))

    def conditions(self, node: int, digits: int | None = None) -> tuple[str, str]:
        """For going left and for going right. A threshold is exact, unless `digits` is given."""
        name, levels = self._names[self.feature[node]], self._levels[self.feature[node]]
        threshold, listed = float(self.threshold[node]), self.categories(node)
        if listed:
            texts = [levels[1 + int(code)] if levels else repr(code) for code in listed]
            group = ", ".join(texts)
            left, right = f"{name} in {{{group}}}", f"{name} not in {{{group}}}"
        elif abs(threshold) == _EXTREME:
            left, right = f"{name} is missing", f"{name} is not missing"
            return (left, right) if threshold < 0 else (right, left)
        else:
            number = repr(threshold) if digits is None else f"{threshold:.{digits}g}"
            bound = levels[1 + int(threshold)] if levels else number
            left, right = f"{name} <= {bound}", f"{name} > {bound}"
        if digits is not None:
            return left, right
        missing = " or missing"
        return (left + missing, right) if self.missing_go_to_left[node] else (left, right + missing)

    def rules(self, classes: list[str], max_depth: int | None) -> Iterator[str]:
        choices, reached = self._model.choices(), {0: "root"}
        is_shown = self.depths <= (self.max_depth if max_depth is None else max_depth)
        for node in np.flatnonzero(is_shown).tolist():
            is_split, choice = self.feature[node] >= 0, choices[node]
            if is_split:
                reached[node + 1], reached[self.children_right[node]] = self.conditions(node)
            yield (
                f"{'  ' * self.depths[node]}{reached.pop(node)}: {classes[choice]} "
                f"({self.value[node, 0, choice]:.1%} of {self.n_node_samples[node]:,})"
                f"{'' if is_split else ' *'}"
            )
