"""Judging a classifier by what its mistakes cost."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from covary._base.inputs import read_numbers, read_weights
from covary._base.labels import encode_labels, labels_for
from covary._native import core


def mean_cost(model: Any, X: Any, y: Any, costs: Any, sample_weight: Any = None) -> float:
    """What a fitted classifier's predictions cost, on average over the rows.

    Parameters
    ----------
    model : classifier or pipeline
        Anything with `predict` and `classes_`, scikit-learn's too.
    X, y : rows, and their true labels
    costs : array of shape (n_classes, n_classes)
        `costs[i][j]` is the cost of predicting `classes_[j]` when the truth is `classes_[i]`.
    sample_weight : array of shape (n_samples,), default=None

    Examples
    --------
    >>> from covary import DecisionTreeClassifier, mean_cost
    >>> model = DecisionTreeClassifier().fit([[0], [1]], ["ill", "well"])
    >>> mean_cost(model, [[1], [1]], ["ill", "well"], costs=[[0, 5], [1, 0]])
    2.5
    """
    classes, predicted = np.asarray(model.classes_), model.predict(X)
    prices = read_numbers(costs, "costs", 2, classes.tolist())
    truth = encode_labels(labels_for(y, len(predicted)), classes)[0]
    weights = read_weights(sample_weight, len(predicted))
    return core.mean_cost(truth, encode_labels(predicted, classes)[0], prices, weights)


def cost_scorer(costs: Any) -> Callable[..., float]:
    """Minus `mean_cost`, for the `scoring` of scikit-learn's searches and cross-validation.

    Without it they go by `score`, which is the accuracy even for a model that has costs.
    """
    return partial(_saving, costs)


def _saving(costs: Any, model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    return -mean_cost(model, X, y, costs, sample_weight)
