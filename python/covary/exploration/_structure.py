"""The sections on dimensions, clusters, outliers and views."""

from typing import Any

import numpy as np

from covary._base.inputs import Cells
from covary._base.summary import Table, numbered
from covary._base.types import Array, Doubles
from covary._native import core
from covary.cluster import ModelBasedClustering
from covary.exploration._report import Section
from covary.exploration._study import Study, counted, listed
from covary.reduce import MDS, PCA, parallel_analysis
from covary.tour import ProjectionPursuit, planned_tour

_INDICES = ("holes", "hermite", "central_mass")
_LEAST_NOISY = 1e-4  # For each of three searches, whose tail is only estimated.
_MOST_COMPONENTS = 50
_MOST_MAPPED = 1500
_TOO_FEW = "Not looked for, since too few columns are measurements."


def find_dimensions(study: Study) -> Section:
    # The indicators of one column are correlated with each other, which says nothing.
    is_single = np.bincount(study.encoder.sources_)[study.encoder.sources_] == 1
    is_kept = is_single | (is_single.sum() < 2)
    count, scaled = min(_MOST_COMPONENTS, *study.scaled.shape), study.scaled
    kept = scaled if is_kept.all() else scaled * is_kept
    pca = PCA(count).set_output(transform="default").fit(Cells(kept, study.names))
    study.keep("pca", pca)
    if len(study.names) < 2:
        return Section("Dimensions", "There is one column.")
    rows = study.draw(np.arange(len(study.scaled)), 4_000_000 // len(study.names))
    noise = parallel_analysis(scaled[rows][:, is_kept], quantile=0.99, random_state=study.seed)
    found = study.report.n_dimensions = noise.n_components
    shown, shares = min(found, 6), pca.explained_variance_ratio_
    finding = "No component stands above noise: the columns are about uncorrelated."
    if found:
        above, share = counted(found, "principal component"), shares[:found].sum()
        finding = f"{above} above noise, with {share:.0%} of the variance."
    notes = [
        f"PC{i + 1} ({shares[i]:.0%}) goes with {_leading(study.names, pca.loadings_[:, i])}."
        for i in range(shown)
    ]
    notes += ["Columns of several categories are left out here."] * (not is_kept.all())
    order = np.argsort(-abs(pca.loadings_[:, : max(shown, 1)]).max(axis=1))[:15]
    names = [study.names[i] for i in order]
    table = Table("Largest loadings", names, numbered("PC", shown), pca.loadings_[order, :shown], 2)
    panels: list[Any] = [
        lambda plot, ax: plot.scree(noise, ax=ax),
        lambda plot, ax: plot.scores(
            pca, study.scaled[study.sample], study.colors(study.sample), ax=ax
        ),
    ]
    return Section(
        "Dimensions", finding, notes + study.sampling_note(rows), [table] * bool(found), panels
    )


def _leading(names: list[str], values: Array) -> str:
    return ", ".join(f"{names[i]} ({values[i]:+.2f})" for i in np.argsort(-abs(values))[:4])


def _subspace(study: Study, most: int) -> Doubles:
    """Columns x axes: the measured columns, or if they are too many their leading components."""
    pca = PCA().fit(study.cloud)
    count = min(most, int(np.sum(pca.explained_variance_ > 1e-6)))
    axes = np.zeros((len(study.names), count))
    axes[study.measures] = (
        np.eye(count) if count == len(study.measures) else pca.components_[:count].T
    )
    return axes


def find_views(study: Study) -> tuple[Section, list[Doubles]]:
    """Also returns the views that are more than noise, as columns x 2."""
    most, rows = (
        min(20, max(3, len(study.cloud) // 25)),
        slice(None, None, len(study.cloud) // 2500 + 1),
    )
    axes = _subspace(study, most) if len(study.measures) >= 2 else np.zeros((0, 0))
    if axes.shape[1] < 2:
        return Section("Projections", _TOO_FEW), []
    is_whole = axes.shape[1] == len(study.measures)
    names = [study.names[i] for i in study.measures] if is_whole else numbered("PC", axes.shape[1])
    cloud = Cells(study.cloud[rows] @ axes[study.measures], names)
    models = {
        name: ProjectionPursuit(name, random_state=study.seed)
        .set_output(transform="default")
        .fit(cloud)
        for name in _INDICES
    }
    study.report.models |= {f"pursuit by {name}": model for name, model in models.items()}
    found = [name for name, model in models.items() if model.p_values_[0] < _LEAST_NOISY]
    study.report.interesting_views = found
    cells = [
        [model.index_value_, model.reference_.max(), model.p_values_[0]]
        for model in models.values()
    ]
    table = Table("Best views", _INDICES, ["Index", "Best in noise", "p-value"], cells)
    notes = study.sampling_note(study.cloud_rows[rows])
    notes += [f"The search is among {axes.shape[1]} principal components."] * (not is_whole)
    if not found:
        return Section(
            "Projections", "No view is more interesting than those of normal noise.", notes, [table]
        ), []

    def panel(name: str) -> Any:
        def draw(plot: Any, ax: Any) -> None:
            plot.view(models[name], cloud, study.colors(study.cloud_rows[rows]), ax=ax).set_title(
                name
            )
            if name != found[-1] and ax.get_legend():
                ax.get_legend().remove()

        return draw

    finding = f"Views that are more than noise were found by {listed(found)}."
    views = [axes @ models[name].components_.T for name in found]
    return Section("Projections", finding, notes, [table], [*map(panel, found)]), views


def find_clusters(study: Study, views: list[Doubles]) -> Section:
    """Among the leading components, and failing that in each interesting view."""
    if len(study.measures) == 0:
        return Section("Clusters", _TOO_FEW)
    most = min(
        max(2, len(study.cloud) // 30),
        8 if len(study.measures) <= 8 else min(8, max(3, study.report.n_dimensions)),
    )
    for axes in [_subspace(study, most), *views]:
        points = study.cloud @ axes[study.measures]
        search = ModelBasedClustering(range(1, 13), random_state=study.seed).fit(points)
        hills = search._fitted().hills(points)
        masses = np.bincount(hills, search.weights_) * len(points)
        kept = [hill for hill in np.argsort(-masses) if masses[hill] >= max(10, 0.01 * len(points))]
        if len(kept) > 1:
            break
    study.report.models["mixture"] = search
    notes = [
        f"The best mixture has {counted(search.n_components_, 'normal component')} in "
        f"{counted(axes.shape[1], 'dimension')}. Components are one cluster unless the density "
        "between them falls by half.",
        *study.sampling_note(study.cloud_rows),
    ]
    if len(kept) < 2:
        return Section("Clusters", "No clusters: the rows form one cloud.", notes)
    members = hills[:, None] == kept
    labels = study.report.cluster_labels = (
        search.predict_proba(study.scaled @ axes) @ members
    ).argmax(axis=1)
    study.report.n_clusters = len(kept)
    sizes = np.bincount(labels, minlength=len(kept))
    sums = np.array([np.bincount(labels, column, len(kept)) for column in study.scaled.T])
    means = sums / np.maximum(sizes, 1)
    shares = means**2 @ sizes / len(labels)
    order = np.argsort(-shares)[:10]
    titles = numbered("cluster ", len(kept), first=0)
    names = [study.names[i] for i in order]
    own_units = study.scaler.inverse_transform(means.T).T
    cells = np.column_stack([shares, own_units])[order]
    table = Table(
        "Means of the columns that tell them apart", names, ["Share of variance", *titles], cells
    )
    counts = listed(f"{size:,}" for size in sizes)
    finding = f"{len(kept)} clusters, of {counts} rows, told apart most by {listed(names[:3])}."
    panels: list[Any] = [
        lambda plot, ax: plot.bic(search, ax=ax),
        lambda plot, ax: plot.scores(
            study.report.models["pca"][-1], study.scaled[study.sample], labels[study.sample], ax=ax
        ),
    ]
    return Section("Clusters", finding, notes, [table], panels[: min(2, len(study.names))])


def find_outliers(study: Study) -> Section:
    if len(study.measures) == 0:
        return Section("Outliers", _TOO_FEW)
    rows, clusters = study.scaled[:, study.measures], study.report.cluster_labels
    labels = np.zeros(len(rows), np.int32) if clusters is None else clusters.astype(np.int32)
    far, centers = core.find_outliers(rows, labels, int(labels.max()) + 1, study.seed)
    study.report.outliers = far
    if len(far) == 0:
        return Section("Outliers", "No row lies far from the others.")
    names = [study.names[i] for i in study.measures]
    notes = [
        f"Row {row}, in standard deviations: {_leading(names, rows[row] - centers[labels[row]])}."
        for row in far[:5]
    ]
    finding = (
        f"{counted(len(far), 'row')} far from the others, by Mahalanobis distance: {listed(far)}."
    )
    return Section("Outliers", finding, notes)


def draw_map(study: Study) -> Section:
    rows = study.draw(study.sample, _MOST_MAPPED)
    model = MDS(min(2, len(study.names)), random_state=study.seed).fit(study.scaled[rows])
    study.keep("map", model)
    stress = model.kruskal_stress_
    quality = "well" if stress < 0.1 else "roughly" if stress < 0.2 else "poorly"
    finding = f"A flat map keeps the distances {quality} (stress {stress:.2f})."
    panels: list[Any] = [lambda plot, ax: plot.embedding(model, study.colors(rows), ax=ax)]
    return Section("Map", finding, study.sampling_note(rows), panels=panels)


def plan_tour(study: Study, views: list[Doubles]) -> None:
    """From the leading principal components, through the interesting views, and back."""
    pca = study.report.models["pca"][-1]
    axes = pca.components_[: min(4, int(np.sum(pca.explained_variance_ > 1e-6)))].T
    if axes.shape[1] < 2:
        return
    planes = (
        np.array([axes[:, :2], *views, axes[:, -2:], axes[:, :2]])
        / np.asarray(study.scaler.scale_)[:, None]
    )
    rows = Cells(study.encoded[study.sample], study.names)
    is_tall = len(study.sample) > 10 * len(study.names)
    tour = planned_tour(
        rows, planes, study.colors(study.sample), scale="sphere" if is_tall else "standard"
    )
    tour.row_numbers, study.report.tour = study.sample, tour
