"""Clusters tumours after PCA and after MDS. Saves reduce_and_cluster.png."""

import matplotlib.pyplot as plt

import covary
from covary import plot

X, diagnoses = covary.datasets.load_breast_cancer(return_X_y=True)
scores = covary.PCA(5, scale=True).fit_transform(X)
places = covary.MDS(metric="gower").fit_transform(X)
tree = covary.AgglomerativeClustering(2).fit(scores)
medoids = covary.KMedoids(2, random_state=0).fit(places)

figure, axes = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
plot.dendrogram(tree, ax=axes[0, 0])
plot.clusters(medoids, places, ax=axes[0, 1]).set(xlabel="MDS 1", ylabel="MDS 2")
titles = ["Ward's linkage after PCA", "k-medoids after MDS"]
for ax, title, model in zip(axes[0], titles, [tree, medoids], strict=True):
    agreement = covary.adjusted_rand_score(diagnoses, model.labels_)
    ax.set_title(f"{title}: Rand index {agreement:.2f} with diagnoses")
plot.gap(covary.gap_statistic(scores, random_state=0), ax=axes[1, 0])
plot.silhouettes(places, medoids.labels_, ax=axes[1, 1])
figure.savefig("reduce_and_cluster.png", dpi=85)
