"""Fits and scores more than 2^31 cells, and checks the results. Needs 22 GB of memory.

The rows are copies of one block, so each fit must agree with the fit to that block alone.
"""

import sys
import time
import warnings

import numpy as np

import covary
from bench import data

BLOCK = data.make("overlap 50000x50 f32", 3)
COPIES = 2**31 // BLOCK.X.size + 20
START = np.array([BLOCK.X[BLOCK.y == k].mean(axis=0) for k in range(3)])
#: A model, the method to compare, and the mean difference that is allowed.
CASES = [
    (covary.StandardScaler(), "transform", 1e-4),
    (covary.PCA(2), "transform", 1e-4),
    (covary.ProbabilisticPCA(2), "score_samples", 1e-4),
    (covary.FactorAnalysis(2), "score_samples", 1e-4),
    (covary.KMeans(3, init=START, tol=0), "predict", 0),
    (covary.GaussianMixture(3, covariance_type="diag", means_init=START), "score_samples", 1e-2),
    (covary.LinearDiscriminantAnalysis(), "predict", 1e-3),
    (covary.QuadraticDiscriminantAnalysis(), "predict", 1e-3),
    (covary.DecisionTreeClassifier(max_depth=2), "predict", 0),
    (covary.LinearSVC(), "predict", 1e-3),
    (covary.MLPClassifier((8,), max_iter=1, batch_size=4096, random_state=0), "predict", None),
    (covary.PrincipalCurve(max_iter=2), "transform", None),
    (covary.ProjectionPursuit("lda"), "transform", None),
]


def main(order: str = "C") -> None:
    warnings.simplefilter("ignore")
    size, y = len(BLOCK.X), np.tile(BLOCK.y.astype(np.int8), COPIES)
    X = np.empty((len(y), BLOCK.X.shape[1]), np.float32, order=order)
    for first in range(0, len(X), size):
        X[first : first + size] = BLOCK.X
    for model, method, allowed in CASES:
        start = time.perf_counter()
        score = getattr(model.fit(X, y), method)
        last = score(X)[-size:].copy()
        seconds = time.perf_counter() - start
        np.testing.assert_array_equal(last, score(BLOCK.X))
        if allowed is not None:  # The others sample the rows, or take them in batches.
            alone = getattr(model.fit(BLOCK.X, BLOCK.y), method)(BLOCK.X)
            assert np.mean(abs(last - alone)) <= allowed, np.mean(abs(last - alone))
        print(f"{type(model).__name__}: {X.size:,} cells in {seconds:.1f} s", flush=True)


main(*sys.argv[1:])
