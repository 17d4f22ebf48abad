import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GridSearchCV

import covary
from helpers import blobs

MAKERS = {
    "qda": covary.QuadraticDiscriminantAnalysis,
    "tree": lambda **options: covary.DecisionTreeClassifier(min_samples_leaf=9, **options),
    "svc": lambda **options: covary.SVC(probability=True, random_state=0, **options),
    "network": lambda **options: covary.MLPClassifier(9, tol=0.01, random_state=0, **options),
    "linear_svc": covary.LinearSVC,
}


@pytest.mark.parametrize("name", ["qda", "tree", "svc", "network"])
@pytest.mark.parametrize("classes", [2, 4])
def test_predict_is_the_class_of_least_expected_cost(name, classes, rng):
    X, y = blobs(400, 3, classes, spread=0.6)
    labels = np.array(list("abcd"))
    for costs in None, rng.uniform(1, 9, (classes, classes)) * (1 - np.eye(classes)):
        model = MAKERS[name](costs=costs).fit(X, labels[y])
        shares = model.predict_proba(X)
        assert_allclose(shares.sum(axis=1), 1)
        assert_allclose(np.exp(model.predict_log_proba(X)), shares)
        expected = shares.argmax(axis=1) if costs is None else (shares @ costs).argmin(axis=1)
        assert_array_equal(model.predict(X), labels[expected])


@pytest.mark.parametrize("name", ["tree", "svc", "network", "linear_svc"])
def test_class_weights_are_row_weights_and_survive_saving(name, tmp_path):
    X, y = blobs(200, 3, 2, spread=0.6)
    y = y == 1
    options = {"gamma": 0.5} if name == "svc" else {}
    model = MAKERS[name](class_weight={True: 4}, **options).fit(X, y)
    by_rows = MAKERS[name](**options).fit(X, y, sample_weight=1 + 3 * y)
    assert model.predict(X).mean() > MAKERS[name](**options).fit(X, y).predict(X).mean()
    if name != "network":  # Its columns are centred by the rows' own weights.
        assert_array_equal(model.predict(X), by_rows.predict(X))
    model.save(tmp_path / "model")
    assert covary.load(tmp_path / "model").class_weight == {True: 4}
    with pytest.raises(ValueError, match="class_weight has the keys"):
        MAKERS[name](class_weight={"true": 4}).fit(X, y)


def test_mean_cost_weighs_the_confusion_matrix(rng):
    X, y = blobs(spread=0.5)
    labels, costs, weights = np.array(["c", "a", "b"])[y], rng.random((3, 3)), rng.random(90)
    model = covary.LinearDiscriminantAnalysis().fit(X, labels)
    shares = confusion_matrix(labels, model.predict(X), sample_weight=weights, normalize="all")
    found = covary.mean_cost(model, X, labels, costs, weights)
    assert found == pytest.approx(np.sum(shares * costs))
    with pytest.raises(ValueError, match="must be 3 x 3"):
        covary.mean_cost(model, X, labels, np.eye(2))
    with pytest.raises(ValueError, match="label 'z' at row 0"):
        covary.mean_cost(model, X[:1], ["z"], costs)


def test_a_search_by_cost_prefers_the_model_that_knows_the_costs():
    costs, (X, y) = [[0, 20], [1, 0]], blobs(600, 2, 2, spread=1)
    model, grid = covary.LinearDiscriminantAnalysis(), {"costs": [None, costs]}
    assert GridSearchCV(model, grid).fit(X, y).best_index_ == 0
    assert GridSearchCV(model, grid, scoring=covary.cost_scorer(costs)).fit(X, y).best_index_ == 1
