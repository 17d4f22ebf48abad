"""A cost-sensitive classifier, tuned and saved for a C++ program. Saves triage.png.

The search is scikit-learn's: pip install scikit-learn
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GridSearchCV, train_test_split

import covary

X, y = covary.datasets.load_breast_cancer(return_X_y=True, as_frame=True)
X = X.iloc[:, [0, 1, 4]].set_axis(["radius", "texture", "smoothness"], axis=1)
X["smoothness"] = np.where(X["smoothness"] > 0.1, "rough", "smooth")
y = np.where(y == 0, "malignant", "benign")
X_known, X_new, y_known, y_new = train_test_split(X, y, stratify=y, random_state=0)

costs = [[0, 1], [10, 0]]  # The classes are sorted, so a missed malignant tumour costs 10.
machine = covary.SVC(probability=True, costs=costs, random_state=0)
steps = covary.make_pipeline(covary.TableEncoder(), covary.StandardScaler(), machine)
grid = {"svc__C": [0.1, 1, 10], "svc__gamma": [0.03, 0.3]}
search = GridSearchCV(steps, grid, scoring=covary.cost_scorer(costs)).fit(X_known, y_known)
model = search.best_estimator_
print(search.best_params_, "cost of a new row:", covary.mean_cost(model, X_new, y_new, costs))
model.save("triage.covary")  # embed/triage.cpp scores this file.

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
covary.plot.decision_regions(model, X_new, y_new, columns=("radius", "texture"), ax=left)
covary.plot.confusion_matrix(model, X_new, y_new, ax=right)
figure.savefig("triage.png", dpi=90)
