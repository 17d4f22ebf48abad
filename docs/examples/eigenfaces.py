"""Eigenfaces of 100 faces from Labeled Faces in the Wild. Saves eigenfaces.png.

The faces ship inside scikit-image: pip install scikit-image
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage.data import lfw_subset

from covary import PCA, plot

faces = lfw_subset()[:100]
pixels, shape = faces.reshape(len(faces), -1), faces.shape[1:]

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.6), layout="constrained")
plot.component_images(PCA(12).fit(pixels), shape, ax=left).set_title("Eigenfaces")

counts = [5, 20, 60]
models = [PCA(count).fit(pixels) for count in counts]
versions = [model.inverse_transform(model.transform(pixels[:5])) for model in models] + [pixels[:5]]
right.imshow(np.vstack([np.hstack(rows.reshape(-1, *shape)) for rows in versions]), cmap="gray")
right.set_yticks(
    shape[0] * (np.arange(4) + 0.5), [f"{n} components" for n in counts] + ["original"]
)
right.set(xticks=[], title="Five faces, rebuilt")
figure.savefig("eigenfaces.png", dpi=85)
