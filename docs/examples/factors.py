"""Factor analysis of a simulated questionnaire with blank answers. Saves factors.png."""

import matplotlib.pyplot as plt
import numpy as np

from covary import FactorAnalysis, parallel_analysis, plot

rng = np.random.default_rng(0)
traits = rng.multivariate_normal(np.zeros(3), 0.7 * np.eye(3) + 0.3, size=600)
latent = np.kron(traits, [1.3, -1.0, 0.9, 0.7]) + rng.normal(size=(600, 12))
answers = np.clip(np.round(3 + latent), 1, 5)
answers[rng.random(answers.shape) < 0.05] = np.nan

found = parallel_analysis(answers, correlation="polychoric")
model = FactorAnalysis(found.n_components, correlation="polychoric", rotation="oblimin").fit(
    answers
)
print(model.summary())

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
plot.scree(found, ax=left)
plot.loadings(model, names=[f"item {number}" for number in range(1, 13)], ax=right)
figure.savefig("factors.png", dpi=90)
