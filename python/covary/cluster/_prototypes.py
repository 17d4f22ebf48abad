"""What k-means and k-medoids share."""

from typing import TYPE_CHECKING, Any

from covary._base.estimator import Fitted
from covary._base.inputs import read_weights
from covary._base.transformer import Transformer
from covary._base.types import Codes, Doubles

if TYPE_CHECKING:
    from covary._native._covary_core import _Prototypes


class Prototypes[Model: _Prototypes](Transformer[Model]):
    _estimator_kind = "clusterer"

    labels_ = Fitted[Codes]()
    inertia_ = Fitted[float]()
    cluster_sizes_ = Fitted[Doubles]("cluster_weights")
    n_iter_ = Fitted[int]("convergence.iterations")
    converged_ = Fitted[bool]("convergence.converged")

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Codes:
        """Fit, and return a copy of `labels_`."""
        self.fit(X, sample_weight=sample_weight)  # type: ignore[attr-defined]
        return self.labels_.copy()

    def predict(self, X: Any) -> Codes:
        """Each row's nearest centre."""
        return self._score(self._model_type.predict, X)

    def transform(self, X: Any) -> Any:
        """The distances to the centres, of shape (n_samples, n_clusters)."""
        return self._transform(self._model_type.transform, X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of X about the nearest centres."""
        rows = self._read(X)
        weights = read_weights(sample_weight, len(rows))
        return -self._score(lambda model, rows: float(model.inertia_of(rows, weights)), rows)

    def _n_outputs(self) -> int:
        return self._fitted().n_clusters()
