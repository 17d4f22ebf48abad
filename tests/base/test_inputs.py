from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import covary
from helpers import (
    MAKERS,
    affordable,
    any_factors,
    assert_same_scores,
    blobs,
    each,
    each_estimator,
    each_scorer,
    each_stream,
    each_weighted,
    each_weighted_exactly,
    each_with_gaps,
    each_without_gaps,
    main_scorer,
    scores,
    takes_gaps,
)

pytestmark = any_factors
NAMES = ["age", "b", "c", "d", "e"]


def unaligned(X):
    raw = np.zeros(X.nbytes + 1, np.uint8)[1:].view(float).reshape(X.shape)
    raw[:] = X
    return raw


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def among_nans(X):
    padded = np.full((len(X) + 2, X.shape[1] + 3), np.nan)
    padded[1:-1, 1:-2] = X
    return padded[1:-1, 1:-2]


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "among nans": among_nans,
    "fortran among nans": lambda X: among_nans(X.T).T,
    "unaligned": unaligned,
    "read-only": read_only,
    "big-endian": lambda X: X.astype(">f8"),
    "int64": lambda X: X.astype(int),
    "uint8": lambda X: X.astype(np.uint8),
    "float16": lambda X: X.astype(np.float16),
    "long double": lambda X: X.astype(np.longdouble),
    "objects": lambda X: X.astype(object),
    "decimals": lambda X: [[Decimal(cell) for cell in row] for row in X],
    "masked": np.ma.array,
    "list": np.ndarray.tolist,
    "pandas": lambda X: pd.DataFrame(X, columns=NAMES),
    "mixed pandas": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: object, 2: "int16"}),
    "arrow pandas": lambda X: pd.DataFrame(X, columns=NAMES).astype("double[pyarrow]"),
    "polars": lambda X: pl.DataFrame(X, schema=NAMES).cast({"age": pl.Int32}),
    "arrow": lambda X: pa.table(dict(zip(NAMES, X.T, strict=True))),
}


@each_estimator
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_bits(make, form):
    X, y = blobs()
    X = np.round(8 * X + 120)
    given = form(X)
    assert_same_scores(scores(make().fit(given, y), given), scores(make().fit(X, y), X))
    assert_array_equal(np.array(given, dtype=float), X)


@each_estimator
@pytest.mark.parametrize("cols", [3, 4, 7, 16, 19, 67, 170])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_layout_changes_no_bits_at_any_width(make, cols, dtype):
    X, y = affordable(make, *blobs(1111, cols, spread=0.5))
    X = X.astype(dtype)
    expected = scores(make().fit(X, y), X)
    for other in (
        np.asfortranarray(X),
        np.c_[X, X * np.nan][:, :cols],
        X.repeat(2, axis=1)[:, ::2],
    ):
        assert_same_scores(scores(make().fit(other, y), other), expected)


@each_scorer
def test_float32_is_scored_in_float32(make):
    X, y = affordable(make, *blobs(20000, 9))
    X = (X + 1e4).astype(np.float32)
    single, double = make().fit(X, y), make().fit(X.astype(float), y)
    assert main_scorer(single)(X).dtype == np.float32
    assert_same_scores(scores(single, X), scores(double, X.astype(float)), 1e-4)


@each_scorer
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_row_scores_the_same_in_any_batch(make, dtype):
    X, y = blobs(3000, 21, spread=0.5)
    model = make().fit(*affordable(make, X, y))
    X = X.astype(dtype)
    whole = scores(model, X)
    for part in (slice(0, 1), slice(1234, 1235), slice(7, 50), slice(2990, None)):
        assert_same_scores(scores(model, X[part]), {k: v[part] for k, v in whole.items()})


@each_estimator
def test_a_shift_changes_nothing(make):
    X, y = blobs()
    X = np.round(X * 1024) / 1024
    shifted = scores(make().fit(X + 2**30, y), X + 2**30)
    if "impute" in shifted or hasattr(make(), "fill"):
        shifted["impute" if "impute" in shifted else "transform"] -= 2**30
    assert_same_scores(shifted, scores(make().fit(X, y), X), 1e-5)


