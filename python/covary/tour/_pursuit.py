from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from covary._base.estimator import Fitted
from covary._base.inputs import read_weights
from covary._base.labels import encode_labels
from covary._base.parameters import (
    CALLABLE,
    NONE,
    RANDOM_STATE,
    Rule,
    integer,
    one_of,
    real,
    seed_from,
)
from covary._base.summary import Summary, Table, numbered
from covary._base.transformer import Transformer
from covary._base.types import Doubles, Floats
from covary._native import core

_WITH_LABELS = ("lda", "pda")
_INDICES = ("holes", "central_mass", "posse", "hermite", "friedman_tukey", "kurtosis")
_LEAST_NOISY = 1e-3  # The p-value below which a view counts as more than noise.


class ProjectionPursuit(Transformer[core.ProjectionPursuit]):
    """The views of the sphered rows in which an index finds the most structure, best first.

    A view's axes have unit variance and are uncorrelated. The result does not depend on the units.

    Parameters
    ----------
    index : str or function, default="holes"
        "holes", "central_mass", "kurtosis", "hermite", "posse" or "friedman_tukey"; with labels,
        "lda" or "pda". A function takes the projected rows, and returns a number to maximise.
    n_components : 1 or 2, default=2
    n_views : int, default=5
        The most local maxima to keep.
    n_init : int or None, default=None
        Starts. None is 32, or 8 for a function.
    max_iter : int, default=200
        Gradient steps from each start. A random search has ten trials for each.
    degree : int, default=6
        For "hermite".
    penalty : float, default=0.1
        For "pda": how far the covariance within classes moves toward the identity.
    max_samples : int, default=10000
        Of more rows, a sample is searched.
    n_references : int, default=20
        Searches of normal noise. They are made only when `reference_` or `p_values_` is read.
    random_state : int, RandomState, Generator or None, default=None

    Attributes
    ----------
    views_ : ndarray of shape (n_found, n_components, n_features)
        Coefficients of the columns, less `mean_`. `components_` is the first.
    correlations_ : ndarray of the same shape
        Of each column with each axis.
    index_values_ : ndarray of shape (n_found,)
        `index_value_` is the first.
    reference_ : ndarray of shape (n_references,)
        The best values in normal rows of the same shape.
    p_values_, is_interesting_ : ndarray of shape (n_found,)
        The chance that noise gives as much, and whether that is below 0.001.
    mean_, n_iter_, converged_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> import numpy as np
    >>> from covary import ProjectionPursuit
    >>> X = np.random.default_rng(0).normal(size=(400, 5))
    >>> X[:200, 3] += 6
    >>> model = ProjectionPursuit(n_components=1, random_state=0).fit(X)
    >>> int(abs(model.correlations_[0, 0]).argmax()), bool(model.is_interesting_[0])
    (3, True)
    """

    _model_type = core.ProjectionPursuit
    _rules: ClassVar[dict[str, Rule]] = {
        "index": one_of(*_INDICES, *_WITH_LABELS) | CALLABLE,
        "n_components": integer(1, 2),
        "n_views": integer(1),
        "n_init": integer(1) | NONE,
        "max_iter": integer(1),
        "degree": integer(1, 12),
        "penalty": real(0, 1),
        "max_samples": integer(4),
        "n_references": integer(5),
        "random_state": RANDOM_STATE,
    }
    _noise: tuple[object, int, Doubles, Doubles] | None = None  # With what it was found for.

    mean_ = Fitted[Doubles]()
    index_values_ = Fitted[Doubles]("values")
    n_iter_ = Fitted[int]("convergence.iterations")
    converged_ = Fitted[bool]("convergence.converged")

    def __init__(
        self,
        index: str | Callable[[Doubles], float] = "holes",
        *,
        n_components: int = 2,
        n_views: int = 5,
        n_init: int | None = None,
        max_iter: int = 200,
        degree: int = 6,
        penalty: float = 0.1,
        max_samples: int = 10_000,
        n_references: int = 20,
        random_state: Any = None,
    ) -> None:
        self.index = index
        self.n_components = n_components
        self.n_views = n_views
        self.n_init = n_init
        self.max_iter = max_iter
        self.degree = degree
        self.penalty = penalty
        self.max_samples = max_samples
        self.n_references = n_references
        self.random_state = random_state

    @property
    def views_(self) -> Doubles:
        return self._stacked("directions")

    @property
    def components_(self) -> Doubles:
        best: Doubles = self.views_[0]
        return best

    @property
    def correlations_(self) -> Doubles:
        deviations: Doubles = self._fitted().field("deviations")
        return self._stacked("patterns") / deviations

    @property
    def index_value_(self) -> float:
        return float(self.index_values_[0])

    @property
    def reference_(self) -> Doubles:
        return self._reference()[0]

    @property
    def p_values_(self) -> Doubles:
        return self._reference()[1]

    @property
    def is_interesting_(self) -> Any:
        return self.p_values_ < _LEAST_NOISY

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Search X of shape (n_samples, n_features). Only "lda" and "pda" use y."""

        def fit(_: object, rows: Floats) -> core.ProjectionPursuit:
            function, weights = self._function(), read_weights(sample_weight, len(rows))
            settings = self.get_params() | {
                "index": "custom" if function else self.index,
                "n_init": self.n_init or (8 if function else 32),
                "seed": seed_from(self.random_state),
            }
            labels = encode_labels(y)[0] if self.index in _WITH_LABELS else None
            return core.fit_projection_pursuit(rows, weights, labels, settings, function)

        return self._fit(X, fit)

    def transform(self, X: Any, view: int = 0) -> Any:
        """The rows in one of the views."""
        return self._transform(lambda model, rows: model.project(view, rows), X)

    def remove_structure(self, X: Any, view: int = 0) -> Floats:
        """The rows, made normal within a view and left as they are across it (Friedman 1987).

        Another fit to the result finds the next structure. It goes by the ranks of the rows.
        """
        result: Floats = self._score(lambda model, rows: model.remove_structure(view, rows), X)
        return result

    def summary(self) -> Summary:
        """Each view's index beside that of noise, and the columns' correlations with its axes."""
        model, names = self._fitted(), numbered("view ", len(self.index_values_), first=0)
        index = model.field("options.index")
        lines = [
            f"Projection pursuit by the {index} index, in {model.field('dimension')} dimensions"
        ]
        cells, titles = [self.index_values_], ["Index"]
        if index != "custom":  # A function would take too long.
            cells, titles = [*cells, self.p_values_], [*titles, "p-value"]
            lines.append(
                f"{self.is_interesting_.sum()} of {len(names)} views are more than noise, whose "
                f"best values run from {self.reference_.min():.4g} to {self.reference_.max():.4g}"
            )
        axes = [f"{name}{axis}" for name in names for axis in "xy"[: self._n_outputs()]]
        loadings = self.correlations_.reshape(len(axes), -1).T
        tables = [
            Table("Views", names, titles, np.transpose(cells)),
            Table("Correlations with the axes", self._column_names(), axes, loadings, decimals=2),
        ]
        return Summary(lines, tables)

    def _function(self) -> Callable[[Doubles], float] | None:
        return self.index if callable(self.index) else None

    def _reference(self) -> tuple[Doubles, Doubles]:
        model, count = self._fitted(), self.n_references
        if self._noise is None or self._noise[:2] != (model, count):
            self._noise = model, count, *model.noise_reference(count, 0, self._function())
        return self._noise[2:]

    def _stacked(self, field: str) -> Doubles:
        cells: Doubles = self._fitted().field(field)
        return cells.reshape(-1, self._n_outputs(), self.n_features_in_)

    def _n_outputs(self) -> int:
        return int(self._fitted().field("options.n_components"))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_noise"}
