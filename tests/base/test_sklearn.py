import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import (
    cluster,
    cross_decomposition,
    decomposition,
    discriminant_analysis,
    exceptions,
    manifold,
    mixture,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks as checks

import covary
from helpers import KINDS, any_factors, blobs, each_scorer, main_scorer

PAIRS = [
    (covary.PCA, decomposition.PCA),
    (covary.KMeans, cluster.KMeans),
    (covary.LinearDiscriminantAnalysis, discriminant_analysis.LinearDiscriminantAnalysis),
    (covary.FactorAnalysis, decomposition.FactorAnalysis),
    (covary.CCA, cross_decomposition.CCA),
    (covary.ClassicalMDS, manifold.ClassicalMDS),
    (covary.MDS, manifold.MDS),
    (covary.Isomap, manifold.Isomap),
    (covary.LocallyLinearEmbedding, manifold.LocallyLinearEmbedding),
    (covary.GaussianMixture, mixture.GaussianMixture),
    (covary.AgglomerativeClustering, cluster.AgglomerativeClustering),
    (covary.QuadraticDiscriminantAnalysis, discriminant_analysis.QuadraticDiscriminantAnalysis),
    (covary.DecisionTreeClassifier, tree.DecisionTreeClassifier),
    (covary.SVC, svm.SVC),
    (covary.LinearSVC, svm.LinearSVC),
    (covary.MLPClassifier, neural_network.MLPClassifier),
    (covary.StandardScaler, preprocessing.StandardScaler),
]
pytestmark = [
    any_factors,
    pytest.mark.filterwarnings("ignore:The number of connected components"),  # From its Isomap.
    pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning"),
    pytest.mark.filterwarnings("ignore:Estimator .* does not inherit from"),
    pytest.mark.filterwarnings("ignore::covary.RankWarning"),  # Some checks have few rows.
    pytest.mark.filterwarnings("ignore::covary.ConvergenceWarning"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.filterwarnings("ignore:Skipping check check_array_api_input"),
    pytest.mark.filterwarnings("ignore:Skipping check check_regressor_data_not_an_array for CCA"),
]


def failed_checks(model):
    results = checks.check_estimator(model, on_fail=None)
    return [
        f"{result['check_name']}: {result['exception']}"
        for result in results
        if result["status"] == "failed"
    ]


WEIGHTS = "check_sample_weight_equivalence"
#: What each failure says.
EXEMPT = {
    covary.CCA: ["trivially 1"] * 3,  # So few rows that the correlations are.
    covary.QuadraticDiscriminantAnalysis: ["is singular"] * 3,
    covary.KMedoids: [WEIGHTS],  # It shuffles the rows, which number the clusters.
    covary.SVC: [WEIGHTS],  # It asks for 7 digits, and `tol` for 3.
    covary.MLPClassifier: [WEIGHTS],  # And float32 has fewer.
}


@pytest.mark.parametrize("kind", KINDS)
def test_check_estimator(kind):
    failures, expected = failed_checks(kind()), EXEMPT.get(kind, [])
    assert len(failures) == len(expected), failures
    assert all(words in failure for words, failure in zip(expected, failures, strict=True))


@pytest.mark.parametrize(
    "kind", [covary.ClassicalMDS, covary.MDS, covary.Isomap, covary.LocallyLinearEmbedding]
)
def test_check_estimator_on_dissimilarities(kind):
    # One check scores a matrix of the wrong width, and one puts NaN on one side of the diagonal.
    exempt = "check_estimators_pickle" if kind is covary.MDS else "check_estimators_nan_inf"
    assert {text.split(":")[0] for text in failed_checks(kind(metric="precomputed"))} == {exempt}


@pytest.mark.parametrize(
    "model",
    [
        covary.CCA(ridge=0.1),
        covary.QuadraticDiscriminantAnalysis(reg_param=0.1),
        covary.SVC(tol=1e-12),
    ],
    ids=repr,
)
def test_other_settings_need_no_exemption(model):
    assert failed_checks(model) == []


@pytest.mark.parametrize("kind", KINDS)
def test_column_name_checks(kind):
    checks.check_dataframe_column_names_consistency(kind.__name__, kind())


@pytest.mark.parametrize("kind", [kind for kind in KINDS if hasattr(kind, "transform")])
@pytest.mark.parametrize(
    "check",
    [
        checks.check_get_feature_names_out_error,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_set_output_transform_polars,
        checks.check_global_output_transform_pandas,
        checks.check_global_set_output_transform_polars,
    ],
)
def test_checks_that_check_estimator_leaves_out(kind, check):
    check(kind.__name__, kind())


@pytest.mark.parametrize(
    "check",
    [
        checks.check_clustering,
        checks.check_clusterer_compute_labels_predict,
        checks.check_estimators_partial_fit_n_features,
        checks.check_non_transformer_estimators_n_iter,
    ],
)
@pytest.mark.parametrize("kind", [covary.KMeans, covary.KMedoids, covary.AgglomerativeClustering])
def test_clustering_checks(check, kind):
    check(kind.__name__, kind())


@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
def test_has_the_same_parameters_methods_and_attributes(ours, theirs):
    expected = {
        covary.CCA: {"n_components": 1},
        covary.MDS: {"init": "random"},
        covary.LocallyLinearEmbedding: {"n_neighbors": 5},
        covary.GaussianMixture: {"reg_covar": 1e-6},
        covary.SVC: {"probability": "deprecated"},
    }.get(ours, {})
    other = theirs(**expected)
    changed = dict(other.get_params().items() - ours().get_params().items())
    assert changed == expected
    fitted = ours().fit(*blobs())
    names = {name for name in dir(other.fit(*blobs())) if not name.startswith("_")}
    # How its iteration runs, routes for a `copy` that has no effect, and its own inner estimators.
    names -= {"algorithm", "deflation_mode", "mode", "param"} - other.get_params().keys()
    names -= {
        "set_predict_request",
        "set_transform_request",
        "set_inverse_transform_request",
        "set_callbacks",
        "kernel_pca_",
        "nbrs_",
    }
    # Sparse coefficients, and what only its regressors use.
    names -= {
        "sparsify",
        "densify",
        "nu",
        "epsilon",
        "unused_param",
        "loss",
    } - other.get_params().keys()
    assert [name for name in names if not hasattr(fitted, name)] == []


def test_pipeline_and_grid_search(cancer):
    X, y = pd.DataFrame(cancer[0]).add_prefix("c"), cancer[1]
    steps = covary.PCA(scale=True), covary.KMeans(20, random_state=0)
    pipeline = make_pipeline(*steps, covary.LinearDiscriminantAnalysis())
    search = GridSearchCV(pipeline.set_output(transform="pandas"), {"pca__n_components": [1, 8]})
    assert search.fit(X, y).best_params_ == {"pca__n_components": 8}
    assert search.best_score_ > 0.9
    assert search.best_estimator_[1].feature_names_in_[0] == "pca0"


def test_metadata_routing():
    X, y = blobs()
    model = covary.LinearDiscriminantAnalysis().set_fit_request(sample_weight=True)
    with sklearn.config_context(enable_metadata_routing=True):
        model = clone(model.set_score_request(sample_weight=False))
        found = cross_val_score(model, X, y, params={"sample_weight": 1.0 * (y > 0)})
    assert np.mean(found) == pytest.approx(2 / 3)


@each_scorer
def test_not_fitted_is_sklearns_error_too(make):
    with pytest.raises(exceptions.NotFittedError, match="not fitted yet"):
        main_scorer(make())(blobs()[0])
