"""Every classifier on the Landsat pixels: its regions and its errors. Saves classifiers.png."""

import matplotlib.pyplot as plt

import covary
from covary import datasets, plot

X, y = datasets.load_landsat(subset="train", return_X_y=True)
X_test, y_test = datasets.load_landsat(subset="test", return_X_y=True)
plane = covary.PCA(2, whiten=True).fit_transform(X)
models = {
    "Linear discriminants": covary.LinearDiscriminantAnalysis(),
    "Quadratic discriminants": covary.QuadraticDiscriminantAnalysis(),
    "Pruned tree": covary.DecisionTreeClassifier(ccp_alpha="cv", random_state=0),
    "Linear SVM": covary.LinearSVC(),
    "Kernel SVM": covary.SVC(C=10),
    "Network": covary.MLPClassifier(tol=3e-3, random_state=0),
}

figure, axes = plt.subplots(2, 3, figsize=(12, 7), layout="constrained", sharex=True, sharey=True)
figure.suptitle("Regions on two principal components; test errors of 2,000 from all 36 columns")
for ax, (name, model) in zip(axes.flat, models.items(), strict=True):
    errors = (model.fit(X, y).predict(X_test) != y_test).sum()
    plot.decision_regions(model.fit(plane, y), plane[::5], y[::5], resolution=200, ax=ax)
    ax.set(title=f"{name}: {errors} errors", xlabel="PC1", ylabel="PC2")
    ax.get_legend().set_visible(ax is axes[0, 2])
figure.savefig("classifiers.png", dpi=85)
