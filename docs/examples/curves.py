"""A principal curve through an arc, and a surface through a saddle. Saves curves.png."""

import matplotlib.pyplot as plt
import numpy as np

from covary import PrincipalCurve, PrincipalSurface, plot

rng = np.random.default_rng(0)
angles = rng.uniform(0, 1.5 * np.pi, 300)
arc = np.c_[np.cos(angles), np.sin(angles)] + 0.1 * rng.normal(size=(300, 2))
u, v = rng.uniform(-1, 1, (2, 1000))
saddle = np.c_[u, v, u**2 - v**2] + 0.05 * rng.normal(size=(1000, 3))

figure = plt.figure(figsize=(10, 4.5), layout="constrained")
plot.curve(PrincipalCurve().fit(arc), arc, ax=figure.add_subplot(121))
plot.surface(PrincipalSurface().fit(saddle), saddle, ax=figure.add_subplot(122, projection="3d"))
figure.savefig("curves.png", dpi=90)
