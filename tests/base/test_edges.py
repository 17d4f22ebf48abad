"""Every estimator, with its defaults, on the tables at the edge of what can be fitted.

It must give finite scores that survive saving, unless it is listed with the words of its refusal.
"""

import pickle

import numpy as np
import pytest

import covary
from helpers import KINDS, SCORERS, assert_same_scores, blobs, with_defaults

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X, Y = blobs()
CURVES = "PrincipalCurve PrincipalSurface"
LDA, QDA = "LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"
#: These never square a cell in its own units.
UNSQUARED = "AgglomerativeClustering DecisionTreeClassifier KMedoids LocallyLinearEmbedding"


def all_but(names):
    return " ".join({kind.__name__ for kind in KINDS} - set(names.split()))


EDGES = {
    "one row": (
        X[:1],
        Y[:1],
        {"1 sample|n_samples=1|1 class": all_but("DecisionTreeClassifier StandardScaler")},
    ),
    "fewer rows than groups": (
        X[:5],
        [0, 1, 0, 1, 2],
        {"n_samples=5": "KMeans KMedoids Isomap", "too few": "CCA", r"2 sample\(s\)": QDA},
    ),
    "a class for each row": (X[:12], np.arange(12), {"1 sample": f"{LDA} {QDA}"}),
    "one column": (
        X[:, :1],
        Y,
        {"n_features=1": "PrincipalSurface ProbabilisticPCA ProjectionPursuit"},
    ),
    "more columns than rows": (*blobs(12, 40), {"too few": "CCA", "for 40 columns": QDA}),
    "a constant column": (
        np.c_[X, np.full(90, 0.7)],
        Y,
        {"column 5 is constant": f"ModelBasedClustering {QDA}"},
    ),
    "a copied column": (X[:, [0, 1, 2, 2, 3]], Y, {"column 3 follows": QDA}),
    "two distinct rows": (
        X[Y % 2],
        Y % 2,
        {"2 distinct": "LocallyLinearEmbedding", "span 1": "ProjectionPursuit", "constant": QDA},
    ),
    "all rows equal": (
        np.full((90, 5), 0.3),
        Y,
        {
            "constant": f"CCA FactorAnalysis ProbabilisticPCA ModelBasedClustering {LDA} {QDA} "
            "TableEncoder",
            "distinct rows": f"LocallyLinearEmbedding {CURVES}",
            "every dissimilarity is 0": "MDS",
            "span 0": "ProjectionPursuit",
        },
    ),
    "ill-conditioned": (
        np.vander(np.linspace(0, 1, 90), 14)[:, :-1],
        Y,
        {"is singular": QDA},
    ),
    "a long chain": (np.c_[np.arange(1500.0) ** 2, np.arange(1500) % 7], np.arange(1500) % 2, {}),
    "far pieces": (X + 1e6 * Y[:, None], Y, {}),
    "one far row": (
        np.r_[X[1:], [[1e15] * 5]],
        Y,
        {"span 1": "ProjectionPursuit", "is singular": QDA},
    ),
    "booleans": (X > 0, Y, {"constant": QDA}),
    "units far apart": (X * [1e-12, 1, 1e12, 1e6, 1e-6], Y, {}),
    "large": (X * 1e90, Y, {}),
    "small": (X * 1e-90, Y, {}),
    "large float32": ((X * 1e30).astype(np.float32), Y, {}),
    "small float32": ((X * 1e-30).astype(np.float32), Y, {}),
    "too large to square": (X * 1e300, Y, {"overflows": all_but(f"{UNSQUARED} TableEncoder")}),
    "too small to square": (
        X * 1e-300,
        Y,
        {"underflows": all_but(f"{UNSQUARED} TableEncoder KMeans MDS Isomap")},
    ),
}


def finite_scores(model, rows):
    found = {}
    for name in {*SCORERS} - {"predict_log_proba"}:
        if hasattr(model, name) and not (name == "score_samples" and type(model) is covary.PCA):
            found[name] = getattr(model, name)(rows)  # A singular PCA has no density.
            assert np.isfinite(found[name]).all(), name
    return found


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("rows", "labels", "refusals"), EDGES.values(), ids=EDGES)
def test_a_sound_model_or_a_clear_refusal(kind, rows, labels, refusals):
    model = with_defaults(kind)
    for words in (words for words, names in refusals.items() if kind.__name__ in names.split()):
        with pytest.raises(ValueError, match=words):
            model.fit(rows, labels)
        return
    expected = finite_scores(model.fit(rows, labels), rows)
    loaded = pickle.loads(pickle.dumps(model))
    assert_same_scores(finite_scores(loaded, rows), expected)
    assert str(loaded.summary()) == str(model.summary())
    for name in {*dir(kind)} - {"bic_table_", "icl_table_"}:  # There NaN marks a failed fit.
        value = getattr(model, name, None)
        if isinstance(value, float) or getattr(value, "dtype", None) == np.float64:
            assert np.isfinite(value).all(), name
