from typing import TYPE_CHECKING, Any, ClassVar

from covary._base.estimator import Fitted
from covary._base.exceptions import ConvergenceWarning, warn
from covary._base.parameters import RANDOM_STATE, Rule, integer, one_of, real
from covary._base.summary import Summary, Table
from covary._base.types import Floats
from covary._native import core
from covary.reduce._map import ROUTES, Map

if TYPE_CHECKING:
    from covary._native._covary_core import _Metric


class LocallyLinearEmbedding(Map[core.Lle]):
    """The map in which the weights that rebuild each object from its neighbours still do.

    Copies of an object count once, and share its place. The axes are centred and orthonormal, and
    come in order of rising error, each with its largest coordinate positive.

    Parameters
    ----------
    n_neighbors : int or "auto", default="auto"
        "auto" is 8 more than `n_components`. With fewer, the axes are often mere spikes.
    n_components : int, default=2
    reg : float, default=1e-3
        Times its trace, is added to each neighbourhood's Gram matrix.
    method : {"standard", "modified"}, default="standard"
        The second gives each object several sets of weights, which distorts a sheet far less.
    metric : str, default="euclidean"
        As in `pairwise_distances`, or "precomputed".
    metric_params : dict or None, default=None
    eigen_solver, tol, max_iter, hessian_tol, modified_tol, neighbors_algorithm, random_state
        These and `n_jobs` are accepted for scikit-learn's sake, and have no effect.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    reconstruction_error_ : float
    n_connected_components_ : int
        Of the graph, before its pieces were joined.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> import numpy as np
    >>> from covary import LocallyLinearEmbedding
    >>> turn = np.linspace(0, 5, 50) ** 1.2
    >>> line = LocallyLinearEmbedding(n_components=1).fit_transform(np.c_[np.cos(turn), turn])
    >>> bool(abs(np.corrcoef(line[:, 0], turn)[0, 1]) > 0.99)
    True
    """

    _model_type = core.Lle
    _rules: ClassVar[dict[str, Rule]] = {
        **Map._rules,
        **ROUTES,
        "n_neighbors": integer(1) | one_of("auto"),
        "reg": real(0),
        "tol": real(0),
        "max_iter": integer(1),
        "method": one_of("standard", "modified"),
        "hessian_tol": real(0),
        "modified_tol": real(0),
        "random_state": RANDOM_STATE,
    }

    n_connected_components_ = Fitted[int]("pieces")

    def __init__(
        self,
        *,
        n_neighbors: int | str = "auto",
        n_components: int = 2,
        reg: float = 1e-3,
        eigen_solver: str = "auto",
        tol: float = 1e-6,
        max_iter: int = 100,
        method: str = "standard",
        hessian_tol: float = 1e-4,
        modified_tol: float = 1e-12,
        neighbors_algorithm: str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.reg = reg
        self.eigen_solver = eigen_solver
        self.tol = tol
        self.max_iter = max_iter
        self.method = method
        self.hessian_tol = hessian_tol
        self.modified_tol = modified_tol
        self.neighbors_algorithm = neighbors_algorithm
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.metric = metric
        self.metric_params = metric_params

    @property
    def reconstruction_error_(self) -> float:
        return float(self._fitted().field("errors").sum())

    def summary(self) -> Summary:
        """The graph, and each axis's reconstruction error."""
        field = self._fitted().field
        lines = [
            self._headline("Locally linear embedding"),
            f"{field('objects.count'):,} distinct objects, {field('n_neighbors')} neighbours, "
            f"{self.n_connected_components_} connected component(s)",
        ]
        return Summary(lines, [Table("Axes", ["Error"], self._axis_names(), field("errors"))])

    def _solve(self, rows: Floats, metric: _Metric) -> core.Lle:
        neighbors = 0 if isinstance(self.n_neighbors, str) else self.n_neighbors
        options = self.n_components, neighbors, self.reg, self.method == "modified"
        return core.fit_lle(rows, metric, *options)

    def _warn(self) -> None:
        self._warn_of_pieces()
        if not self._fitted().field("convergence.converged"):
            warn(ConvergenceWarning, "the eigenvectors did not converge; raise n_neighbors or reg")
