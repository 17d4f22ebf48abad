import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from sklearn import decomposition
from sklearn.datasets import load_diabetes

import covary
from covary import FactorAnalysis
from helpers import any_factors, assert_same_factors, factor_data

METHODS = ["ml", "minres", "pa"]


@pytest.fixture
def complete(answers):
    return answers[~np.isnan(answers).any(axis=1)]


def implied(model):
    loadings = model.loadings_
    return loadings @ model.factor_correlation_ @ loadings.T + np.diag(model.uniquenesses_)


def assert_stationary(model, X, method, tol=2e-6):
    """The loadings' gradient vanishes, and the variances are reproduced."""
    fitted, correlation = implied(model), np.corrcoef(X.T)
    gap = correlation - fitted
    pull = np.linalg.solve(fitted, model.loadings_) if method == "ml" else model.loadings_
    free = np.delete(np.arange(len(gap)), model.heywood_)
    assert np.abs(gap @ pull)[free].max() < tol * max(1, np.abs(pull).sum(axis=0).max())
    assert_allclose(np.diag(fitted), 1, atol=tol)


@pytest.mark.parametrize("name", ["answers", "landsat"])
def test_matches_factanal(name, complete, landsat, from_r):
    X, expected = complete if name == "answers" else landsat[0], from_r[f"factanal_{name}"]
    model = FactorAnalysis(3).fit(X)
    assert_allclose(model.uniquenesses_, expected["uniquenesses"], atol=1e-6)
    assert_allclose(model.loadings_, expected["loadings"], atol=2e-6)
    for key in ("chi_square", "df", "p_value"):
        assert model.statistics_[key] == pytest.approx(expected[key], rel=1e-7)
    for scores in ("regression", "bartlett"):
        model = FactorAnalysis(3, rotation="varimax", scores=scores).fit(X)
        assert_allclose(model.loadings_, expected["varimax"], atol=2e-6)
        over_n = np.sqrt(len(X) / (len(X) - 1))
        assert_allclose(model.transform(X[:5]) / over_n, expected[scores], atol=2e-5)


@pytest.mark.parametrize("method", METHODS)
def test_matches_psych(method, complete, from_r):
    expected = from_r[f"psych_{method}"]
    model = FactorAnalysis(3, method=method, rotation="oblimin").fit(complete)
    assert_allclose(model.uniquenesses_, expected["uniquenesses"], atol=1e-4)
    assert_allclose(model.loadings_, expected["loadings"], atol=1e-4)
    assert_allclose(model.factor_correlation_, expected["phi"], atol=1e-4)
    assert_allclose(model.explained_variance_, expected["variances"], atol=2e-4)
    found = model.statistics_
    for key in ("chi_square", "bic", "rmsr"):
        assert found[key] == pytest.approx(expected[key], rel=1e-4)
    assert found["rmsea"] == pytest.approx(expected["rmsea"], abs=1e-3)  # psych has n for n - 1.
    assert found["kmo"] == pytest.approx(from_r["kmo"]["all"])
    assert_allclose(found["column_kmo"], from_r["kmo"]["each"])
    assert found["bartlett_chi_square"] == pytest.approx(from_r["sphericity"]["chisq"])
    assert found["bartlett_p_value"] == pytest.approx(
        from_r["sphericity"]["p.value"], rel=1e-8, abs=0
    )
    assert found["tli"] == pytest.approx(expected["tli"], abs=1e-5)


def test_rmsea_and_p_value_of_a_poor_fit(complete):
    found = FactorAnalysis(1).fit(complete).statistics_
    excess = found["chi_square"] / 54 - 1
    assert found["rmsea"] == pytest.approx(np.sqrt(excess / (len(complete) - 1)))
    assert found["p_value"] == pytest.approx(
        stats.chi2.sf(found["chi_square"], 54), rel=1e-8, abs=0
    )


@pytest.mark.parametrize("shape", [(500, 12), (800, 150), (40, 600)])
def test_matches_scikit_learn_once_that_converges(shape):
    X = factor_data(*shape)
    theirs = decomposition.FactorAnalysis(3, tol=1e-12, svd_method="lapack", max_iter=10**5).fit(X)
    model = FactorAnalysis(3).fit(X)
    assert_allclose(model.noise_variance_, theirs.noise_variance_, rtol=1e-4)
    assert_same_factors(model.components_.T, theirs.components_.T, 1e-3)
    assert_same_factors(model.transform(X), theirs.transform(X), 1e-3)
    assert_allclose(model.get_precision(), theirs.get_precision(), atol=2e-3)
    assert model.loglike_[-1] == pytest.approx(theirs.loglike_[-1], abs=1e-6)
    assert model.loglike_[-1] == pytest.approx(model.score_samples(X).sum(), rel=1e-12)
    assert np.all(np.diff(model.loglike_) > -1e-6)


