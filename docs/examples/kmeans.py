"""k-means of the Landsat pixels. Saves kmeans.png."""

import matplotlib.pyplot as plt

from covary import KMeans, datasets, plot

pixels, _ = datasets.load_landsat(subset="train", return_X_y=True, as_frame=True)
model = KMeans(3, n_init=10, random_state=0).fit(pixels)
print(model.summary())

figure, (left, right) = plt.subplots(
    1, 2, figsize=(11, 4.2), width_ratios=[2, 3], layout="constrained"
)
plot.elbow(model, pixels, ax=left)
plot.clusters(model, pixels, ax=right)
figure.savefig("kmeans.png", dpi=85)
