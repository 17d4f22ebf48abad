"""Segments of a simulated table of customers, with mixed columns and gaps. Saves segments.png."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from covary import KMedoids, plot, silhouette_score

rng = np.random.default_rng(0)
kind = rng.integers(3, size=900)
usual = np.where(rng.random((2, 900)) < 0.9, kind, rng.integers(3, size=(2, 900)))
customers = pd.DataFrame(
    {
        "age": np.round(rng.normal(np.array([25, 42, 66])[kind], 7)),
        "spend": np.round(rng.normal(np.array([400, 1500, 800])[kind], 150)),
        "channel": np.array(["app", "web", "shop"])[usual[0]],
        "plan": pd.Categorical.from_codes(usual[1], ["free", "basic", "full"], ordered=True),
    }
).mask(rng.random((900, 4)) < 0.03)

# Gower's metric takes the columns as they are. The weights make every medoid a complete row.
is_complete = customers.notna().all(axis=1)
models = [
    KMedoids(count, metric="gower", n_init=5, random_state=0).fit(
        customers, sample_weight=is_complete
    )
    for count in range(2, 7)
]
model = max(models, key=lambda own: silhouette_score(customers, own.labels_, metric="gower"))
print(model.summary())
print(customers.groupby(model.labels_)[["age", "spend"]].median())
newcomer = pd.DataFrame({"age": [70], "spend": [None], "channel": ["shop"], "plan": ["full"]})
print("The newcomer joins segment", model.predict(newcomer)[0])

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
plot.clusters(model, customers, ax=left)
plot.silhouettes(customers, model.labels_, metric="gower", ax=right)
figure.savefig("segments.png", dpi=90)
