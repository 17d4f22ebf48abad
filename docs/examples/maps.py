"""PCA, MDS, Isomap and LLE on one rolled sheet. Saves maps.png."""

import matplotlib.pyplot as plt
import numpy as np

from covary import MDS, PCA, Isomap, LocallyLinearEmbedding, plot, stress_curve

rng = np.random.default_rng(0)
turn, height = rng.uniform([[1.5 * np.pi], [0]], [[4.5 * np.pi], [15]], (2, 1500))
sheet = np.c_[turn * np.cos(turn), height, turn * np.sin(turn)]
models = {
    "MDS": MDS(),
    "Isomap": Isomap(n_neighbors=10),
    "Modified LLE": LocallyLinearEmbedding(n_neighbors=10, method="modified"),
}

figure, (top, bottom) = plt.subplots(2, 4, figsize=(13, 6.5), layout="constrained")
top[0].scatter(*PCA(2).fit_transform(sheet).T, s=12, c=turn, linewidths=0)
top[0].set(title="PCA", xlabel="PC1", ylabel="PC2")
for (title, model), ax in zip(models.items(), top[1:], strict=True):
    plot.embedding(model.fit(sheet), turn, ax=ax).set_title(title)
plot.shepard(models["MDS"], ax=bottom[0])
plot.stress_curve(stress_curve(sheet[:400], 4), ax=bottom[1])
plot.neighbor_graph(Isomap(n_neighbors=8).fit(sheet[:700]), ax=bottom[2])
plot.residual_variance(Isomap(n_neighbors=10, n_components=5).fit(sheet), ax=bottom[3])
figure.savefig("maps.png", dpi=80)
