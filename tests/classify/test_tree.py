import re
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import xlogy
from sklearn import tree

import covary
from covary import DecisionTreeClassifier as Tree
from helpers import blobs


def risk(y, weights, criterion):
    totals = np.bincount(y, weights)
    shares = totals / totals.sum()
    return totals @ (1 - shares) if criterion == "gini" else -xlogy(totals, shares).sum()


def every_split(column, is_categorical):
    values, missing = np.unique(column[~np.isnan(column)]), np.isnan(column)
    if is_categorical:
        sides = [
            np.isin(column, values[[*on]]) for on in product([False, True], repeat=len(values))
        ]
    else:
        sides = [column <= value for value in values]
    return sides + [side | missing for side in sides]


@given(st.integers(0, 9999), st.sampled_from(["gini", "entropy"]), st.sampled_from([1, 1, 4]))
def test_every_split_is_the_best_there_is(seed, criterion, least):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=30), rng.integers(-2, 3, (30, 2)), rng.integers(0, 9, 30) / 7]
    X[rng.random(X.shape) < 0.15 * (seed % 2)] = np.nan
    y = rng.integers(0, 2 + seed % 3, 30)
    weights = rng.uniform(1, 3, 30) if seed % 5 < 2 else None
    model = Tree(criterion=criterion, min_samples_leaf=least, categorical_features=[2])
    nodes, reached = model.fit(X, y, weights).tree_, model.decision_path(X).toarray().T == 1
    weights = np.ones(30) if weights is None else weights

    def cost(*groups):
        return sum(risk(y[rows], weights[rows], criterion) for rows in groups)

    assert_array_equal(reached.sum(axis=1), nodes.n_node_samples)
    for node, rows in enumerate(reached):
        sides = (side for col in range(4) for side in every_split(X[:, col], col == 2))
        splits = [(rows & side, rows & ~side) for side in sides]
        costs = [cost(*both) for both in splits if min(map(np.sum, both)) >= least]
        if nodes.feature[node] < 0:
            assert not costs or len(set(y[rows])) == 1
        else:
            assert cost(reached[node + 1], reached[nodes.children_right[node]]) < min(costs) + 1e-9


