"""Principal components of the breast cancer measurements. Saves pca.png."""

import matplotlib.pyplot as plt

from covary import PCA, datasets, plot

cancer = datasets.load_breast_cancer(as_frame=True)
model = PCA(0.95, scale=True).fit(cancer.data)
print(model.summary())

figure, (left, right) = plt.subplots(
    1, 2, figsize=(11, 4.8), width_ratios=[2, 3], layout="constrained"
)
plot.scree(model, ax=left)
plot.biplot(model, cancer.data, cancer.target_names[cancer.target], ax=right)
figure.savefig("pca.png", dpi=85)
