from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from covary._base.exceptions import CollapseWarning, RankWarning, warn, warn_unless_converged
from covary._base.inputs import as_array, check_order, read_numbers, read_weights
from covary._base.labels import labels_for
from covary._base.parameters import (
    ARRAY,
    BOOLEAN,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    Rule,
    integer,
    one_of,
    real,
    seed_from,
)
from covary._base.runtime import observed
from covary._base.types import Doubles, Floats
from covary._native import core
from covary.cluster._mixture import ALIASES, COVARIANCE_TYPE, Mixture

if TYPE_CHECKING:
    from covary._native._covary_core import _MixtureStart

# In the order of the core's enums.
_ALGORITHMS = ("em", "cem", "genetic")
_STARTS = ("kmeans", "k-means++", "random_from_data", "random", "agglomerative")


class GaussianMixture(Mixture[core.GaussianMixture]):
    """A mixture of normal distributions. NaN is a missing cell.

    Parameters
    ----------
    n_components : int, default=1
    covariance_type : str, default="full"
        "full", "tied", "diag" or "spherical"; or one of the 14 models from "EII" to "VVV", whose
        letters say if volume, shape and orientation are Equal, Variable or the Identity.
    algorithm : "em", "cem" or "genetic", default="em"
        "em" maximises the mixture likelihood, and "cem" the classification likelihood. "genetic"
        searches the latter with a population of partitions, for at most `max_iter` generations.
    proportions : "auto", "free" or "equal", default="auto"
        Whether `weights_` are estimated. "auto" does so only for "em".
    tol : float, default=1e-3
        EM stops when the mean log-likelihood changes by less, and CEM at a thousandth of it.
    reg_covar : "auto" or float, default="auto"
        "auto" leaves the estimates exact, and gives a floor only to a component that collapses,
        relative to the others. A number is added to every variance, in the data's units.
    max_iter : int, default=100
    n_init : int, default=1
        Starts. The highest objective wins, among those in which no component collapses.
    init_params : str or array of shape (n_samples,), default="kmeans"
        "kmeans", "k-means++", "random", "random_from_data", "agglomerative" (model-based), or
        each row's starting group.
    weights_init, means_init, precisions_init : arrays or None, default=None
        Shaped as the attributes.
    random_state : int, RandomState, Generator or None, default=None
    warm_start : bool, default=False
        Start each fit from the one before.
    verbose : bool or int, default=0
        Show a progress bar. `verbose_interval` has no effect.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
    means_ : ndarray of shape (n_components, n_features)
    covariances_, precisions_, precisions_cholesky_ : ndarray
        Shaped as in scikit-learn for its four names, and otherwise as for "full".
    labels_ : ndarray of shape (n_samples,)
    log_likelihood_, classification_log_likelihood_, bic_, icl_ : float
        Of the training rows. The second has the proportions only if they are free.
    lower_bounds_ : ndarray of shape (n_iter_,)
        The objective of a row, at each iteration. `lower_bound_` is the last.
    covariance_model_, n_parameters_, n_iter_, converged_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from covary import GaussianMixture
    >>> model = GaussianMixture(2).fit([[0], [1], [2], [20], [22], [24]])
    >>> sorted(model.covariances_.ravel().round(3).tolist())
    [0.667, 2.667]
    """

    _model_type = core.GaussianMixture
    _rules: ClassVar[dict[str, Rule]] = {
        "n_components": integer(1),
        "covariance_type": COVARIANCE_TYPE,
        "algorithm": one_of(*_ALGORITHMS),
        "proportions": one_of("auto", "free", "equal"),
        "tol": real(0),
        "reg_covar": one_of("auto") | real(0),
        "max_iter": integer(0),
        "n_init": integer(1),
        "init_params": one_of(*_STARTS) | ARRAY,
        "weights_init": ARRAY | NONE,
        "means_init": ARRAY | NONE,
        "precisions_init": ARRAY | NONE,
        "random_state": RANDOM_STATE,
        "warm_start": BOOLEAN,
        "verbose": VERBOSE,
        "verbose_interval": integer(1),
    }

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        algorithm: str = "em",
        proportions: str = "auto",
        tol: float = 1e-3,
        reg_covar: float | str = "auto",
        max_iter: int = 100,
        n_init: int = 1,
        init_params: Any = "kmeans",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.algorithm = algorithm
        self.proportions = proportions
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features). A weight counts copies of its row."""

        def fit(_: object, rows: Floats) -> core.GaussianMixture:
            auto = "free" if self.algorithm == "em" else "equal"
            options = (
                self.n_components,
                self._model_name(),
                _ALGORITHMS.index(self.algorithm),
                (auto if self.proportions == "auto" else self.proportions) == "equal",
                _STARTS.index(self.init_params) if isinstance(self.init_params, str) else 0,
                self.n_init,
                self.max_iter,
                self.tol,
                0 if self.reg_covar == "auto" else self.reg_covar,
                seed_from(self.random_state),
            )
            weights, start = read_weights(sample_weight, len(rows)), self._start(X, rows)
            return observed(self.verbose, core.fit_gaussian_mixture, rows, weights, options, start)

        self._fit(X, fit)._warn()
        return self

    def _model_name(self) -> str:
        return ALIASES.get(self.covariance_type, self.covariance_type)

    def _start(self, X: Any, rows: Floats) -> _MixtureStart:
        labels = np.zeros(0, np.int32)
        if self.warm_start and self._model is not None:
            self._read(X)
            if (self.n_components, self._model_name()) != (
                self.n_components_,
                self.covariance_model_,
            ):
                raise ValueError("warm_start needs the same n_components and covariance_type")
            return labels, self.weights_, self.means_, self._model.precisions()
        if not isinstance(self.init_params, str):
            groups, codes = np.unique(labels_for(self.init_params, len(rows)), return_inverse=True)
            if len(groups) != self.n_components:
                raise ValueError(
                    f"init_params has {len(groups)} groups, but n_components={self.n_components}"
                )
            labels = codes.astype(np.int32)
        weights, means, precisions = self.weights_init, self.means_init, self.precisions_init
        check_order(means, "means_init", getattr(X, "columns", ()))
        return (
            labels,
            None if weights is None else read_numbers(weights, "weights_init", 1),
            None if means is None else read_numbers(means, "means_init", 2),
            None if precisions is None else self._given_precisions(rows.shape[1]),
        )

    def _given_precisions(self, cols: int) -> Doubles:
        """In the core's layout."""
        count, kind = self.n_components, self.covariance_type
        shapes = {"tied": (cols, cols), "diag": (count, cols), "spherical": (count,)}
        shape, given = shapes.get(kind, (count, cols, cols)), as_array(self.precisions_init, "it")
        if given.shape != shape:
            raise ValueError(f"precisions_init has shape {given.shape}, but must have {shape}")
        cells = read_numbers(given, "precisions_init", len(shape))
        if kind in ("diag", "spherical"):
            return np.ascontiguousarray(np.broadcast_to(cells.reshape(count, -1), (count, cols)))
        cells = np.broadcast_to(cells, (count, cols, cols))
        if kind.endswith("I"):
            return np.ascontiguousarray(cells.diagonal(axis1=1, axis2=2))
        return np.ascontiguousarray(cells.reshape(-1, cols))

    def _shaped(self, cells: Doubles) -> Doubles:
        kind = self.covariance_type if self._model_name() == self.covariance_model_ else "full"
        if kind == "tied":
            return cells[: self.n_features_in_]
        if kind in ("diag", "spherical"):
            return cells if kind == "diag" else cells[:, 0]
        return self._matrices(cells)

    def _warn(self) -> None:
        model = self._fitted()
        if len(constant := model.field("constant_columns")):
            warn(
                RankWarning,
                f"X is constant in {self._name_columns(constant)}, which says nothing of the "
                "components and shifts the likelihood by an arbitrary amount; drop such columns",
            )
        if len(collapsed := model.field("collapsed")):
            warn(
                CollapseWarning,
                f"components {collapsed.tolist()} collapsed on too few rows, tied values or "
                "dependent columns, so their variance is held at a floor; try fewer components, "
                "a simpler covariance_type, or reg_covar",
            )
        if self.max_iter > 0:
            warn_unless_converged(self.converged_, "the mixture", self.max_iter)
