import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import leaves_list
from sklearn.metrics import confusion_matrix
from sklearn.tree import DecisionTreeClassifier

import covary
from covary import PCA, KMeans, LinearDiscriminantAnalysis, plot
from covary._base.colors import COLORS
from helpers import any_factors, blobs, mixed_table

NAMES = [r"$\broken{$", "b", "c", "d"]
CLASSES = np.array([r"$\bad$", "_hidden", "plain"])


@pytest.fixture(autouse=True)
def draw_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()  # Raises if a name was read as mathematics.
    plt.close("all")


@pytest.fixture
def data():
    X, y = blobs(120, 4, spread=1)
    return pd.DataFrame(X, columns=NAMES), CLASSES[y]


def legend_texts(ax):
    return [text.get_text().replace(r"\$", "$") for text in ax.get_legend().get_texts()]


def test_scree(data):
    model, (_, ax) = PCA().fit(data[0]), plt.subplots()
    assert plot.scree(model, ax=ax) is ax
    assert_allclose([bar.get_height() for bar in ax.patches], model.explained_variance_ratio_)


def test_scores(data):
    model = PCA().fit(data[0])
    ax = plot.scores(model, *data, components=(2, 0))
    assert legend_texts(ax) == CLASSES.tolist()
    assert ax.get_xlabel().startswith("PC3")
    assert_allclose(
        ax.lines[2].get_xydata(), model.transform(data[0])[data[1] == "plain"][:, [2, 0]]
    )
    with pytest.raises(ValueError, match="but the model has 1"):
        plot.scores(PCA(1).fit(data[0]), data[0])


def test_biplot_arrows_are_the_loadings(data):
    model = PCA(scale=True).fit(data[0])
    tips = {text.get_text(): text.xy for text in plot.biplot(model, data[0]).texts}
    ratios = np.array([tips[name] for name in NAMES[1:]]) / model.loadings_[1:, :2]
    assert_allclose(ratios, ratios[0, 0])


def test_component_images(data):
    model = PCA(3).fit(data[0])
    images = plot.component_images(model, (2, 2)).images
    assert_array_equal([image.get_array().ravel() for image in images], model.components_)
    with pytest.raises(ValueError, match="do not have 4 pixels"):
        plot.component_images(model, (3, 3))


@pytest.mark.parametrize("cols", [1, 2, 4])
def test_clusters(data, cols):
    X = data[0].iloc[:, :cols]
    model = KMeans(3, tol=0, random_state=0).fit(X)
    *groups, centers = (line.get_xydata() for line in plot.clusters(model, X).lines)
    assert_allclose([points.mean(axis=0) for points in groups], centers, atol=1e-12)


def test_elbow(data):
    line = plot.elbow(KMeans(random_state=0), data[0], [1, 3]).lines[0]
    model = KMeans(3, random_state=0).fit(data[0])
    assert_allclose(line.get_ydata(), [model.total_ss_, model.inertia_])


@pytest.mark.parametrize(
    "model", [LinearDiscriminantAnalysis(), DecisionTreeClassifier(max_depth=2)]
)
def test_confusion_matrix_and_misclassified_rows(data, model):
    expected = confusion_matrix(data[1], model.fit(*data).predict(data[0]))
    counts = [int(text.get_text()) for text in plot.confusion_matrix(model, *data).texts]
    assert_array_equal(counts, expected.ravel())
    marked = plot.classes(model, *data).lines[-1]
    assert len(marked.get_xdata()) == expected.sum() - expected.trace() > 0


@pytest.mark.parametrize(
    ("model", "cols", "groups"),
    [
        (LinearDiscriminantAnalysis(), 4, 3),
        (LinearDiscriminantAnalysis(costs=[[0, 5], [1, 0]]), 4, 2),
        (LinearDiscriminantAnalysis(), 1, 2),
        (DecisionTreeClassifier(max_depth=2), 2, 3),
    ],
)
def test_rows_lie_in_the_region_of_their_prediction(model, cols, groups):
    X, y = blobs(200, cols, groups, spread=1, seed=3)
    frame = pd.DataFrame(X, columns=NAMES[:cols])
    ax = plot.decision_regions(model.fit(frame, y), frame)
    image, corners = ax.images[0].get_array(), np.reshape(ax.images[0].get_extent(), (2, 2))
    for line, color in zip(ax.lines, COLORS, strict=False):
        places = (line.get_xydata() - corners[:, 0]) / np.ptp(corners, axis=1) * 299
        found = image[*places.round().astype(int).T[::-1], :3]
        assert np.isclose(found, to_rgb(color)).all(axis=1).mean() > 0.95


@pytest.mark.parametrize("judge", [LinearDiscriminantAnalysis.score, plot.confusion_matrix])
def test_labels_that_cannot_be_compared_are_refused(data, judge):
    X, y = data
    model = LinearDiscriminantAnalysis().fit(X, y)
    with pytest.raises(ValueError, match="inconsistent numbers of samples: 120 and 119"):
        judge(model, X, y[1:])
    with pytest.raises(ValueError, match="labels such as 0, but the classes are"):
        judge(model, X, np.zeros(120, int))


