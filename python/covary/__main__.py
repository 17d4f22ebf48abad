"""Analyses the two real data sets, prints what it found, and saves a figure."""

import argparse
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from covary import PCA, KMeans, LinearDiscriminantAnalysis, datasets


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m covary", description=__doc__)
    parser.add_argument("figure", nargs="?", type=Path, default=Path("covary.png"))
    path = parser.parse_args().figure

    landsat = datasets.load_landsat(subset="train")
    pixels, cover = landsat.data, landsat.target_names[landsat.target]
    print(f"Landsat training set: {len(pixels):,} rows of {pixels.shape[1]} pixel values")
    pca = PCA().fit(pixels)
    shares = ", ".join(f"{share:.8f}" for share in pca.explained_variance_ratio_.cumsum()[:3])
    print(f"  PCA: cumulative variance of the first three components {shares}")
    # About one start in fifty finds the best of three optima that differ in the seventh digit.
    kmeans = KMeans(3, n_init=500, random_state=0).fit(pixels)
    sizes = ", ".join(f"{size:.0f}" for size in sorted(kmeans.cluster_sizes_))
    print(f"  3-means, best of 500 starts: inertia {kmeans.inertia_:,.2f}; sizes {sizes}")

    cancer = datasets.load_breast_cancer()
    cells, diagnosis = cancer.data, cancer.target_names[cancer.target]
    print(f"\nBreast cancer: {len(cells)} patients, {cells.shape[1]} measurements")
    for cost in (1, 2):  # The classes are sorted: benign, then malignant.
        lda = LinearDiscriminantAnalysis(costs=[[0, 1], [cost, 0]]).fit(cells, diagnosis)
        wrong = diagnosis[lda.predict(cells) != diagnosis]
        left_out = np.sum(lda.leave_one_out(cells, diagnosis).predictions != diagnosis)
        print(
            f"  LDA, a missed malignant tumour costing {cost}: "
            f"{np.sum(wrong == 'malignant')} malignant called benign, "
            f"{np.sum(wrong == 'benign')} benign called malignant "
            f"({left_out} errors by leave-one-out)"
        )

    if find_spec("matplotlib") is None:
        print("\nNo figure was saved, because that needs matplotlib: pip install matplotlib")
        return
    from matplotlib.figure import Figure

    from covary import plot

    figure = Figure(figsize=(13, 8.5), layout="constrained")
    first, second, third, fourth = figure.subplots(2, 2).flat
    plot.scores(pca, pixels, cover, ax=first).set_title("Landsat: land cover on two components")
    plot.clusters(kmeans, pixels, ax=second).set_title("Landsat: 3-means")
    plot.scree(pca, ax=third).set_title("Landsat: variance by component")
    plot.classes(lda, cells, diagnosis, ax=fourth).set_title("Breast cancer: LDA with costs")
    try:
        figure.savefig(path, dpi=100)
    except (OSError, ValueError) as error:
        parser.exit(1, f"cannot save the figure: {error}\n")
    print(f"\nSaved the figure to {path}")


if __name__ == "__main__":
    main()
