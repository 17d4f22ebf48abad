from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from covary._base.estimator import Fitted
from covary._base.parameters import BOOLEAN, NONE, RANDOM_STATE, Rule, integer, seed_from
from covary._base.summary import Summary, Table
from covary._base.types import Codes, Doubles, Floats
from covary._native import core
from covary.reduce._map import Map

if TYPE_CHECKING:
    from covary._native._covary_core import _Metric

_MOST_IN_SUMMARY = 3000  # Objects whose whole spectrum a summary waits for.


class ClassicalMDS(Map[core.ClassicalMds]):
    """Classical scaling, or principal coordinates: a map from the dissimilarities' inner products.

    Axes come in order of falling eigenvalue, each with its largest coordinate positive.

    Parameters
    ----------
    n_components : int, default=2
    metric : str, default="euclidean"
        As in `pairwise_distances`, or "precomputed".
    metric_params : dict or None, default=None
    add_constant : bool, default=False
        Add to every dissimilarity the least constant that makes them Euclidean.
    n_landmarks : int or None, default=None
        Scale only this many objects, drawn at random, and place the rest among them.
    random_state : int, RandomState, Generator or None, default=0

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    eigenvalues_ : ndarray of shape (n_components,)
    spectrum_, negative_eigenvalues_ : ndarray
        All the eigenvalues, and those that show the dissimilarities are not Euclidean. They take
        O(n^3), at each use.
    goodness_of_fit_ : (float, float)
        The axes' share of the eigenvalues' sizes, and of the positive ones.
    additive_constant_ : float
    landmarks_ : ndarray of int
    dissimilarity_matrix_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from covary import ClassicalMDS
    >>> model = ClassicalMDS(1, metric="precomputed").fit([1, 1, 3])
    >>> model.eigenvalues_.round(3), model.negative_eigenvalues_.round(3)
    (array([4.5]), array([-0.833]))
    """

    _model_type = core.ClassicalMds
    _rules: ClassVar[dict[str, Rule]] = Map._rules | {
        "add_constant": BOOLEAN,
        "n_landmarks": integer(2) | NONE,
        "random_state": RANDOM_STATE,
    }

    eigenvalues_ = Fitted[Doubles]()
    additive_constant_ = Fitted[float]("constant")
    landmarks_ = Fitted[Codes]()

    def __init__(
        self,
        n_components: int = 2,
        *,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        add_constant: bool = False,
        n_landmarks: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.metric = metric
        self.metric_params = metric_params
        self.add_constant = add_constant
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    @property
    def dissimilarity_matrix_(self) -> Doubles:
        return self._if_kept("dissimilarity_matrix_", self._fitted().dissimilarities)

    @property
    def spectrum_(self) -> Doubles:
        return self._if_kept("spectrum_", self._fitted().spectrum)

    @property
    def negative_eigenvalues_(self) -> Doubles:
        if self._fitted().field("pca.mean").size:  # The rows were Euclidean.
            return np.empty(0)
        values = self.spectrum_
        negative: Doubles = values[values < 0]
        return negative

    @property
    def goodness_of_fit_(self) -> tuple[float, ...]:
        return tuple(self._if_kept("goodness_of_fit_", self._fitted().goodness_of_fit))

    def summary(self) -> Summary:
        """The eigenvalues and the goodness of fit, as from R's `cmdscale`."""
        model, lines = self._fitted(), [self._headline("Classical scaling")]
        if len(self.landmarks_):
            lines.append(f"The fit is that of {len(self.landmarks_):,} landmarks.")
        if self.additive_constant_:
            lines.append(f"Additive constant {self.additive_constant_:.6g}")
        if model.field("pca.mean").size or model.field("objects.count") <= _MOST_IN_SUMMARY:
            lines.append("Goodness of fit {:.4f} and {:.4f}".format(*self.goodness_of_fit_))
            if len(negative := self.negative_eigenvalues_):
                lines.append(
                    f"Not Euclidean: {len(negative)} negative eigenvalue(s), down to "
                    f"{negative[-1]:.4g}"
                )
        return Summary(
            lines, [Table("Axes", ["Eigenvalue"], self._axis_names(), self.eigenvalues_)]
        )

    def _solve(self, rows: Floats, metric: _Metric) -> core.ClassicalMds:
        options = self.n_components, self.add_constant, self.n_landmarks or 0
        return core.fit_classical_mds(rows, metric, *options, seed_from(self.random_state))

    def _warn(self) -> None:
        self._warn_of_empty_axes()