@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 4},
        {"max_leaf_nodes": 17},
        {"min_samples_leaf": 0.02, "criterion": "entropy"},
        {"min_samples_split": 400, "class_weight": "balanced"},
        {"min_weight_fraction_leaf": 0.03, "class_weight": {0: 3}, "criterion": "log_loss"},
        {"min_impurity_decrease": 0.004, "criterion": "entropy"},
        {"ccp_alpha": 0.003},
    ],
    ids=str,
)
def test_trees_are_scikit_learns(options):
    X, y = blobs(9000, 5, 4, spread=0.7)
    X = X.astype(np.float32)
    ours, theirs = Tree(**options).fit(X, y), tree.DecisionTreeClassifier(**options).fit(X, y)
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    assert_allclose(ours.predict_proba(X + np.float64(0)), theirs.predict_proba(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert_allclose(np.sort(ours.tree_.threshold), np.sort(theirs.tree_.threshold))


def test_priors_costs_and_categories_are_rparts(cancer, from_r):
    cells, y = cancer
    X = np.c_[cells[:, 0], np.round(cells[:, 1]) % 7, np.round(cells[:, 4] * 100)]
    options = {"priors": [0.3, 0.7], "costs": [[0, 4], [1, 0]], "categorical_features": [1, 2]}
    model = Tree(max_depth=3, **options).fit(X, y)
    assert covary.adjusted_rand_score(model.apply(X), list(from_r["rpart"]["leaves"])) == 1
    assert "".join(map(str, model.predict(X))) == from_r["rpart"]["choices"]
    assert_allclose(model.tree_.value[0, 0], [0.3, 0.7])


def test_the_pruning_path_is_scikit_learns_and_each_alpha_gives_its_tree():
    X, y = blobs(3000, 4, spread=0.7)
    X, options = X.astype(np.float32), {"min_samples_leaf": 40, "criterion": "entropy"}
    path = Tree(**options).cost_complexity_pruning_path(X, y)
    expected = tree.DecisionTreeClassifier(**options).cost_complexity_pruning_path(X, y)
    assert_allclose(path.ccp_alphas, expected.ccp_alphas)
    assert_allclose(path.impurities, expected.impurities)
    sizes = [Tree(ccp_alpha=alpha, **options).fit(X, y).get_n_leaves() for alpha in path.ccp_alphas]
    assert sizes == path.n_leaves.tolist()


def test_cross_validation_finds_the_true_size(rng):
    X = rng.random((2000, 5))
    y = ((X[:, 0] > 0.4) & (X[:, 3] < 0.7)) ^ (rng.random(2000) < 0.15)
    assert Tree(ccp_alpha="cv", random_state=0).fit(X, y).get_n_leaves() == 3
    assert Tree(ccp_alpha="cv", random_state=0).fit(X, rng.permutation(y)).get_n_leaves() == 1


def test_cross_validated_costs_are_those_of_refits():
    (X, y), costs = blobs(40, 2, spread=1), np.array([[0, 2, 1], [1, 0, 3], [1, 1, 0]])
    model = Tree(ccp_alpha="cv", n_folds=40, costs=costs).fit(X, y)
    path = model.pruning_path_
    typical = [*np.sqrt(path.ccp_alphas[:-1] * path.ccp_alphas[1:]), 9]
    for step, alpha in enumerate(typical):
        fits = (Tree(ccp_alpha=alpha, costs=costs).fit(X, y, np.arange(40) != i) for i in range(40))
        paid = [costs[y[i], fit.predict(X)[i]] for i, fit in enumerate(fits)]
        assert path.cv_errors[step] == pytest.approx(np.mean(paid))
        assert path.cv_standard_errors[step] == pytest.approx(np.std(paid) / 40**0.5)
    limit = (path.cv_errors + path.cv_standard_errors)[path.cv_errors.argmin()]
    assert model.get_n_leaves() == path.n_leaves[path.cv_errors <= limit].min()


@pytest.mark.parametrize(
    "pair",
    [(1e-9, 5e-9), (1700000000, 1700000030), (1, np.nextafter(1, 2)), (-1e308, 1e308), (0, 5e-324)],
)
def test_any_two_values_are_told_apart_and_the_rule_is_exact(pair):
    model = Tree().fit(np.c_[list(pair)], [0, 1])
    assert model.predict(np.c_[list(pair)]).tolist() == [0, 1]
    assert float(re.findall(r"x0 <= ([^ :]+)", model.rules())[0]) == model.tree_.threshold[0]


@pytest.mark.parametrize("rows", [300, 20_000])
def test_close_values_among_far_ones_are_sorted_exactly(rows, rng):
    ranks = rng.permutation(rows)
    X = np.c_[1e9 * (ranks % 3) + ranks * 1e-6]
    y = np.argsort(np.argsort(X[:, 0])) // 50 % 2
    assert Tree().fit(X, y).get_n_leaves() == rows // 50


def test_depth_needs_no_recursion():
    X, y = np.c_[np.arange(3000.0)], np.arange(3000) % 2
    model = Tree().fit(X, y)
    assert (model.get_depth(), model.score(X, y)) == (2999, 1)
    assert len(model.rules().splitlines()) == 5999
    assert model.pruning_path_.n_leaves[-1] == 1


def test_many_rows_and_classes_take_wide_entries():
    y = np.arange(2**19) // 64
    assert Tree(max_depth=1).fit(np.c_[y], np.minimum(y, 5000)).tree_.threshold[0] == 4999.5


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_frames_categories_split_by_subsets(library, tmp_path):
    colors = ["red", "blue", "tan", "green", "green", None] * 5
    y = [color in ("red", "tan") for color in colors]
    Tree().fit(library({"size": np.arange(30), "color": colors}), y).save(tmp_path / "tree")
    model = covary.load(tmp_path / "tree")
    assert model.rules().splitlines()[1:] == [
        "  color in {red, tan}: True (100.0% of 10) *",
        "  color not in {red, tan} or missing: False (100.0% of 20) *",
    ]
    new = library({"size": [0, 0, 0], "color": ["tan", "unseen", None]})
    assert model.predict(new).tolist() == [True, False, False]


def test_ordered_categories_split_by_rank():
    grades = pd.Categorical(["low", "mid", "top"] * 3, ["low", "mid", "top"], ordered=True)
    model = Tree().fit(pd.DataFrame({"grade": grades}), [0, 0, 1] * 3)
    assert "grade > mid: 1" in model.rules()
    assert model.predict(pd.DataFrame({"grade": ["top", "new"]})).tolist() == [1, 0]


def test_many_categories_and_classes(rng):
    codes = rng.integers(0, 300, 5000)
    model = Tree(categorical_features=[0]).fit(np.c_[codes], codes % 5)
    assert (model.get_n_leaves(), model.score(np.c_[codes], codes % 5)) == (5, 1)


def test_drawn_columns_depend_on_the_seed_and_skip_constant_ones():
    X, y = blobs(300, 8)
    X[:, 4:] = 0
    models = [Tree(max_features=1, random_state=seed).fit(X, y) for seed in range(20)]
    assert {model.tree_.feature[0] for model in models} == {0, 1, 2, 3}
    assert {model.score(X, y) for model in models} == {1}


@given(st.integers(0, 999), st.sampled_from([20, 150, 900]))
def test_columns_sorted_on_demand_give_the_tree_of_their_copies(seed, rows):
    """Any draw from 40 copies of one column must find that column's best split."""
    rng = np.random.default_rng(seed)
    column = np.round(rng.normal(size=(rows, 1)), [0, 1, 9][seed % 3]) + 1e6 * (seed % 2)
    column[rng.random(rows) < 0.1 * (seed % 5 == 0)] = np.nan
    y, weights = rng.integers(3, size=rows), rng.integers(1, 3, rows) if seed % 4 == 0 else None
    drawn = Tree(max_features=2, random_state=seed).fit(column.repeat(40, axis=1), y, weights)
    assert_array_equal(drawn.tree_.threshold, Tree().fit(column, y, weights).tree_.threshold)


def test_infinity_is_found_in_a_column_that_is_never_drawn():
    X, y = blobs(50, 400)
    X[7, 333] = np.inf
    with pytest.raises(ValueError, match="row 7, column 333"):
        Tree(max_features=1, max_depth=1).fit(X, y)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (None, [0, 0, 1]),
        ("from_dtype", [0, 0, 1]),
        ([1], [1, 0, 1]),
        ([np.True_, False, False], [1, 0, 1]),
        ([False, True, False], [0, 1, 1]),
    ],
)
def test_it_says_which_columns_are_categories(given, expected, tmp_path):
    X = pd.DataFrame({1: [0, 1, 2], 0: [0, 1, 2], "kind": pd.Categorical([*"aba"])})
    model = Tree(categorical_features=given).fit(X, [0, 1, 0])
    model.save(tmp_path / "tree")
    assert model.is_categorical_.tolist() == expected
    assert covary.load(tmp_path / "tree").is_categorical_.tolist() == expected
    by_place = Tree(categorical_features=[1]).fit(X.rename(columns=str), [0, 1, 0])
    assert by_place.is_categorical_.tolist() == [0, 1, 1]
    assert Tree().fit(X[[0]], [0, 1, 0]).is_categorical_ is None


@pytest.mark.parametrize("scale", [1, -1, 1e-44, 3e38])
@pytest.mark.parametrize("order", "CF")
def test_float32_rows_take_the_side_that_their_values_do(rng, scale, order):
    X = scale * (1 + rng.uniform(-4e-7, 4e-7, (200, 3)))  # Thresholds fall between adjacent floats.
    model = covary.DecisionTreeClassifier().fit(np.vstack([X, 2 * X]), rng.integers(2, size=400))
    rows = np.asarray(X, np.float32, order=order)
    one_by_one = [model.apply(row[None].astype(float))[0] for row in rows]
    assert_array_equal(model.apply(rows), one_by_one)
