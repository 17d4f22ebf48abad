import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing

from covary import StandardScaler, TableEncoder
from helpers import factor_data, mixed_table


@pytest.mark.parametrize("options", [{}, {"with_mean": False}, {"with_std": False}], ids=str)
def test_the_scaler_is_scikit_learns_in_one_fit_or_in_chunks(options, rng):
    X, weights = factor_data(gaps=0.2), rng.integers(1, 4, 300)
    X[:, 3], X[:100, 5] = 0.1, np.nan
    ours = StandardScaler(**options).fit(X, sample_weight=weights)
    theirs = preprocessing.StandardScaler(**options).fit(X, sample_weight=weights)
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-12)
    assert_allclose(ours.inverse_transform(ours.transform(X)), X, atol=1e-12)
    assert_array_equal(ours.n_samples_seen_, theirs.n_samples_seen_)
    stream = StandardScaler(**options)
    for chunk in np.array_split(np.arange(300), 7):
        stream.partial_fit(X[chunk], sample_weight=weights[chunk])
    assert_allclose(stream.transform(X), ours.transform(X), atol=1e-12)


@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(1, 4)), min_size=1, max_size=30))
def test_the_fill_is_the_weighted_median_or_mean(pairs):
    values, weights = np.transpose(pairs)
    for name, expected in ("median", np.median), ("mean", np.mean):
        model = TableEncoder(fill=name, drop_constant=False).fit(
            np.c_[values], sample_weight=weights
        )
        assert model.transform([[np.nan]])[0, 0] == pytest.approx(expected(values.repeat(weights)))


def test_a_mixed_table_is_coded_as_by_pandas():
    X = mixed_table()[0]
    model = TableEncoder(add_indicator=True).fit(X)
    expected = pd.DataFrame({"age": X.age.fillna(X.age.median()), "age is missing": X.age.isna()})
    expected["income"] = X.income
    expected = expected.join(pd.get_dummies(X.city, "city", "="))
    expected["city is missing"] = X.city.isna()
    expected = expected.assign(grade=X.grade.cat.codes, member=X.member).astype(float)
    assert model.get_feature_names_out().tolist() == expected.columns.tolist()
    assert_array_equal(model.transform(X), expected)
    assert_array_equal(model.transform(pl.from_pandas(X)), expected)
    new = model.transform(X[:1].assign(city="Derry", grade="new"))[0]
    assert new[3:8].tolist() == [0, 0, 0, 0, 1]


def test_rare_categories_get_no_indicator():
    codes = np.c_[[7] * 10 + [2.5] * 5 + [1] * 3 + [9]]
    for options in {"max_categories": 2}, {"min_frequency": 0.2}:
        model = TableEncoder(categorical_features=[0], **options).fit(codes)
        assert model.get_feature_names_out().tolist() == ["x0=2.5", "x0=7"]
    with pytest.raises(ValueError, match="no column is left"):
        TableEncoder().fit(np.ones((5, 2)))
