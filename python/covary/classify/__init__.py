"""Classification."""

from covary.classify._costs import cost_scorer, mean_cost
from covary.classify._lda import LinearDiscriminantAnalysis
from covary.classify._linear_svc import LinearSVC
from covary.classify._network import MLPClassifier
from covary.classify._qda import QuadraticDiscriminantAnalysis
from covary.classify._svc import SVC
from covary.classify._tree import DecisionTreeClassifier

__all__ = [
    "SVC",
    "DecisionTreeClassifier",
    "LinearDiscriminantAnalysis",
    "LinearSVC",
    "MLPClassifier",
    "QuadraticDiscriminantAnalysis",
    "cost_scorer",
    "mean_cost",
]