# A penalty is in the columns' units.
@each(lambda model: not {"alpha", "intercept_scaling"} & model.get_params().keys())
@pytest.mark.parametrize("unit", [2.0**-40, 2.0**40])
def test_a_change_of_unit_only_rescales(make, unit):
    X, y = blobs(spread=1)
    before, after = (scores(make().fit(rows, y), rows) for rows in (X, X * unit))
    for name in before.keys() & {"predict", "predict_proba", "transform", "tree"}:
        ratios = np.ptp(after[name], axis=0) / np.ptp(before[name], axis=0)
        powers = np.round(np.log(ratios) / np.log(unit))
        assert_allclose(after[name] / unit**powers, before[name], atol=1e-5, err_msg=name)


@each(lambda model: hasattr(model, "predict_proba"))
def test_with_no_costs_the_prediction_is_the_likeliest(make):
    X, y = blobs(300, spread=0.3)
    model = make().set_params(costs=None) if hasattr(make(), "costs") else make()
    assert_array_equal(model.fit(X, y).predict(X), model.predict_proba(X).argmax(axis=1))


@each_weighted_exactly
@given(st.integers(0, 1000))
def test_weights_count_copies_of_rows(make, seed):
    X, y = blobs(seed=seed, spread=1)
    weights = np.random.default_rng(seed).integers(0, 4, len(X))
    repeated = make().fit(X.repeat(weights, axis=0), y.repeat(weights))
    weighted = make().fit(X, y, sample_weight=weights)
    assert_same_scores(scores(weighted, X), scores(repeated, X), 1e-9)


@each_weighted
@pytest.mark.parametrize("weight", [1 / 90, 1e-100, 0.5])
def test_small_weights_are_rescaled_to_the_rows(make, weight):
    X, y = blobs()
    weighted = make().fit(X, y, sample_weight=np.full(90, weight))
    trains_in_float32 = hasattr(weighted, "dropout") or getattr(weighted, "probability", False)
    tol = 1e-6 if trains_in_float32 else 1e-9
    assert_same_scores(scores(weighted, X), scores(make().fit(X, y), X), tol)


@each_estimator
@pytest.mark.parametrize("shape", [(90, 5), (5000, 40), (20, 70), (1300, 1100)])
@pytest.mark.parametrize(("bad", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.filterwarnings("ignore::covary.RankWarning")
def test_a_bad_cell_is_named_and_the_earlier_model_stays(make, shape, bad, word):
    X, y = affordable(make, *blobs(*shape))
    model = make().fit(X, y)
    if takes_gaps(model):
        X[0, 0], bad, word = bad if np.isnan(bad) else X[0, 0], np.inf, "infinity"
    before = scores(model, X[:9])
    spoiled = X.copy()
    spoiled[-2, 3] = bad
    message = f"{word} at row {len(X) - 2}, column 3"
    for dtype in (np.float32, np.float64):
        weighted = {"sample_weight": np.arange(len(X)) != len(X) - 2}
        for weights in [{}] if hasattr(model, "metric") else [{}, weighted]:
            with pytest.raises(ValueError, match=message):
                model.fit(spoiled.astype(dtype), y, **weights)
        for method in before.keys() - {"tree"}:
            with pytest.raises(ValueError, match=message):
                getattr(model, method)(spoiled.astype(dtype))
    assert_same_scores(scores(model, X[:9]), before)


@each_stream
def test_a_bad_chunk_loses_nothing(make):
    X, y = blobs()
    model = make().partial_fit(X[:50], y[:50])
    with pytest.raises(ValueError, match="infinity"):
        model.partial_fit(X[50:] * np.inf, y[50:])
    expected = make().partial_fit(X[:50], y[:50]).partial_fit(X[50:], y[50:])
    assert_same_scores(scores(model.partial_fit(X[50:], y[50:]), X), scores(expected, X))


def frame_with(column):
    return pd.DataFrame(blobs()[0], columns=NAMES).assign(age=column)


@each_estimator
@pytest.mark.parametrize(
    ("X", "message"),
    [
        (frame_with("1.5"), "column 'age' of X holds String"),
        (frame_with(pd.Categorical([1, 2] * 45)), "column 'age' of X holds Categorical"),
        (frame_with(pd.Timestamp("2020-01-01")), "column 'age' of X holds Datetime"),
        ([[1, 2], [3, "4"]], "text '4' at row 1, column 1"),
        ([[1, 2], [3]], "not all of one length"),
        (pl.LazyFrame({"a": [1]}), "data frame in memory; got LazyFrame"),
        (np.ones(90), "Reshape your data"),
        (np.ones((90, 2, 2)), r"has shape \(90, 2, 2\)"),
        (np.ones((0, 3)), r"0 sample\(s\)"),
        (pd.DataFrame(index=range(90)), r"0 feature\(s\)"),
        (np.ones((90, 3), complex), "Complex data"),
        (scipy.sparse.eye(90).tocsr(), "sparse"),
    ],
)
def test_bad_tables(make, X, message):
    if hasattr(make(), "categorical_features") and (
        "String" in message or "Categorical" in message
    ):
        assert make().fit(X, blobs()[1]).n_features_in_ == 5
        return
    with pytest.raises((ValueError, TypeError), match=message):
        make().fit(X, blobs()[1])


@each_without_gaps
@pytest.mark.parametrize(
    ("X", "message"),
    [
        (frame_with(np.r_[1.0, np.nan, np.ones(88)]), "NaN at row 1, column 'age'"),
        (frame_with(pd.array([1, None] + [2] * 88, "Int64")), "NaN.* at row 1, column 'age'"),
        (frame_with(pd.array([True, None] * 45, "boolean")), "NaN.* at row 1, column 'age'"),
        (pl.DataFrame({"age": [1, None] * 45, "b": 1.0, "c": 2}), "NaN at row 1, column 'age'"),
        (pa.table({"age": [1, None] * 45, "b": [1] * 90, "c": [1] * 90}), "row 1, column 'age'"),
        ([[1, 2], [None, 4]], "missing value .* at row 1, column 0"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), "masked cell at row 1, column 0"),
    ],
)
def test_missing_cells_are_named(make, X, message):
    with pytest.raises(ValueError, match=message):
        make().fit(X, blobs()[1])


GAPS = {
    "none": lambda X: np.where(np.isnan(X), None, X).tolist(),
    "masked": lambda X: np.ma.array(np.nan_to_num(X).astype(int), mask=np.isnan(X)),
    "nullable pandas": lambda X: pd.DataFrame(X).astype("Int64"),
    "mixed pandas": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "Float64", 2: object}),
    "polars": lambda X: pl.DataFrame(X, nan_to_null=True).cast(pl.Int16),
    "objects": lambda X: pd.DataFrame(np.where(np.isnan(X), None, X)),
    "arrow": lambda X: pa.Table.from_pandas(pd.DataFrame(X, columns=NAMES)),
    "fortran": np.asfortranarray,
}


