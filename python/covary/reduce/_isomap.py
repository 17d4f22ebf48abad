from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from covary._base.estimator import Fitted
from covary._base.metrics import POWER
from covary._base.parameters import NONE, RANDOM_STATE, Rule, integer, one_of, real, seed_from
from covary._base.summary import Summary, Table
from covary._base.types import Codes, Doubles, Floats
from covary._native import core
from covary.reduce._map import ROUTES, Map

if TYPE_CHECKING:
    from covary._native._covary_core import _Metric


class Isomap(Map[core.Isomap]):
    """Classical scaling of the shortest paths through a graph of neighbours.

    Axes come in order of falling eigenvalue, each with its largest coordinate positive.

    Parameters
    ----------
    n_neighbors : int or None, default=5
    radius : float or None, default=None
        Exactly one of these two must be None.
    n_components : int, default=2
    n_landmarks : int or None, default=None
        Find the paths from only this many objects, drawn at random.
    metric : str, default="minkowski"
        As in `pairwise_distances`, or "precomputed".
    p : float, default=2
    metric_params : dict or None, default=None
    random_state : int, RandomState, Generator or None, default=0
    eigen_solver, tol, max_iter, path_method, neighbors_algorithm, n_jobs
        Accepted for scikit-learn's sake. They only pick a route to the answer, and have no effect.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    eigenvalues_, residual_variance_ : ndarray of shape (n_components,)
        The second is one less the squared correlation of the geodesics with the distances in the
        first 1, 2 and more axes.
    dist_matrix_ : ndarray of shape (n_samples, n_samples)
        The geodesics, computed afresh at each use.
    edges_ : ndarray of shape (n_edges, 2)
    n_connected_components_ : int
        Of the graph, before its pieces were joined.
    landmarks_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from covary import Isomap
    >>> corner = [[0, 2], [0, 1], [0, 0], [1, 0], [3, 0]]
    >>> Isomap(n_neighbors=1, n_components=1).fit_transform(corner).ravel().round(1)
    array([-2.2, -1.2, -0.2,  0.8,  2.8])
    """

    _model_type = core.Isomap
    _rules: ClassVar[dict[str, Rule]] = {
        **Map._rules,
        **ROUTES,
        "n_neighbors": integer(1) | NONE,
        "radius": real(0) | NONE,
        "n_landmarks": integer(2) | NONE,
        "tol": real(0),
        "max_iter": integer(1) | NONE,
        "path_method": one_of("auto", "FW", "D"),
        "p": POWER,
        "random_state": RANDOM_STATE,
    }

    eigenvalues_ = Fitted[Doubles]()
    residual_variance_ = Fitted[Doubles]()
    n_connected_components_ = Fitted[int]("pieces")
    landmarks_ = Fitted[Codes]()

    def __init__(
        self,
        *,
        n_neighbors: int | None = 5,
        radius: float | None = None,
        n_components: int = 2,
        n_landmarks: int | None = None,
        eigen_solver: str = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        path_method: str = "auto",
        neighbors_algorithm: str = "auto",
        n_jobs: int | None = None,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.n_components = n_components
        self.n_landmarks = n_landmarks
        self.eigen_solver = eigen_solver
        self.tol = tol
        self.max_iter = max_iter
        self.path_method = path_method
        self.neighbors_algorithm = neighbors_algorithm
        self.n_jobs = n_jobs
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.random_state = random_state

    @property
    def dist_matrix_(self) -> Doubles:
        return self._fitted().geodesics()

    @property
    def edges_(self) -> Codes:
        order, degrees, links = map(self._fitted().field, ("order", "degrees", "links"))
        ends = np.column_stack([order.repeat(degrees), order[links]])
        once: Codes = ends[ends[:, 0] < ends[:, 1]]
        return once

    def reconstruction_error(self) -> float:
        """The norm of the geodesics' inner products that the axes leave out, over the objects."""
        return float(self._fitted().field("reconstruction_error"))

    def summary(self) -> Summary:
        """The graph, and each axis's eigenvalue and residual variance."""
        lines = [
            self._headline("Isomap"),
            f"{len(self._fitted().field('links')) // 2:,} links, from "
            f"{self.n_connected_components_} connected component(s)",
        ]
        cells = [self.eigenvalues_, self.residual_variance_]
        table = Table("Axes", ["Eigenvalue", "Residual variance"], self._axis_names(), cells)
        return Summary(lines, [table])

    def _metric(self) -> tuple[str, dict[str, Any] | None]:
        if self.metric != "minkowski":
            return super()._metric()
        return self.metric, {"p": self.p, **(self.metric_params or {})}

    def _solve(self, rows: Floats, metric: _Metric) -> core.Isomap:
        if (self.n_neighbors is None) == (self.radius is None):
            raise ValueError("set one of n_neighbors and radius, and the other to None")
        reach = self.n_neighbors or 0, -1 if self.radius is None else self.radius
        landmarks = self.n_landmarks or 0, seed_from(self.random_state)
        return core.fit_isomap(rows, metric, self.n_components, *reach, *landmarks)

    def _warn(self) -> None:
        self._warn_of_pieces()
        self._warn_of_empty_axes()
