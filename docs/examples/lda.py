"""Linear discriminants of Landsat's land cover, judged on the test set. Saves lda.png."""

import matplotlib.pyplot as plt

from covary import LinearDiscriminantAnalysis, datasets, plot

train, test = (datasets.load_landsat(subset=name, as_frame=True) for name in ("train", "test"))
model = LinearDiscriminantAnalysis().fit(train.data, train.target_names[train.target])
print(model.summary())

cover = test.target_names[test.target]
print(f"Test accuracy: {model.score(test.data, cover):.2%}")
figure, (left, right) = plt.subplots(
    1, 2, figsize=(12, 4.6), width_ratios=[4, 3], layout="constrained"
)
plot.decision_regions(model, test.data, cover, ax=left)
plot.confusion_matrix(model, test.data, cover, ax=right)
figure.savefig("lda.png", dpi=85)