@any_factors
@pytest.mark.parametrize("method", ["ml", "minres"])
@pytest.mark.parametrize("shape", [(200, 30), (300, 200), (60, 400), (1100, 2100)])
@pytest.mark.parametrize("count", [2, 3, 7])
def test_every_route_reaches_a_stationary_point(method, shape, count):
    X = factor_data(*shape, seed=1)
    assert_stationary(FactorAnalysis(count, method=method).fit(X), X, method)


@any_factors
@given(st.integers(0, 10**6), st.sampled_from(METHODS), st.sampled_from(["promax", "geomin"]))
def test_units_and_rotation_change_nothing(seed, method, rotation):
    X = factor_data(seed=seed)
    units = 10 ** np.random.default_rng(seed).uniform(-9, 9, 10)
    plain = FactorAnalysis(3, method=method).fit(X)
    other = FactorAnalysis(3, method=method, rotation=rotation).fit(X * units)
    assert_allclose(
        other.get_covariance() / np.outer(units, units), plain.get_covariance(), 0, 1e-5
    )
    assert_allclose(implied(other), implied(plain), atol=1e-6)
    assert_allclose(other.loadings_, plain.loadings_ @ other.rotation_matrix_, atol=1e-5)
    assert_allclose(other.structure_, other.loadings_ @ other.factor_correlation_, atol=1e-12)
    assert_allclose(other.components_.T, other.loadings_ * (X * units).std(axis=0)[:, None])
    restored = other.inverse_transform(other.transform(X * units)) / units
    assert_allclose(restored, plain.inverse_transform(plain.transform(X)), atol=1e-4)
    assert np.all(np.diff(other.explained_variance_) <= 0)
    assert np.all(other.loadings_.sum(axis=0) > 0)
    assert other.explained_variance_.sum() == pytest.approx(other.communalities_.sum(), abs=1e-5)


