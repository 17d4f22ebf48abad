from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from covary._base.estimator import Fitted
from covary._base.exceptions import warn_unless_converged
from covary._base.inputs import read_numbers, read_weights
from covary._base.parameters import ARRAY, BOOLEAN, VERBOSE, Rule, integer, one_of, real
from covary._base.runtime import observed
from covary._base.summary import Summary, Table
from covary._base.transformer import Transformer
from covary._base.types import Doubles, Floats
from covary._native import core

if TYPE_CHECKING:
    from covary._native._covary_core import _Manifold, _ManifoldOptions


class Manifold[Model: _Manifold](Transformer[Model]):
    """What principal curves and surfaces share."""

    _rules: ClassVar[dict[str, Rule]] = {
        "df": real(2, 1000) | one_of("auto"),
        "init": one_of("auto", "pca") | ARRAY,
        "max_iter": integer(0),
        "tol": real(0),
        "verbose": VERBOSE,
    }

    df_ = Fitted[float]("fit.df")
    mean_ = Fitted[Doubles]()
    mean_squared_distance_ = Fitted[float]("fit.mean_squared_distance")
    n_iter_ = Fitted[int]("fit.convergence.iterations")
    converged_ = Fitted[bool]("fit.convergence.converged")

    def __init__(
        self,
        df: float | str = "auto",
        *,
        init: Any = "auto",
        max_iter: int = 200,
        tol: float = 1e-3,
        verbose: int = 0,
    ) -> None:
        self.df = df
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose

    @property
    def explained_variance_ratio_(self) -> float:
        total: float = self._fitted().field("fit.total_variance")
        return 1 - self.mean_squared_distance_ / total

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features). A weight counts copies of its row."""
        self._fit(X, lambda _, rows: self._solve(X, rows, read_weights(sample_weight, len(rows))))
        warn_unless_converged(self.converged_, type(self).__name__, self.max_iter)
        return self

    def transform(self, X: Any) -> Any:
        """The coordinates of each row's nearest point."""
        return self._transform(self._model_type.transform, X)

    def inverse_transform(self, X: Any) -> Floats:
        """The points at the coordinates X. Those beyond an end give that end."""
        return self._inverse(self._model_type.inverse_transform, X)

    def squared_distances(self, X: Any) -> Doubles:
        """From each row to its nearest point."""
        return self._score(self._model_type.squared_distances, X)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean of `squared_distances`."""
        return -float(self.squared_distances(X).mean())

    def _n_outputs(self) -> int:
        return self._fitted().n_components()

    def _solve(self, X: Any, rows: Floats, weights: Doubles | None) -> Model:
        raise NotImplementedError

    def _options(self, coordinates: Doubles | None) -> _ManifoldOptions:
        df = 0 if isinstance(self.df, str) else self.df
        from_components = isinstance(self.init, str) and self.init == "pca"
        return df, from_components, coordinates, self.max_iter, self.tol

    def _summary(self, title: str, places: dict[str, Any]) -> Summary:
        outcome = "converged" if self.converged_ else "did not converge"
        lines = [
            f"{title}, with {self.df_:.3g} degrees of freedom: {outcome} in {self.n_iter_} steps",
            f"Mean squared distance {self.mean_squared_distance_:.6g}: "
            f"{self.explained_variance_ratio_:.1%} of the variance is explained",
        ]
        points = self.inverse_transform(list(places.values()))
        return Summary(lines, [Table("Points", self._column_names(), list(places), points.T)])


class PrincipalCurve(Manifold[core.PrincipalCurve]):
    """A smooth curve through the middle of the rows (Hastie and Stuetzle).

    `transform` gives the arc length of a row's nearest point, as one column. The curve runs so
    that the column that differs most between its ends rises, or else as `init` does.

    Parameters
    ----------
    df : float or "auto", default="auto"
        The smoothing spline's degrees of freedom. "auto" takes 6, or as many more as cut the
        squared distances noticeably.
    closed : bool, default=False
    init : "auto", "pca" or array, default="auto"
        "auto" races the first principal component against paths through a graph of the rows.
        A 2-D array is points to start from, in order. A flat one is a position for each row; for
        a closed curve, an angle in radians.
    max_iter : int, default=200
        With 0, the points of `init` are the curve.
    tol : float, default=2e-4
        Stop when a step changes the squared distances by less than this share.
    verbose : bool, default=False

    Attributes
    ----------
    curve_ : ndarray of shape (n_vertices, n_features)
    arc_lengths_ : ndarray of shape (n_vertices,)
    length_, df_, mean_squared_distance_, explained_variance_ratio_ : float
    mean_, n_iter_, converged_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from covary import PrincipalCurve
    >>> model = PrincipalCurve().fit([[x, 0] for x in range(11)])
    >>> model.transform([[7, 1]]).round(6)
    array([[7.]])
    """

    _model_type = core.PrincipalCurve
    _rules: ClassVar[dict[str, Rule]] = Manifold._rules | {"closed": BOOLEAN}

    curve_ = Fitted[Doubles]("vertices")
    arc_lengths_ = Fitted[Doubles]()

    def __init__(
        self,
        df: float | str = "auto",
        *,
        closed: bool = False,
        init: Any = "auto",
        max_iter: int = 200,
        tol: float = 2e-4,
        verbose: int = 0,
    ) -> None:
        super().__init__(df, init=init, max_iter=max_iter, tol=tol, verbose=verbose)
        self.closed = closed

    @property
    def length_(self) -> float:
        return float(self.arc_lengths_[-1])

    def summary(self) -> Summary:
        """The fit, and the points at each quarter of the length."""
        kind = "Closed principal" if self._fitted().field("closed") else "Principal"
        places = {f"{share:.0%}": [share * self.length_] for share in np.linspace(0, 1, 5)}
        return self._summary(f"{kind} curve of length {self.length_:.6g}", places)

    def _solve(self, X: Any, rows: Floats, weights: Doubles | None) -> core.PrincipalCurve:
        points = positions = None
        if not isinstance(self.init, str) and np.ndim(self.init) == 1:
            positions = read_numbers(self.init, "init", 1)[:, None]
        elif not isinstance(self.init, str):
            points = read_numbers(self.init, "init", 2, getattr(X, "columns", ()))
        arguments = rows, self._options(positions), self.closed, points, weights
        return observed(self.verbose, core.fit_principal_curve, *arguments)


class PrincipalSurface(Manifold[core.PrincipalSurface]):
    """A smooth surface through the middle of the rows (Hastie and Stuetzle).

    `transform` gives the two coordinates of a row's nearest point. They run from 0 to `extent_`,
    and are on average lengths along the surface.

    Parameters
    ----------
    df : float or "auto", default="auto"
        The thin-plate spline's degrees of freedom. "auto" takes 12, or as many more as cut the
        squared distances noticeably.
    init : "auto", "pca" or array of shape (n_samples, 2), default="auto"
        "auto" races the first two principal components against maps of a graph of the rows. An
        array is the rows' coordinates to start from.
    max_iter : int, default=200
    tol : float, default=1e-3
        Stop when a step changes the squared distances by less than this share.
    verbose : bool, default=False

    Attributes
    ----------
    extent_ : ndarray of shape (2,)
    df_, mean_squared_distance_, explained_variance_ratio_ : float
    mean_, n_iter_, converged_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> import numpy as np
    >>> from covary import PrincipalSurface
    >>> u, v = np.random.default_rng(0).uniform(-1, 1, (2, 500))
    >>> model = PrincipalSurface().fit(np.c_[u, v, u**2 - v**2])
    >>> model.inverse_transform(model.transform([[0, 0, 0.1]])).round(2) + 0
    array([[0., 0., 0.]])
    """

    _model_type = core.PrincipalSurface

    extent_ = Fitted[Doubles]()

    def summary(self) -> Summary:
        """The fit, and the points at the centre and at the middle of each edge."""
        shares = [(0.5, 0.5), (0, 0.5), (1, 0.5), (0.5, 0), (0.5, 1)]
        places = {f"{u:.0%}, {v:.0%}": self.extent_ * (u, v) for u, v in shares}
        width, height = self.extent_
        return self._summary(f"Principal surface of {width:.4g} by {height:.4g}", places)

    def _solve(self, X: Any, rows: Floats, weights: Doubles | None) -> core.PrincipalSurface:
        start = None if isinstance(self.init, str) else read_numbers(self.init, "init", 2)
        return observed(
            self.verbose, core.fit_principal_surface, rows, self._options(start), weights
        )
