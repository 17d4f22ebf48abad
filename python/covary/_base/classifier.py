"""What classifiers share: labels in, labels out."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from covary._base.estimator import Estimator
from covary._base.exceptions import name_classes
from covary._base.inputs import read_numbers, read_weights
from covary._base.labels import check_comparable, encode_labels, labels_for, labels_to_text
from covary._base.parameters import DICT, NONE, one_of
from covary._base.runtime import observed
from covary._base.summary import Table
from covary._base.types import Array, Doubles, Floats
from covary._native import core

if TYPE_CHECKING:
    from covary._native._covary_core import _Classifier, _Decider, _Fit

CLASS_WEIGHT = DICT | one_of("balanced") | NONE


class Classifier[Model: _Classifier](Estimator[Model]):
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
        labels: Array = self._classes[self._score(self._model_type.predict, X)]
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

    def _settings(self, rows: Floats, classes: Array) -> dict[str, Any]:
        """The core's options, by name."""
        raise NotImplementedError

    def _by_class(self, name: str, classes: Array) -> Doubles | None:
        """The parameter `priors` or `costs`."""
        values = getattr(self, name)
        if values is None:
            return None
        return read_numbers(values, name, 2 if name == "costs" else 1, classes.tolist())

    def _class_weights(self, given: Any, classes: Array) -> dict[str, Any]:
        if not isinstance(given, dict):
            return {"class_weights": None, "balanced": given == "balanced"}
        labels = classes.tolist()
        # A key for a class that this sample lacks is harmless, unless it may be a slip for another.
        if (unknown := given.keys() - set(labels)) and not given.keys() >= set(labels):
            raise ValueError(
                f"class_weight has the keys {list(unknown)}, but the classes are {labels}"
            )
        weights = read_numbers([given.get(label, 1) for label in labels], "class_weight", 1)
        return {"class_weights": weights, "balanced": False}

    def _cost_tables(self) -> list[Table]:
        costs, classes = self._fitted().field("costs"), labels_to_text(self._classes)
        title = "Costs, true class by prediction"
        return [Table(title, classes, classes, costs)] if costs.size else []

    def _fit_labelled(
        self,
        fit: _Fit[Model],
        X: Any,
        y: Any,
        sample_weight: Any,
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

        def solve(earlier: Model | None, rows: Floats) -> Model:
            settings, weights = self._settings(rows, found), read_weights(sample_weight, len(rows))
            verbose = getattr(self, "verbose", 0)
            return observed(verbose, fit, earlier, rows, codes, settings, weights)

        try:
            self._fit(X, solve, partial)
        except ValueError as error:
            raise name_classes(error, found) from None
        self._classes = found
        return self


class WithProbabilities[Model: _Classifier](Classifier[Model]):
    def predict_proba(self, X: Any) -> Floats:
        """The probabilities, of shape (n_samples, n_classes). They do not depend on costs."""
        return self._score(self._model_type.predict_proba, X)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithms of `predict_proba`, accurate even where those underflow."""
        return self._score(self._model_type.predict_log_proba, X)


class WithDecisions[Model: _Decider](Classifier[Model]):
    def decision_function(self, X: Any) -> Floats:
        """A score for each class; for two classes, one that is positive toward `classes_[1]`."""
        scores = self._score(self._model_type.decision_function, X)
        return scores[:, 0] if scores.shape[1] == 1 else scores
