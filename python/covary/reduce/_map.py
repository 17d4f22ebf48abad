"""What the maps from distances share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from covary._base.estimator import Fitted
from covary._base.exceptions import DisconnectedWarning, RankWarning, warn
from covary._base.objects import OnObjects
from covary._base.parameters import NONE, Rule, integer, one_of
from covary._base.summary import numbered
from covary._base.transformer import Transformer
from covary._base.types import Doubles, Floats

if TYPE_CHECKING:
    from covary._native._covary_core import _Map, _Metric


N_JOBS = integer(-(2**31)) | NONE
#: scikit-learn's choices of a route, for the methods that work on neighbours.
ROUTES = {
    "eigen_solver": one_of("auto", "arpack", "dense"),
    "neighbors_algorithm": one_of("auto", "brute", "kd_tree", "ball_tree"),
    "n_jobs": N_JOBS,
}


class Map[Model: _Map](OnObjects[Model], Transformer[Model]):
    _rules: ClassVar[dict[str, Rule]] = OnObjects._rules | {"n_components": integer(1)}

    embedding_ = Fitted[Doubles]()

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to rows; or with metric="precomputed", to square or condensed dissimilarities."""
        return self._fit_objects(X, self._solve)

    def fit_transform(self, X: Any, y: Any = None, *more: Any, **named: Any) -> Any:
        """Fit, and return a copy of `embedding_`."""
        embedding = self.fit(X, y, *more, **named).embedding_
        is_single = getattr(X, "dtype", None) == np.float32
        return self._in_container(embedding.astype(np.float32 if is_single else float), X)

    def transform(self, X: Any) -> Any:
        """Place new objects, from their rows or their dissimilarities to the training objects."""
        return self._transform(self._model_type.transform, X)

    def _solve(self, rows: Floats, metric: _Metric) -> Model:
        raise NotImplementedError

    def _n_outputs(self) -> int:
        return self._fitted().n_components()

    def _axis_names(self) -> list[str]:
        return numbered("Axis", self._n_outputs())

    def _headline(self, method: str) -> str:
        (objects, axes), metric = (
            self.embedding_.shape,
            self._fitted().field("objects.space.metric"),
        )
        return f"{method} of {objects:,} objects in {axes} dimension(s), from {metric} distances"

    def _if_kept[T](self, name: str, derive: Callable[[], T]) -> T:
        """For attributes that need every dissimilarity, which a large model does not keep."""
        try:
            return derive()
        except ValueError as error:
            raise AttributeError(f"there is no {name}: {error}") from None

    def _warn_of_empty_axes(self) -> None:
        if empty := np.count_nonzero(self._fitted().field("eigenvalues") <= 0):
            warn(RankWarning, f"the last {empty} of the axes have no positive eigenvalue, so are 0")

    def _warn_of_pieces(self) -> None:
        if (pieces := self._fitted().field("pieces")) > 1:
            warn(
                DisconnectedWarning,
                f"the graph of neighbours has {pieces} connected components, which were joined by "
                "their shortest links; more neighbours would give a sounder map",
            )
