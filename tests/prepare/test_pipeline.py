import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import pipeline, preprocessing
from sklearn.model_selection import GridSearchCV, cross_val_score

import covary
from covary import PCA, SVC, KMeans, StandardScaler, TableEncoder, make_pipeline
from helpers import any_factors, assert_same_scores, blobs, each_scorer, mixed_table, scores


@any_factors
@each_scorer
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_any_last_step_scores_as_it_does_alone_and_after_saving(make, dtype, tmp_path):
    X, y = blobs(2500, 9, spread=1)
    X = X.astype(dtype)
    model = make_pipeline(StandardScaler(), PCA(5), make()).fit(X[:150], y[:150])
    found, alone = scores(model, X), scores(model[2], model[1].transform(model[0].transform(X)))
    assert found
    assert_same_scores(found, {name: alone[name].astype(found[name].dtype) for name in found})
    model.save(tmp_path / "model")
    for other in covary.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert list(other.named_steps) == list(model.named_steps)
        assert_same_scores(
            scores(other, X[7:8]), {name: cells[7:8] for name, cells in found.items()}
        )


def test_a_mixed_table_in_a_grid_search(tmp_path):
    X, y = mixed_table()
    model = make_pipeline(TableEncoder(), StandardScaler(), SVC(probability=True, random_state=0))
    grid = {
        "svc__C": [1e-4, 10],
        "standardscaler": ["passthrough", StandardScaler()],
        "svc__gamma": [0.1],
    }
    search = GridSearchCV(model, grid, scoring="neg_log_loss", error_score="raise").fit(X, y)
    assert search.best_params_["standardscaler"] != "passthrough"
    assert cross_val_score(model, X, y).min() > 0.9
    search.best_estimator_.save(tmp_path / "model")
    loaded = covary.load(tmp_path / "model")
    assert_array_equal(loaded.predict(X), search.predict(X), strict=True)
    assert "city=Bath" in str(loaded.summary())
    with pytest.raises(ValueError, match="same order"):
        loaded.predict(X[X.columns[::-1]])


def test_a_fitted_pipeline_of_scikit_learns_converts():
    X, y = blobs()
    theirs = pipeline.Pipeline(
        [("scale", StandardScaler()), ("skip", "passthrough"), ("svm", SVC())]
    )
    ours = make_pipeline(theirs.fit(X, y))
    assert list(ours.named_steps) == ["scale", "skip", "svm"]
    assert_array_equal(ours.decision_function(X), theirs.decision_function(X))
    assert not hasattr(ours, "predict_proba")
    with pytest.raises(TypeError, match="must be covary's"):
        make_pipeline(preprocessing.StandardScaler(), SVC())


def test_a_failed_fit_changes_no_step_and_a_refitted_step_counts():
    X, y = blobs()
    model = make_pipeline(StandardScaler(), KMeans(3, random_state=0)).fit(X)
    before = model.transform(X)
    with pytest.raises(ValueError, match="n_clusters"):
        model.fit(X[:2] + 50)
    assert_array_equal(model.transform(X), before)
    model[0].fit(X + 50)
    assert_array_equal(model.transform(X), model[1].transform(model[0].transform(X)))
    with pytest.raises(TypeError, match="takes no sample_weight"):
        make_pipeline(StandardScaler(), covary.MDS()).fit(X, sample_weight=y)
    with pytest.raises(covary.NotFittedError):
        make_pipeline(StandardScaler(), SVC()).predict(X)


def test_a_bad_cell_is_named_in_any_block():
    X, y = mixed_table(5000)
    X = X[["income", "age"]]
    model = make_pipeline(StandardScaler(), SVC()).fit(X.fillna(0), y)
    with pytest.raises(ValueError, match="NaN at row 4321, column 'age'"):
        model.predict(X.fillna(0).assign(age=np.where(np.arange(5000) == 4321, np.nan, 1)))


def test_scoring_makes_no_array_between_the_steps():
    X, y = blobs(50_000, 20)
    model = make_pipeline(StandardScaler(), PCA(), covary.LinearSVC()).fit(X[:500], y[:500])
    tracemalloc.start()
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 5


def test_frames_come_out_with_their_names_and_index():
    X = mixed_table()[0][100:]
    model = make_pipeline(TableEncoder(), StandardScaler()).set_output(transform="pandas")
    for result in model.fit_transform(X), model.transform(X):
        assert result.index.equals(X.index)
        assert result.columns.tolist() == model.get_feature_names_out().tolist()
