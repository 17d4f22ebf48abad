"""What a fitted mixture offers, however it was found."""

from typing import TYPE_CHECKING, Any

import numpy as np

from covary._base.estimator import Estimator, Fitted
from covary._base.inputs import read_weights
from covary._base.parameters import check_arguments, integer, one_of, seed_from
from covary._base.summary import Summary, Table, numbered
from covary._base.types import Codes, Doubles, Floats

if TYPE_CHECKING:
    from covary._native._covary_core import _Mixture


ALIASES = {"full": "VVV", "tied": "EEE", "diag": "VVI", "spherical": "VII"}
COVARIANCE_TYPE = one_of(
    *ALIASES,
    *("EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV"),
    "VVV",
)
_WORDS = {"E": "equal", "V": "varying"}


def describe(name: str) -> str:
    """A covariance model in words."""
    volume = f"{_WORDS[name[0]]} volume"
    if name[1] == "I":
        return f"spherical, {volume}"
    axes = "diagonal" if name[2] == "I" else f"{_WORDS[name[2]]} orientation"
    return f"{volume}, {_WORDS[name[1]]} shape, {axes}"


class Mixture[Model: _Mixture](Estimator[Model]):
    _estimator_kind = "density_estimator"
    _takes_missing = True

    weights_ = Fitted[Doubles]()
    means_ = Fitted[Doubles]()
    labels_ = Fitted[Codes]()
    covariance_model_ = Fitted[str]()
    n_components_ = Fitted[int]()
    n_parameters_ = Fitted[int]()
    log_likelihood_ = Fitted[float]("likelihood.mixture")
    classification_log_likelihood_ = Fitted[float]("likelihood.classification")
    bic_ = Fitted[float]("likelihood.bic")
    icl_ = Fitted[float]("likelihood.icl")
    lower_bounds_ = Fitted[Doubles]("history")
    n_iter_ = Fitted[int]("convergence.iterations")
    converged_ = Fitted[bool]("convergence.converged")
    random_state: Any

    @property
    def lower_bound_(self) -> float:
        return float(self.lower_bounds_[-1]) if len(self.lower_bounds_) else -np.inf

    @property
    def covariances_(self) -> Doubles:
        return self._shaped(self._fitted().field("covariances"))

    @property
    def precisions_(self) -> Doubles:
        return self._shaped(self._fitted().precisions())

    @property
    def precisions_cholesky_(self) -> Doubles:
        return self._shaped(self._fitted().precision_roots())

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Codes:
        """Fit, and return a copy of `labels_`."""
        self.fit(X, sample_weight=sample_weight)  # type: ignore[attr-defined]
        return self.labels_.copy()

    def predict(self, X: Any) -> Codes:
        """Each row's likeliest component."""
        return self._score(self._model_type.predict, X)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each component, of shape (n_samples, n_components)."""
        return self._score(self._model_type.predict_proba, X)

    def uncertainty(self, X: Any) -> Doubles:
        """The probability that each row is not from its likeliest component."""
        return self._score(self._model_type.uncertainty, X)

    def score_samples(self, X: Any) -> Doubles:
        """The log density of each row's observed cells."""
        return self._score(self._model_type.log_density, X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The (weighted) mean of `score_samples`."""
        found = self._likelihood(X, sample_weight)
        return found["mixture"] / found["n_samples"]

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        return self._likelihood(X, sample_weight)["bic"]

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return self._likelihood(X, sample_weight)["aic"]

    def icl(self, X: Any, sample_weight: Any = None) -> float:
        """BIC with a penalty for overlap: the integrated completed likelihood. Lower is better."""
        return self._likelihood(X, sample_weight)["icl"]

    def sample(self, n_samples: int = 1) -> tuple[Doubles, Codes]:
        """Rows drawn from the model with its `random_state`, and their components, in order."""
        check_arguments("sample", {"n_samples": integer(1)}, {"n_samples": n_samples})
        return self._fitted().sample(n_samples, seed_from(self.random_state))

    def summary(self) -> Summary:
        """The model, its criteria, and each component's size, means and deviations."""
        name, names = self.covariance_model_, numbered("component ", self.n_components_, first=0)
        outcome = "converged" if self.converged_ else "did not converge"
        lines = [
            f"Gaussian mixture of {len(names)} component(s), model {name} ({describe(name)}): "
            f"{outcome} in {self.n_iter_} iterations",
            f"Log-likelihood {self.log_likelihood_:,.2f} with {self.n_parameters_:,} parameters; "
            f"classification log-likelihood {self.classification_log_likelihood_:,.2f}",
            f"BIC {self.bic_:,.2f}, ICL {self.icl_:,.2f} (lower is better)",
        ]
        sizes = {"Proportion": self.weights_}
        if len(self.labels_):
            sizes["Rows"] = np.bincount(self.labels_, minlength=len(names)).astype(float)
        variances = self._fitted().field("covariances")
        if not name.endswith("I"):
            variances = self._matrices(variances).diagonal(axis1=1, axis2=2)
        tables = [
            Table("Components", names, list(sizes), np.transpose(list(sizes.values()))),
            Table("Means", self._column_names(), names, self.means_.T),
            Table("Standard deviations", self._column_names(), names, np.sqrt(variances).T),
        ]
        return Summary(lines, tables)

    def _likelihood(self, X: Any, sample_weight: Any) -> dict[str, float]:
        rows = self._read(X)
        weights = read_weights(sample_weight, len(rows))
        return self._score(lambda model, rows: dict(model.likelihood_of(rows, weights)), rows)

    def _matrices(self, cells: Doubles) -> Doubles:
        """A square matrix for each component, from the core's layout."""
        count, cols = self.means_.shape
        if len(cells) == count:
            return cells[:, None] * np.eye(cols)
        return cells.reshape(count, cols, cols)

    def _spreads_along(self, directions: Doubles) -> Doubles:
        """Each component's covariance along the rows of `directions`."""
        cells: Doubles = self._fitted().field("covariances")
        is_diagonal = self.covariance_model_.endswith("I")
        left = cells[:, None] * directions if is_diagonal else directions @ self._matrices(cells)
        spreads: Doubles = left @ directions.T
        return spreads

    def _shaped(self, cells: Doubles) -> Doubles:
        return self._matrices(cells)
