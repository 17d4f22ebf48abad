"""Ordinary scikit-learn programs, run with its classes and with ours. `m` stands for the import."""

import io
from types import SimpleNamespace

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn import calibration, compose, ensemble, feature_selection, inspection, metrics
from sklearn import model_selection as selection
from sklearn.datasets import load_iris, make_s_curve
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.utils import all_estimators

import covary

pytestmark = pytest.mark.filterwarnings("ignore")
THEIRS = SimpleNamespace(**dict(all_estimators()))
FRAME, Y = load_iris(return_X_y=True, as_frame=True)
FRAME += np.random.default_rng(0).normal(0, 0.01, FRAME.shape)  # Ties may be broken either way.
X, SHEET = FRAME.to_numpy(), make_s_curve(300, random_state=0)[0]
START = X[::50]


def together(labels):
    return labels[:, None] == labels


def reloaded(model):
    joblib.dump(model, file := io.BytesIO())
    return joblib.load(io.BytesIO(file.getvalue()))


def boosting(m):
    stump = m.DecisionTreeClassifier(max_depth=1)
    return (
        ensemble.AdaBoostClassifier(stump, n_estimators=5, random_state=0)
        .fit(X, Y)
        .estimator_weights_
    )


def bagging(m):
    return ensemble.BaggingClassifier(m.SVC(), random_state=0).fit(X, Y).score(X, Y)


def stacking(m):
    members = [("a", m.QuadraticDiscriminantAnalysis()), ("b", m.LinearSVC(random_state=0))]
    return (
        ensemble.StackingClassifier(members, m.LinearDiscriminantAnalysis()).fit(X, Y).score(X, Y)
    )


def calibrating(m):
    return (
        calibration.CalibratedClassifierCV(m.LinearSVC(random_state=0)).fit(X, Y).predict_proba(X)
    )


def one_against_the_rest(m):
    return OneVsRestClassifier(m.SVC()).fit(FRAME, Y).decision_function(FRAME)


def eliminating_columns(m):
    return feature_selection.RFE(m.SVC(kernel="linear"), n_features_to_select=2).fit(X, Y).ranking_


def hard_margin(m):
    return m.SVC(kernel="linear", C=float("inf")).fit(X, Y == 0).coef_


def given_kernel(m):
    return selection.cross_val_score(m.SVC(kernel="precomputed"), X @ X.T, Y)


def search_in_processes(m):
    grid = {"svc__C": np.logspace(-1, 1, 3), "pca__n_components": np.arange(1, 3)}
    steps = make_pipeline(m.StandardScaler(), m.PCA(), m.SVC())
    return (
        selection.GridSearchCV(steps, grid, n_jobs=2).fit(FRAME, Y).cv_results_["mean_test_score"]
    )


def roc_curve(m):
    model = m.LinearDiscriminantAnalysis().fit(X, Y == 1)
    return metrics.get_scorer("roc_auc")(model, X, Y == 1)


def partial_dependence(m):
    tree = m.DecisionTreeClassifier(max_depth=2, random_state=0).fit(FRAME.iloc[:, :2], Y == 2)
    return inspection.partial_dependence(tree, FRAME.iloc[:, :2], [0], grid_resolution=5)["average"]


def tree_paths(m):
    tree = m.DecisionTreeClassifier(max_depth=2, random_state=0).fit(X[:, :2], Y)
    return tree.decision_path(X[:, :2]).toarray()


def columns_apart(m):
    parts = (m.StandardScaler(), [*FRAME][:2]), (m.PCA(1), [*FRAME][2:])
    both = compose.make_column_transformer(*parts).set_output(transform="pandas")
    return both.fit_transform(FRAME)[["standardscaler__sepal width (cm)", "pca__pca0"]]


def side_by_side(m):
    return make_union(m.PCA(1), m.KMeans(3, init=START)).fit_transform(X)


def there_and_back(m):
    model = reloaded(make_pipeline(m.StandardScaler(), m.PCA(2)).fit(FRAME))
    return model.inverse_transform(model.transform(FRAME))


def held_out_likelihood(m):
    return selection.cross_val_score(m.PCA(2), X)


def implied_covariance(m):
    return m.FactorAnalysis(1, tol=1e-6).fit(X).get_covariance()


def choosing_by_bic(m):
    grid, model = {"n_components": range(1, 4)}, m.GaussianMixture(random_state=0)
    folds = selection.KFold(2, shuffle=True, random_state=0)
    search = selection.GridSearchCV(model, grid, scoring=lambda own, X: -own.bic(X), cv=folds)
    return search.fit(X).best_params_["n_components"]


def whole_tree(m):
    return m.AgglomerativeClustering(None, distance_threshold=0).fit(X).distances_


def clusters_from_distances(m):
    model = m.AgglomerativeClustering(3, metric="precomputed", linkage="average")
    return together(model.fit_predict(cdist(X, X)))


def canonical_correlation(m):
    first, second = m.CCA(1).fit_transform(X[:, :2], X[:, 2:])
    return np.corrcoef(first[:, 0], second[:, 0])


def classical_map(m):
    return abs(m.ClassicalMDS(metric="manhattan").fit_transform(X))


def stress_from_a_start(m):
    return np.log(
        m.MDS(n_init=1, eps=1e-10, max_iter=2000).fit(X, init=m.PCA(2).fit_transform(X)).stress_
    )


def unrolling(m):
    return abs(m.Isomap(n_neighbors=10).fit(SHEET).transform(SHEET[:9] + 0.01))


def local_embedding(m):
    return abs(m.LocallyLinearEmbedding(n_neighbors=10, method="modified").fit_transform(SHEET))


def network_in_chunks(m):
    model, rows = m.MLPClassifier(random_state=0), m.StandardScaler().fit_transform(X)
    for _ in range(300):
        model.partial_fit(rows, Y == 0, classes=[False, True])
    return [model.score(rows, Y == 0), *(weights.size for weights in model.coefs_)]


PROGRAMS = [
    program
    for program in [*vars().values()]
    if getattr(program, "__module__", "") == __name__ and program.__code__.co_varnames[0] == "m"
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_only_the_import_changes(program):
    ours, theirs = (np.asarray(program(names), float) for names in (covary, THEIRS))
    assert_allclose(ours, theirs, rtol=0, atol=5e-3, strict=True)
