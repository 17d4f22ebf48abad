from typing import Any, ClassVar, Self

import numpy as np

from covary._base.estimator import Fitted
from covary._base.exceptions import warn_unless_converged
from covary._base.inputs import read_places, read_weights
from covary._base.parameters import (
    ARRAY,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    Rule,
    check_arguments,
    integer,
    one_of,
    real,
    seed_from,
)
from covary._base.runtime import observed
from covary._base.summary import Summary, Table
from covary._base.types import Codes, Doubles, Floats
from covary._native import core
from covary.cluster._mixture import ALIASES, COVARIANCE_TYPE, Mixture

_COUNTS = range(1, 10)


class ModelBasedClustering(Mixture[core.MixtureSearch]):
    """The Gaussian mixture with the best BIC or ICL, over counts of groups and covariance models.

    Once fitted it acts as the winner, with the methods and attributes of `GaussianMixture`.
    NaN is a missing cell.

    Parameters
    ----------
    n_components : int, list of int or None, default=None
        The counts of groups to try. None is 1 to 9.
    covariance_type : str, list of str or None, default=None
        The models to try, named as for `GaussianMixture`. None is all 14.
    criterion : "bic" or "icl", default="bic"
        ICL also counts overlap against a model, so favours distinct clusters.
    tol : float, default=1e-6
        Of the mean log-likelihood, for the leading fits. The others stop sooner.
    max_iter : int, default=1000
    random_state : int, RandomState, Generator or None, default=0
    verbose : bool or int, default=0

    Attributes
    ----------
    n_components_ : int
    covariance_model_ : str
    counts_ : ndarray of shape (n_counts,)
    covariance_models_ : list of str
    bic_table_, icl_table_ : ndarray of shape (n_counts, n_models)
        Lower is better. NaN marks a fit that failed.
    failures_ : dict
        The reason for each of those, by `(count, model)`.

    Examples
    --------
    >>> import numpy as np
    >>> from covary import ModelBasedClustering
    >>> X = np.random.default_rng(0).normal(size=(200, 2)) + np.repeat([[0, 0], [8, 0]], 100, 0)
    >>> model = ModelBasedClustering().fit(X)
    >>> model.n_components_, model.covariance_model_
    (2, 'EII')
    """

    _model_type = core.MixtureSearch
    _rules: ClassVar[dict[str, Rule]] = {
        "n_components": integer(1) | ARRAY | NONE,
        "covariance_type": COVARIANCE_TYPE | ARRAY | NONE,
        "criterion": one_of("bic", "icl"),
        "tol": real(0),
        "max_iter": integer(1),
        "random_state": RANDOM_STATE,
        "verbose": VERBOSE,
    }

    counts_ = Fitted[Codes]()
    covariance_models_ = Fitted[list[str]]()

    def __init__(
        self,
        n_components: Any = None,
        *,
        covariance_type: Any = None,
        criterion: str = "bic",
        tol: float = 1e-6,
        max_iter: int = 1000,
        random_state: Any = 0,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.criterion = criterion
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    @property
    def bic_table_(self) -> Doubles:
        return self._table("bic_table")

    @property
    def icl_table_(self) -> Doubles:
        return self._table("icl_table")

    @property
    def failures_(self) -> dict[tuple[int, str], str]:
        cells = [
            (count, name) for count in self.counts_.tolist() for name in self.covariance_models_
        ]
        reasons = self._fitted().field("failures")
        return {cell: reason for cell, reason in zip(cells, reasons, strict=True) if reason}

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features). A weight counts copies of its row."""

        def fit(_: object, rows: Floats) -> core.MixtureSearch:
            counts = _COUNTS if self.n_components is None else np.ravel(self.n_components)
            options = read_places(counts, "n_components").tolist(), self._model_names()
            limits = self.criterion == "icl", self.max_iter, self.tol, seed_from(self.random_state)
            weights = read_weights(sample_weight, len(rows))
            return observed(self.verbose, core.search_mixtures, rows, weights, *options, *limits)

        warn_unless_converged(self._fit(X, fit).converged_, "the best mixture", self.max_iter)
        return self

    def summary(self) -> Summary:
        """The winner's summary, and the table that it won."""
        winner, counts = super().summary(), [f"{count} groups" for count in self.counts_]
        cells = self._table(f"{self.criterion}_table").T
        table = Table(self.criterion.upper(), self.covariance_models_, counts, cells, decimals=1)
        line = f"The best of {cells.size} fits, of which {len(self.failures_)} failed"
        return Summary([*winner.lines, line], [*winner.tables, table])

    def _model_names(self) -> list[str]:
        if self.covariance_type is None:
            return []
        names = np.ravel(self.covariance_type).tolist()
        for name in names or [names]:
            rules = {"covariance_type": COVARIANCE_TYPE}
            check_arguments(type(self).__name__, rules, {"covariance_type": name})
        return [ALIASES.get(name, name) for name in names]

    def _table(self, field: str) -> Doubles:
        cells = self._fitted().field(field)
        has_failed = np.array(self._fitted().field("failures")).reshape(cells.shape) != ""
        table: Doubles = np.where(has_failed, np.nan, cells)
        return table
