"""A tree, its pruning, a margin and a loss curve, on tumours. Saves inside_classifiers.png."""

import matplotlib.pyplot as plt
import numpy as np

import covary
from covary import plot

X, codes = covary.datasets.load_breast_cancer(return_X_y=True, as_frame=True)
y = np.array(["malignant", "benign"])[codes]
tree = covary.DecisionTreeClassifier(ccp_alpha="cv", random_state=0).fit(X, y)
print(tree.rules())
pair = X.iloc[:, [21, 22]] / X.iloc[:, [21, 22]].std()
network = covary.MLPClassifier(early_stopping=True, n_iter_no_change=40, random_state=0).fit(X, y)

figure, axes = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
plot.tree(tree, ax=axes[0, 0])
plot.pruning(tree, ax=axes[0, 1])
plot.margin(covary.SVC().fit(pair, y), pair, y, ax=axes[1, 0])
plot.loss_curve(network, ax=axes[1, 1])
figure.savefig("inside_classifiers.png", dpi=85)
