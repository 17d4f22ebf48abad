import pandas as pd
from numpy.testing import assert_array_equal

import covary
from helpers import any_factors, blobs, each


@any_factors
@each(lambda model: not hasattr(model, "metric") or isinstance(model, covary.MDS))
def test_names_stay_text(make):
    X, y = blobs()
    frame = pd.DataFrame(X, columns=["<script>x</script>", *"bcde"])
    model = make()
    target = pd.DataFrame({"<b>y": y}) if type(model) is covary.CCA else [f"<b>{c}" for c in y]
    if isinstance(model, covary.MDS):
        frame = pd.DataFrame(covary.pairwise_distances(X[:5]), columns=frame.columns)
        model.set_params(metric="precomputed")
    summary = model.fit(frame, target).summary()
    if not isinstance(model, covary.SVC | covary.MLPClassifier):  # These name no column.
        assert "<script>x</script>" in str(summary)
        assert "&lt;script&gt;" in summary._repr_html_()
    assert "<script" not in summary._repr_html_()
    assert "<b>" not in summary._repr_html_()


def test_pca_table_is_prcomps(landsat):
    lines = str(covary.PCA(3).fit(landsat[0]).summary()).splitlines()
    assert "Cumulative proportion 0.47953 0.86076 0.89514" in [" ".join(s.split()) for s in lines]


def test_long_tables_are_cut_only_in_print():
    model = covary.PCA().fit(blobs(90, 60)[0])
    assert "Rotation (first 40 of 60 rows, first 12 of 60 columns)" in str(model.summary())
    assert_array_equal(model.summary()["Rotation"].values, model.components_.T)


def test_a_table_becomes_a_frame():
    model = covary.PCA(2).fit(pd.DataFrame(blobs()[0], columns=[*"abcde"]))
    assert model.summary()["Rotation"].to_frame().loc["c", "PC2"] == model.components_[1, 2]


def test_medoids_show_their_categories():
    frame = pd.DataFrame({"size": [1, 2, 9], "coat": ["<b>long", "<b>long", None]})
    summary = covary.KMedoids(2, metric="gower", random_state=0).fit(frame).summary()
    assert str(summary).splitlines()[-1].split() == ["coat", "<b>long", "nan"]
    assert "<b>" not in summary._repr_html_()
