from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from covary._base.classifier import CLASS_WEIGHT, WithProbabilities
from covary._base.estimator import Fitted
from covary._base.exceptions import warn_unless_converged
from covary._base.inputs import read_places
from covary._base.parameters import (
    ARRAY,
    BOOLEAN,
    INFINITY,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    Rule,
    integer,
    one_of,
    real,
    seed_from,
)
from covary._base.summary import Summary, Table, numbered
from covary._base.types import Array, Doubles, Floats
from covary._native import core

# In the order of the core's enums.
_SOLVERS = ("adam", "sgd", "lbfgs")
_SCHEDULES = ("constant", "invscaling", "adaptive")
_AUTO_BATCH = 200


class MLPClassifier(WithProbabilities[core.Network]):
    """A network of fully connected layers, trained on the cross-entropy.

    It trains in float32, on columns that are centred and, if their deviation exceeds 1, scaled.
    `coefs_` and the penalty are in the data's own units. Divergence is an error.

    Parameters
    ----------
    hidden_layer_sizes : int or list of int, default=(100,)
    activation : "relu", "tanh", "logistic" or "identity", default="relu"
    solver : "adam", "sgd" or "lbfgs", default="adam"
    alpha : float, default=1e-4
        A batch's loss has `alpha * |weights|**2 / 2` over its size.
    dropout : float, default=0
        The share of hidden units that each training row loses.
    class_weight : dict, "balanced" or None, default=None
    costs : array of shape (n_classes, n_classes), default=None
        `costs[i][j]` is the cost of predicting `classes_[j]` when the truth is `classes_[i]`.
    batch_size : int or "auto", default="auto"
        "auto" is 200.
    learning_rate_init : float, default=1e-3
    learning_rate : "constant", "invscaling" or "adaptive", default="constant"
    power_t, momentum, nesterovs_momentum
        These four are for SGD.
    beta_1, beta_2, epsilon
        For Adam.
    max_iter : int, default=200
        Passes over the rows, or iterations of L-BFGS. `max_fun` bounds the latter too.
    tol : float, default=1e-4
    n_iter_no_change : int, default=10
        Training stops after more passes than this that gain less than `tol`.
    early_stopping : bool, default=False
        Hold out `validation_fraction` of each class, and keep the pass with its best accuracy.
    shuffle : bool, default=True
    warm_start : bool, default=False
    random_state : int, RandomState, Generator or None, default=None
    verbose : bool or int, default=False

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray, one for each layer
    loss_curve_ : list of float
        `loss_` is the last, and `best_loss_` the least.
    validation_scores_ : list of float, or None
    best_validation_score_, classes_, n_iter_, converged_, t_, n_layers_, n_outputs_,
    out_activation_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from covary import MLPClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> MLPClassifier(20, solver="lbfgs", random_state=0).fit(X, y).predict(X).tolist()
    [0, 1, 1, 0]
    """

    _model_type = core.Network
    _rules: ClassVar[dict[str, Rule]] = {
        "hidden_layer_sizes": integer(1) | ARRAY,
        "activation": one_of("relu", "tanh", "logistic", "identity"),
        "solver": one_of(*_SOLVERS),
        "alpha": real(0),
        "batch_size": one_of("auto") | integer(1),
        "learning_rate": one_of(*_SCHEDULES),
        "learning_rate_init": real(0, strict=True),
        "power_t": real(0),
        "max_iter": integer(1),
        "shuffle": BOOLEAN,
        "random_state": RANDOM_STATE,
        "tol": real(0),
        "verbose": VERBOSE,
        "warm_start": BOOLEAN,
        "momentum": real(0, 1),
        "nesterovs_momentum": BOOLEAN,
        "early_stopping": BOOLEAN,
        "validation_fraction": real(0, 1),
        "beta_1": real(0, 1),
        "beta_2": real(0, 1),
        "epsilon": real(0, strict=True),
        "n_iter_no_change": integer(1) | INFINITY,
        "max_fun": integer(1),
        "dropout": real(0, 1),
        "class_weight": CLASS_WEIGHT,
        "costs": ARRAY | NONE,
    }

    n_iter_ = Fitted[int]("convergence.iterations")
    converged_ = Fitted[bool]("convergence.converged")
    t_ = Fitted[int]("training.rows_seen")

    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 1e-3,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 1e-4,
        verbose: int = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        max_fun: int = 15000,
        dropout: float = 0.0,
        class_weight: Any = None,
        costs: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.power_t = power_t
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.random_state = random_state
        self.tol = tol
        self.verbose = verbose
        self.warm_start = warm_start
        self.momentum = momentum
        self.nesterovs_momentum = nesterovs_momentum
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.n_iter_no_change = n_iter_no_change
        self.max_fun = max_fun
        self.dropout = dropout
        self.class_weight = class_weight
        self.costs = costs

    @property
    def coefs_(self) -> list[Doubles]:
        return [layer[:-1] for layer in self._layers()]

    @property
    def intercepts_(self) -> list[Doubles]:
        return [layer[-1] for layer in self._layers()]

    @property
    def loss_curve_(self) -> list[float]:
        return list(map(float, self._fitted().field("training.losses")))

    @property
    def loss_(self) -> float:
        return self.loss_curve_[-1]

    @property
    def best_loss_(self) -> float:
        return min(self.loss_curve_)

    @property
    def validation_scores_(self) -> list[float] | None:
        return list(map(float, self._fitted().field("training.validation_scores"))) or None

    @property
    def best_validation_score_(self) -> float | None:
        return max(self.validation_scores_ or [], default=None)

    @property
    def n_layers_(self) -> int:
        return len(self._fitted().field("sizes"))

    @property
    def n_outputs_(self) -> int:
        return int(self._fitted().field("sizes")[-1])

    @property
    def out_activation_(self) -> str:
        return "logistic" if self.n_outputs_ == 1 else "softmax"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features). A weight multiplies its row's loss."""
        continues = bool(self.warm_start) and self._model is not None
        self._fit_labelled(core.fit_network, X, y, sample_weight, continues)
        warn_unless_converged(self.converged_, "the network", self.max_iter)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One pass over a chunk. If the first may lack a class, list them all in `classes`."""
        return self._fit_labelled(core.partial_fit_network, X, y, sample_weight, True, classes)

    def summary(self) -> Summary:
        """The layers, and how training ended."""
        layers, outcome = self._layers(), "converged" if self.converged_ else "did not converge"
        lines = [
            f"Network of {sum(layer.size for layer in layers):,} parameters, with "
            f"{self._fitted().field('activation')} units",
            f"Training {outcome}: loss {self.loss_:.4g} after {len(self.loss_curve_)} passes",
        ]
        cells = [[*weights.shape, np.sqrt(np.mean(weights**2))] for weights in self.coefs_]
        titles = ["Inputs", "Units", "Typical weight"]
        table = Table("Layers", numbered("layer ", len(layers)), titles, cells)
        return Summary(lines, [table, *self._cost_tables()])

    def _layers(self) -> list[Doubles]:
        rest, layers = self._fitted().plain_parameters(), []
        for inputs, units in pairwise(self._fitted().field("sizes").tolist()):
            layer, rest = np.split(rest, [(inputs + 1) * units])
            layers.append(layer.reshape(-1, units))
        return layers

    def _settings(self, rows: Floats, classes: Array) -> dict[str, Any]:
        sizes, is_lbfgs = np.ravel(self.hidden_layer_sizes), self.solver == "lbfgs"
        return (
            self.get_params()
            | self._class_weights(self.class_weight, classes)
            | {
                "hidden_sizes": read_places(sizes, "hidden_layer_sizes").tolist()
                if len(sizes)
                else [],
                "solver": _SOLVERS.index(self.solver),
                "costs": self._by_class("costs", classes),
                "batch_size": _AUTO_BATCH if self.batch_size == "auto" else self.batch_size,
                "learning_rate": self.learning_rate_init,
                "schedule": _SCHEDULES.index(self.learning_rate),
                "nesterov": self.nesterovs_momentum,
                "max_iter": min(self.max_iter, self.max_fun) if is_lbfgs else self.max_iter,
                "patience": int(min(self.n_iter_no_change, self.max_iter)),
                "validation_fraction": self.validation_fraction if self.early_stopping else 0,
                "seed": seed_from(self.random_state),
            }
        )