@each_with_gaps
@pytest.mark.parametrize("form", GAPS.values(), ids=GAPS)
def test_every_form_of_missing_cell_gives_the_same_bits(make, form, rng):
    X, y = blobs(spread=1)
    X = np.round(8 * X)
    X[rng.random(X.shape) < 0.1] = np.nan
    assert_same_scores(scores(make().fit(form(X), y), form(X)), scores(make().fit(X, y), X))


@each_with_gaps
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_lone_row_may_have_none_for_a_number(make, library):
    X, y = blobs()
    model = make().fit(pd.DataFrame(X, columns=NAMES), y)
    row = library({name: [None if name == "c" else 1.0] for name in NAMES})
    assert_same_scores(scores(model, row), scores(model, np.array([[1, 1, np.nan, 1, 1]])))


@each_weighted
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.ones(89), "89 entries, but X has 90 rows"),
        (np.r_[1, -1, np.ones(88)], "is -1 at row 1"),
        (np.r_[np.nan, np.ones(89)], "is nan at row 0"),
        (np.zeros(90), "zero for every row"),
        ([], "must be a 1D array"),
    ],
)
def test_bad_weights(make, weights, message):
    with pytest.raises(ValueError, match=message):
        make().fit(*blobs(), sample_weight=weights)


@each_scorer
@pytest.mark.parametrize("labels", [NAMES, [0, 1, 2, 3, 4]])
def test_other_columns_are_never_scored(make, labels):
    X, y = blobs()
    frame = pd.DataFrame(X, columns=labels)
    model = make().fit(frame, y)
    assert hasattr(model, "feature_names_in_") == (labels is NAMES)
    assert_same_scores(scores(model, X), scores(model, frame))
    with pytest.raises(ValueError, match="same order"):
        main_scorer(model)(frame[labels[::-1]])
    with pytest.raises(ValueError, match="unseen at fit time:\n- other"):
        getattr(model, "partial_fit", lambda X, y: main_scorer(model)(X))(
            frame.rename(columns={labels[0]: "other"}), y
        )
    with pytest.raises(ValueError, match=r"X has 4 features, but .* is expecting 5"):
        main_scorer(model)(X[:, :4])
    assert not hasattr(model.fit(X, y), "feature_names_in_")