def test_covariance_correlation_and_chunks_give_the_fit(complete):
    expected = FactorAnalysis(3).fit(complete)
    frame = pd.DataFrame(complete).add_prefix("q")
    model = FactorAnalysis(3).fit_covariance(frame.cov(ddof=0), frame.mean(), len(frame))
    assert_allclose(model.transform(frame), expected.transform(complete), atol=1e-6)
    assert model.statistics_["chi_square"] == pytest.approx(expected.statistics_["chi_square"])
    model = FactorAnalysis(3).fit_covariance(frame.corr())
    assert_allclose(model.components_.T, expected.loadings_, atol=1e-6)
    assert np.isnan(model.statistics_["chi_square"])
    assert "No chi-square test" in str(model.summary())
    model = FactorAnalysis(3)
    for chunk in np.split(complete, [1, 2, 9, 100]):
        model.partial_fit(chunk)
    assert_allclose(model.get_covariance(), expected.get_covariance(), atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_heywood_case_is_bounded_and_named(method):
    # One factor would need the loading sqrt(0.8 * 0.8 / 0.5), which is over 1.
    cells = [[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]]
    with pytest.warns(covary.HeywoodWarning, match="of column 'age', so"):
        model = FactorAnalysis(1, method=method).fit_covariance(
            pd.DataFrame(cells, columns=["age", "b", "c"])
        )
    assert model.heywood_.tolist() == [0]
    assert model.uniquenesses_[0] == pytest.approx(1e-6)
    best = optimize.minimize_scalar(lambda x: 2 * (0.8 - x) ** 2 + (0.5 - x * x) ** 2, (0, 1)).x
    other = 0.8 if method == "ml" else best
    assert_allclose(model.loadings_[:, 0], [1, other, other], atol=1e-5)
    assert "Heywood case" in str(model.summary())


def test_small_noise_is_not_a_heywood_case(rng):
    X = rng.normal(size=(2000, 2)) @ rng.normal(size=(2, 12)) + 0.02 * rng.normal(size=(2000, 12))
    assert_allclose(FactorAnalysis(2).fit(X).noise_variance_, 0.02**2, rtol=0.2)


@pytest.mark.parametrize("cols", [10, 300])
def test_duplicate_columns(cols):
    X = factor_data(400, cols)
    X[:, 1] = X[:, 0]
    with pytest.warns(covary.HeywoodWarning, match="columns 0, 1,"):
        model = FactorAnalysis(4, noise_variance_init=np.arange(cols) > 1).fit(X)
    assert model.converged_
    assert np.isfinite(model.score_samples(X)).all()
    assert np.isnan(model.statistics_["chi_square"])


@any_factors
def test_more_starts_escape_a_local_optimum():
    X = load_diabetes().data
    fits = [FactorAnalysis(1, n_init=count).fit(X).loglike_[-1] for count in (1, "auto", 30)]
    assert fits[0] + 1 < fits[1] == pytest.approx(fits[2])


@pytest.mark.parametrize("count", [4, 6, None])
@pytest.mark.filterwarnings("ignore::covary.HeywoodWarning")
def test_too_many_factors_are_reported(count):
    X = factor_data(cols=6)
    with pytest.warns(covary.IdentificationWarning, match="6 columns determine at most 3"):
        model = FactorAnalysis(count).fit(X)
    assert model.components_.shape == (count or 6, 6)
    assert_allclose(model.get_covariance(), np.cov(X.T, ddof=0), atol=1e-5)
    assert "not identified" in str(model.summary())


@pytest.mark.parametrize("shape", [(200, 10), (30, 200)])
def test_constant_columns_are_left_out_and_named(shape):
    X = factor_data(*shape)
    padded = np.insert(X, 2, 7.0, axis=1)
    with pytest.warns(covary.RankWarning, match="constant column 2"):
        model = FactorAnalysis(3, rotation="varimax").fit(padded)
    expected = FactorAnalysis(3, rotation="varimax").fit(X)
    assert_allclose(model.loadings_, np.insert(expected.loadings_, 2, 0, axis=0), atol=1e-6)
    assert_allclose(model.score_samples(padded), expected.score_samples(X), rtol=1e-6)
    assert model.statistics_["df"] == expected.statistics_["df"]


def test_no_factors_is_the_model_of_independence():
    X = factor_data()
    model = FactorAnalysis(0).fit(X)
    expected = stats.norm(X.mean(axis=0), X.std(axis=0)).logpdf(X).sum(axis=1)
    assert_allclose(model.score_samples(X), expected)
    assert model.transform(X).shape == (300, 0)
    assert model.statistics_["chi_square"] == pytest.approx(
        model.statistics_["bartlett_chi_square"]
    )


def test_missing_answers_are_taken_pair_by_pair(answers, from_r):
    model = FactorAnalysis(3).fit(answers + 1e9)
    assert_allclose(model.correlation_[:3], from_r["pairwise"], atol=1e-9)
    seen = 1.0 * ~np.isnan(answers)
    assert model.n_samples_ == pytest.approx(stats.hmean((seen.T @ seen)[np.triu_indices(12, 1)]))
    direct = FactorAnalysis(3).fit_covariance(pd.DataFrame(answers).corr())
    assert_allclose(model.loadings_, direct.loadings_, atol=1e-6)


def test_polychoric_correlations_match_psych(answers, from_r):
    model = FactorAnalysis(3, correlation="polychoric").fit(answers**2)  # Only the order counts.
    assert_allclose(model.correlation_[:3], from_r["polychoric"], atol=5e-5)  # Its tolerance.


@any_factors
@pytest.mark.parametrize("rho", [-0.999, -0.6, 0, 0.3, 0.95])
def test_polychoric_recovers_the_correlation_of_an_exact_table(rho):
    cuts = [-9, -1, 0.2, 1.5, 9], [-9, -1.4, -0.3, 0.9, 9]
    normal = stats.multivariate_normal(cov=[[1, rho], [rho, 1]])
    grid = np.array([[normal.cdf([a, b]) for b in cuts[1]] for a in cuts[0]])
    weights = 1e6 * np.diff(np.diff(grid, axis=0), axis=1).clip(0).ravel()
    model = FactorAnalysis(1, correlation="polychoric")
    model.fit(list(np.ndindex(4, 4)), sample_weight=weights)
    assert model.correlation_[0, 1] == pytest.approx(rho, abs=1e-6)


@any_factors
def test_an_empty_cell_does_not_make_yes_no_answers_perfectly_correlated():
    model = FactorAnalysis(1, correlation="polychoric")
    found = model.fit([[0, 0], [0, 1], [1, 1]], sample_weight=[10, 10, 10]).correlation_[0, 1]
    cells = list(np.ndindex(2, 2))
    expected = model.fit(cells, sample_weight=[9.5, 10.5, 0.5, 9.5]).correlation_[0, 1]
    assert found == pytest.approx(expected)
    assert found < 0.9


@pytest.mark.parametrize("correlation", ["pearson", "polychoric"])
def test_weights_count_copies_of_incomplete_rows(correlation, answers, rng):
    weights = rng.integers(0, 4, len(answers))
    model = FactorAnalysis(3, correlation=correlation)
    expected = model.fit(answers.repeat(weights, axis=0)).get_covariance(), model.n_samples_
    model.fit(answers, sample_weight=weights)
    assert_allclose(model.get_covariance(), expected[0], atol=1e-7)
    assert model.n_samples_ == pytest.approx(expected[1])


@any_factors
def test_contradictory_pairs_are_smoothed(rng):
    a = rng.normal(size=50)
    b, gap = a + 0.1 * rng.normal(size=50), np.full(50, np.nan)
    with pytest.warns(covary.RankWarning, match="smoothed"):
        model = FactorAnalysis(1).fit(np.r_[np.c_[a, b, gap], np.c_[a, gap, b], np.c_[gap, a, -b]])
    assert np.linalg.eigvalsh(model.correlation_)[0] > -1e-12
    assert_allclose(np.diag(model.correlation_), 1)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[1, np.nan], [2, np.nan], [np.nan, 1], [np.nan, 2]], {}, "column 0 and column 1 have no"),
        ([[1, np.nan], [2, np.nan]], {}, "column 1 is missing .* in every row"),
        (factor_data(), {"correlation": "polychoric"}, "column 0 has more than 31 distinct"),
        (
            factor_data(),
            {"n_components": 11},
            "n_components=11 must be between 0 and n_features=10",
        ),
        (factor_data(), {"noise_variance_init": [1, 2]}, "has 2 entries, but X has 10"),
        (factor_data(), {"rotation": "geomin", "rotation_options": {"eps": 1}}, "no option 'eps'"),
        (np.ones((5, 3)), {}, "every column is constant"),
        ([[1, 2, 3]], {}, "1 sample"),
    ],
)
def test_refusals(X, options, message):
    with pytest.raises(ValueError, match=message):
        FactorAnalysis(**options).fit(X)


