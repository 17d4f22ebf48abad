"""A ring hidden among eight columns of noise. Saves pursuit.png."""

import matplotlib.pyplot as plt
import numpy as np

from covary import PCA, ProjectionPursuit, plot

rng = np.random.default_rng(0)
X, angles = rng.normal(size=(1000, 10)), rng.uniform(0, 2 * np.pi, 1000)
X[:, :2] = np.sqrt(2) * np.c_[np.cos(angles), np.sin(angles)] + 0.1 * X[:, :2]
X = X @ np.linalg.qr(rng.normal(size=(10, 10)))[0]

first = ProjectionPursuit(random_state=0).fit(X)
rest = first.remove_structure(X)
second = ProjectionPursuit(random_state=0).fit(rest)
print(first.summary())

figure, axes = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
plot.scores(PCA(2).fit(X), X, ax=axes[0]).set_title("Principal components")
plot.view(first, X, ax=axes[1]).set_title(f"Holes: p = {first.p_values_[0]:.1g}")
plot.view(second, rest, ax=axes[2]).set_title(
    f"Once that is removed: p = {second.p_values_[0]:.1g}"
)
figure.savefig("pursuit.png", dpi=85)
