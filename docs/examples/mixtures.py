"""Model-based clustering against k-means, on the Landsat pixels. Saves mixtures.png."""

import matplotlib.pyplot as plt

from covary import PCA, KMeans, ModelBasedClustering, adjusted_rand_score, datasets, plot

pixels, soils = datasets.load_landsat(subset="train", return_X_y=True)
scores = PCA(4).fit_transform(pixels)
search = ModelBasedClustering().fit(scores)
mixture = ModelBasedClustering(6).fit(scores)  # As many groups as there are kinds of soil.
kmeans = KMeans(6, n_init=10, random_state=0).fit(scores)
print(search.summary())

figure, axes = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
for ax, name, model in zip(axes[0], ["k-means", "Mixture"], [kmeans, mixture], strict=True):
    agreement = adjusted_rand_score(soils, model.labels_)
    plot.clusters(model, scores, ax=ax).set_title(f"{name}: Rand index {agreement:.2f} with soils")
plot.bic(search, ax=axes[1, 0])
plot.uncertainty(mixture, scores, ax=axes[1, 1])
figure.savefig("mixtures.png", dpi=85)