def test_only_complete_rows_can_be_continued(answers, complete):
    with pytest.raises(ValueError, match="cannot be continued"):
        FactorAnalysis(3).fit(answers).partial_fit(complete)


def test_running_out_of_steps_is_reported(complete):
    with pytest.warns(covary.ConvergenceWarning, match="did not converge in 2 steps"):
        assert not FactorAnalysis(3, max_iter=2).fit(complete).converged_


def test_summary(complete, from_r, tmp_path):
    options = {"rotation": "oblimin", "rotation_options": {"gamma": 0.0}}
    FactorAnalysis(3, **options).fit(complete).save(tmp_path / "model")
    model = covary.load(tmp_path / "model")
    assert model.get_params().items() >= options.items()
    summary = model.summary()
    assert f"chi-square {from_r['factanal_answers']['chi_square']:.4f} on 33 df" in str(summary)
    for word in ("maximum likelihood with oblimin", "RMSEA", "TLI", "BIC", "KMO", "Bartlett"):
        assert word in str(summary)
    assert_array_equal(summary["Loadings"].values[:, :3], model.loadings_)
    assert_array_equal(summary["Factor correlations"].values, model.factor_correlation_)


def test_ordered_answers_count_by_rank(answers, tmp_path):
    scale = pd.CategoricalDtype(["never", "rarely", "at times", "often", "always", "ever"], True)
    codes = np.nan_to_num(answers).astype(int) - 1
    frame = pd.DataFrame(
        {i: pd.Categorical.from_codes(own, dtype=scale) for i, own in enumerate(codes.T)}
    )
    FactorAnalysis(3, correlation="polychoric").fit(frame).save(tmp_path / "model")
    expected = FactorAnalysis(3, correlation="polychoric").fit_transform(answers)
    assert_allclose(covary.load(tmp_path / "model").transform(frame), expected, atol=1e-9)
    assert covary.parallel_analysis(frame, correlation="polychoric").n_components == 3
    with pytest.raises(ValueError, match="not numbers"):
        FactorAnalysis(3).fit(frame)
