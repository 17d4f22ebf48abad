"""What classifiers share: labels in, labels out."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from covary._base.estimator import Estimator, Model
from covary._base.inputs import read_weights
from covary._base.labels import check_comparable, encode_labels, labels_for
from covary._base.types import Array, Floats
from covary._native import core


class Classifier(Estimator[Model]):
    _estimator_kind = "classifier"
    _classes: Array

    @property
    def classes_(self) -> Array:
        self._started()
        classes = self._classes.view()
        classes.flags.writeable = False
        return classes

    def predict(self, X: Any) -> Array:
        """The class of least expected cost for each row: with no costs, the likeliest."""
        codes = self._score(self._model_type.predict, X)  # type: ignore[attr-defined]
        labels: Array = self._classes.take(codes)
        return labels

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The (weighted) share of the rows that `predict` gets right."""
        predicted = self.predict(X)
        truth = labels_for(y, len(predicted))
        check_comparable(encode_labels(truth)[1], self._classes)
        weights = read_weights(sample_weight, len(truth))
        if weights is not None:
            core.check_weights(weights, len(truth))
        return float(np.average(predicted == truth, weights=weights))

    def _fit_labelled(
        self,
        X: Any,
        y: Any,
        fit: Callable[[Model | None, Floats, core.LabelCodes, Array], Model],
        partial: bool = False,
        classes: Any = None,
    ) -> Self:
        """As `_fit`, with labels. `classes` lists those that later chunks may bring."""
        known = None if classes is None else encode_labels(classes, name="classes")[1]
        if partial and self._model is not None:
            if known is not None and known.tolist() != self._classes.tolist():
                raise ValueError(
                    f"classes={known.tolist()} is not the same as on the first call, "
                    f"{self._classes.tolist()}"
                )
            known = self._classes
        codes, found = encode_labels(y, known)
        self._fit(X, lambda earlier, rows: fit(earlier, rows, codes, found), partial)
        self._classes = found
        return self