def test_regions_on_named_columns(data):
    model = LinearDiscriminantAnalysis().fit(*data)
    ax = plot.decision_regions(model, *data, columns=("d", 1))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("d", "b")
    with pytest.raises(ValueError, match="no column 'z'"):
        plot.decision_regions(model, *data, columns=("z", 1))


def test_scree_with_parallel_analysis(data):
    found = covary.parallel_analysis(data[0])
    for ax in plot.scree(found), plot.scree(PCA(scale=True).fit(data[0]), parallel=found):
        assert_allclose([bar.get_height() for bar in ax.patches], found.eigenvalues / 4)
        assert_allclose(ax.lines[1].get_ydata(), found.thresholds / 4)
    with pytest.raises(ValueError, match="another `scale`"):
        plot.scree(PCA().fit(data[0]), parallel=found)


@any_factors
def test_loadings(data):
    model = covary.FactorAnalysis(2, rotation="varimax").fit(data[0])
    ax = plot.loadings(model)
    order = [NAMES.index(label.get_text().replace(r"\$", "$")) for label in ax.get_yticklabels()]
    assert_array_equal(ax.images[0].get_array(), model.loadings_[order])
    assert np.all(np.diff(np.abs(model.loadings_[order]).argmax(axis=1)) >= 0)
    turned = covary.rotate(PCA(2).fit(data[0]).loadings_)
    ax = plot.loadings(turned, names=NAMES, sort=False)
    assert_array_equal(ax.images[0].get_array(), turned.loadings)
    assert plot.scores(model, data[0]).get_xlabel().startswith("Factor1")


def test_canonical_pairs(data):
    X, Y = data[0].iloc[:, :2], data[0].iloc[:, 2:]
    model = covary.CCA().fit(X, Y)
    points = plot.canonical_pairs(model, X, Y, pair=1).lines[0].get_xydata()
    assert np.corrcoef(points.T)[0, 1] == pytest.approx(model.correlations_[1])
    assert legend_texts(plot.canonical_pairs(model, X, Y, data[1])) == CLASSES.tolist()


def test_curve(data):
    model = covary.PrincipalCurve().fit(data[0])
    ax = plot.curve(model, data[0], columns=(NAMES[0], 2))
    assert_allclose(ax.lines[-1].get_xydata(), model.curve_[:, [0, 2]])
    feet = np.array(ax.collections[0].get_segments())[:, 1]
    assert_allclose(feet, model.inverse_transform(model.transform(data[0]))[:, [0, 2]])
    assert plot.curve(model, data[0]).get_xlabel().startswith("PC1")


def test_surface(data):
    X = data[0].iloc[:, :3]
    model = covary.PrincipalSurface().fit(X)
    ax = plot.surface(model, X)
    assert_allclose(np.transpose(ax.lines[0].get_data_3d()), X)
    assert ax.get_zlabel() == "c"
    with pytest.raises(ValueError, match="3-D axes"):
        plot.surface(model, X, ax=plt.subplots()[1])


def test_labelled_map(data):
    frame = pd.DataFrame(covary.pairwise_distances(data[0][:4]), NAMES, NAMES)
    model = covary.ClassicalMDS(metric="precomputed").fit(frame)
    ax = plot.embedding(model, CLASSES[[0, 1, 2, 2]])
    assert [text.get_text().replace(r"\$", "$") for text in ax.texts] == NAMES
    assert_array_equal([text.xy for text in ax.texts], model.embedding_)
    assert legend_texts(ax) == CLASSES.tolist()
    shades = [0.5, 1, 2, 3]
    assert_array_equal(plot.embedding(model, shades).collections[0].get_array(), shades)


@pytest.mark.parametrize("rows", [30, 300])
def test_shepard_diagram(rows):
    model = covary.MDS(metric_mds=False).fit(blobs(rows, 4)[0])
    dots, line = plot.shepard(model).lines
    assert np.all(np.diff(line.get_xydata(), axis=0) >= 0)
    gaps = dots.get_ydata() - line.get_ydata()
    stress = np.linalg.norm(gaps) / np.linalg.norm(dots.get_ydata())
    assert stress == pytest.approx(model.kruskal_stress_, rel=0.05)


def test_curves_by_dimension_and_the_graph(data):
    curve = covary.stress_curve(data[0], 3)
    assert_array_equal(plot.stress_curve(curve).lines[0].get_ydata(), curve.stress)
    model = covary.Isomap(n_neighbors=9, n_components=3).fit(data[0])
    assert_array_equal(plot.residual_variance(model).lines[0].get_ydata(), model.residual_variance_)
    links = plot.neighbor_graph(model).collections[0].get_segments()
    assert_array_equal(links, model.embedding_[:, :2][model.edges_])
    assert plot.neighbor_graph(model, data[0]).get_xlabel().startswith("PC1")


