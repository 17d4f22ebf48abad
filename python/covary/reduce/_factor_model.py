"""What probabilistic PCA and factor analysis share."""

from typing import TYPE_CHECKING, Any, Self

from covary._base.estimator import Fitted
from covary._base.parameters import RANDOM_STATE, check_arguments, integer, seed_from
from covary._base.transformer import Transformer
from covary._base.types import Doubles, Floats

if TYPE_CHECKING:
    from covary._native._covary_core import _FactorModel


class FactorModel[Model: _FactorModel](Transformer[Model]):
    """A row is `mean_`, plus normal factors times `components_`, plus normal noise."""

    _takes_missing = True

    components_ = Fitted[Doubles]()
    mean_ = Fitted[Doubles]()
    explained_variance_ = Fitted[Doubles]()
    loglike_ = Fitted[Doubles]("log_likelihoods")
    n_components_ = Fitted[int]()
    n_samples_ = Fitted[float]()
    n_iter_ = Fitted[int]("convergence.iterations")
    converged_ = Fitted[bool]("convergence.converged")

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features), with NaN for missing cells."""
        return self._fit_rows(X, sample_weight, partial=False)._warn()

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a chunk with no missing cell. The result equals one `fit` of all the rows so far."""
        return self._fit_rows(X, sample_weight, partial=True)

    def transform(self, X: Any) -> Any:
        """The factor scores, from the cells that each row has."""
        return self._transform(self._model_type.transform, X)

    def inverse_transform(self, X: Any) -> Floats:
        """The rows that have the scores X, and no noise."""
        return self._inverse(self._model_type.inverse_transform, X)

    def impute(self, X: Any) -> Floats:
        """A copy of X, with each missing cell's expected value given the rest of its row."""
        return self._score(self._model_type.impute, X)

    def score_samples(self, X: Any) -> Doubles:
        """The log density of each row's observed cells."""
        return self._score(self._model_type.log_likelihood, X)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Doubles:
        """Rows drawn from the model, of shape (n_samples, n_features)."""
        rules = {"n_samples": integer(1), "random_state": RANDOM_STATE}
        check_arguments("sample", rules, {"n_samples": n_samples, "random_state": random_state})
        return self._fitted().sample(n_samples, seed_from(random_state))

    def get_covariance(self) -> Doubles:
        """The covariance that the model implies, in the data's units."""
        return self._fitted().covariance()

    def get_precision(self) -> Doubles:
        """The inverse of `get_covariance()`."""
        return self._fitted().precision()

    def _n_outputs(self) -> int:
        return self.n_components_

    def _fit_rows(self, X: Any, weights: Any, partial: bool) -> Self:
        raise NotImplementedError

    def _warn(self) -> Self:
        raise NotImplementedError