def test_labelled_arguments_in_another_order_are_refused():
    frame = pd.DataFrame(blobs()[0], columns=NAMES)
    with pytest.raises(ValueError, match="mean is labelled"):
        covary.PCA().fit_covariance(frame.cov(), frame.mean()[::-1])
    with pytest.raises(ValueError, match="init is labelled"):
        covary.KMeans(2, init=frame.iloc[:2, ::-1]).fit(frame)
    model = covary.PCA(2).set_output(transform="pandas").fit(frame)
    with pytest.raises(ValueError, match="same order"):
        model.inverse_transform(model.transform(frame).iloc[:, ::-1])


@pytest.mark.parametrize("model", [covary.PCA(2), covary.KMeans(2)], ids=repr)
def test_results_too_large_for_float32_are_refused(model):
    X = blobs()[0]
    with pytest.raises(ValueError, match="overflows float32"):
        model.fit(X * 1e60).transform(X.astype(np.float32))


@each_estimator
def test_every_parameter_is_checked(make):
    for name in make().get_params().keys() - {"memory"}:  # Any text is a path.
        with pytest.raises(ValueError, match=f"the '{name}' parameter of .* must be"):
            make().set_params(**{name: "nonsense"}).fit(*blobs())
    with pytest.raises(ValueError, match="Invalid parameter 'nonsense'"):
        make().set_params(nonsense=1)


def test_fitted_attributes_cannot_be_changed_by_accident():
    model = MAKERS["pca"]().fit(blobs()[0])
    components = model.components_
    with pytest.raises(ValueError, match="read-only"):
        components[0] *= -1
    with pytest.raises(AttributeError, match="read-only"):
        model.components_ = -components
    expected = components.copy()
    model.fit(blobs(seed=1)[0])
    assert_array_equal(components, expected)


LABELS = {
    "negative": np.array([-7, 0, 2**40]),
    "int8": np.array([3, 1, 2], np.int8),
    "int16": np.array([3, 1, 300], np.int16),
    "floats": np.array([2.0, 0.0, -1.0]),
    "booleans": np.array([True, False, True]),
    "text": np.array(["b", "ä", "a long one"]),
    "bytes": np.array([b"b", b"\xff", b"a"]),
    "objects": np.array(["b", "c", "a"], object),
}


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_labels_of_any_type_survive(labels, tmp_path):
    X, y = blobs()
    covary.LinearDiscriminantAnalysis().fit(X, labels[y]).save(tmp_path / "model")
    model = covary.load(tmp_path / "model")
    assert_array_equal(model.classes_, np.unique(labels), strict=True)
    assert_array_equal(model.predict(X), labels[y], strict=True)


@pytest.mark.parametrize("holder", [list, pd.Series, pd.Categorical, pl.Series, pa.array])
def test_labels_in_any_holder(holder):
    X, y = blobs()
    labels = np.array(["b", "c", "a"])[y].tolist()
    model = covary.LinearDiscriminantAnalysis().fit(X, holder(labels))
    assert model.predict(X).tolist() == labels
    assert model.score(X, holder(labels)) == 1


def test_hundreds_of_classes():
    X, y = blobs(3000, 8, 600, spread=100)
    assert_array_equal(covary.LinearDiscriminantAnalysis().fit(X, -y).predict(X), -y)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "b", np.nan] * 30, "missing label .* at row 2"),
        (pd.array([1, None, 2] * 30, "Int64"), "missing label .* at row 1"),
        (pd.array(["a", None, "b"] * 30, "string"), "missing label .* at row 1"),
        (np.ma.masked_equal([0, 1, 2] * 30, 2), "masked cell at row 2"),
        ([0, 1, 1.5] * 30, "continuous. y has 1.5 at row 2"),
        ([0, "1", 2] * 30, "all text or all numbers"),
        ([0] * 90, "only 1 class"),
        ([0, 1] * 44, "inconsistent numbers of samples: 90 and 88"),
        (np.ones((90, 2)), "1d array"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        covary.LinearDiscriminantAnalysis().fit(blobs()[0], y)