def test_ellipses_lie_two_deviations_out(data):
    X = data[0].to_numpy()[:, :2]
    model = covary.GaussianMixture(2, random_state=0).fit(X)
    offsets = plot.clusters(model, X).lines[1].get_xydata() - model.means_[1]
    assert_allclose(np.sum(offsets @ model.precisions_[1] * offsets, axis=1), 4)
    areas = plot.uncertainty(model, X).collections[0].get_sizes()
    assert np.corrcoef(areas, model.uncertainty(X))[0, 1] == pytest.approx(1)


@pytest.mark.parametrize(
    "model",
    [
        covary.KMedoids(3),
        covary.AgglomerativeClustering(3),
        covary.GaussianMixture(3, covariance_type="spherical"),
    ],
    ids=repr,
)
def test_clusters_of_any_model(model, data):
    ax = plot.clusters(model.fit(data[0]), data[0])
    sizes = {line.get_label(): len(line.get_xdata()) for line in ax.lines}
    assert [sizes[name] for name in "012"] == np.bincount(model.labels_).tolist()


def test_bic_silhouettes_and_gap(data):
    search = covary.ModelBasedClustering().fit(data[0])
    assert_array_equal(plot.bic(search).lines[3].get_ydata(), search.bic_table_[:, 3])
    assert plot.silhouettes(*data).lines[0].get_xdata()[0] == covary.silhouette_score(*data)
    found = covary.gap_statistic(data[0])
    assert_array_equal(plot.gap(found).lines[0].get_ydata(), found.gap)


def test_a_dendrogram_has_scipys_leaves_and_heights(data):
    Z, names = covary.linkage(data[0][:30], "average"), [f"$\\{i}$" for i in range(30)]
    ax = plot.dendrogram(Z, names=names, n_clusters=3)
    shown = [text.get_text().replace(r"\$", "$") for text in ax.get_xticklabels()]
    assert shown == [names[leaf] for leaf in leaves_list(Z)]
    assert_allclose([line[2, 1] for line in ax.collections[0].get_segments()[::2]], Z[:, 2])


@pytest.mark.parametrize("count", [1500, 100_000])
def test_a_deep_dendrogram_shows_its_top(count):
    Z = covary.linkage(np.arange(count)[:, None] ** 2.0)
    shown = [text.get_text() for text in plot.dendrogram(Z).get_xticklabels()]
    assert (len(shown), f"({count - 29:,})" in shown) == (30, True)
    if count < 2000:
        assert len(plot.dendrogram(Z, max_leaves=None).collections[0].get_paths()) == 2 * len(Z)


def test_a_tree_and_its_pruning(data):
    model = covary.DecisionTreeClassifier(ccp_alpha="cv", random_state=0).fit(*data)
    assert_array_equal(plot.pruning(model).lines[0].get_ydata(), model.pruning_path_.cv_errors)
    assert len(plot.tree(model, max_depth=99).texts) == model.tree_.node_count
    deep = covary.DecisionTreeClassifier().fit(np.c_[np.arange(2000)], np.arange(2000) % 2)
    assert len(plot.tree(deep).texts) == 7


@pytest.mark.parametrize("model", [covary.SVC(), covary.LinearSVC()], ids=repr)
def test_a_margin_lies_where_the_decision_is_one(model, data):
    X, y = data[0].to_numpy()[:, :2], data[1] == "plain"
    contours = plot.margin(model.fit(X, y), X, y).collections[0].allsegs
    assert_allclose(model.decision_function(np.vstack(contours[0])), -1, atol=0.01)


def test_loss_curve(data):
    model = covary.MLPClassifier(early_stopping=True, random_state=0).fit(*data)
    assert [len(line.get_ydata()) for line in plot.loss_curve(model).lines] == [model.n_iter_] * 2


def test_mixed_tables_are_drawn_as_their_models_see_them():
    X, y = mixed_table()
    medoids = covary.KMedoids(3, metric="gower", random_state=0).fit(X)
    *groups, centers = (line.get_xydata() for line in plot.clusters(medoids, X).lines)
    assert all(
        np.isclose(own, center).all(axis=1).any()
        for own, center in zip(groups, centers, strict=True)
    )
    tree = covary.AgglomerativeClustering(3, metric="gower", linkage="average").fit(X)
    assert len(plot.clusters(tree, X).lines) == 3

    steps = covary.TableEncoder(), covary.StandardScaler()
    *groups, centers = plot.clusters(covary.make_pipeline(*steps, KMeans(3, tol=0)).fit(X), X).lines
    assert_allclose([own.get_xydata().mean(axis=0) for own in groups], centers.get_xydata())
    model = covary.make_pipeline(*steps, LinearDiscriminantAnalysis()).fit(X, y)
    assert plot.decision_regions(model, X, y, columns=("income", "age")).get_xlim()[0] < -1e5
    assert legend_texts(plot.classes(model, X, y))[-1] == "misclassified (0)"
