"""What estimators with a `metric` share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

from covary._base.estimator import Estimator
from covary._base.metrics import METRIC, read_objects, read_others
from covary._base.parameters import DICT, NONE, Rule
from covary._base.types import Floats

if TYPE_CHECKING:
    from covary._native._covary_core import _Metric, _Model


class OnObjects[Model: _Model](Estimator[Model]):
    _rules: ClassVar[dict[str, Rule]] = {"metric": METRIC, "metric_params": DICT | NONE}

    metric: Any
    metric_params: dict[str, Any] | None

    def _warn(self) -> None:
        """Of whatever is doubtful in the model just fitted."""

    def _metric(self) -> tuple[str, dict[str, Any] | None]:
        return self.metric, self.metric_params

    def _fit_objects(self, X: Any, solve: Callable[[Floats, _Metric], Model]) -> Self:
        self._check_parameters()
        cells, metric, levels = read_objects(X, *self._metric())
        self._fit(cells, lambda _, rows: solve(rows, metric))
        self._levels = levels
        self._warn()
        return self

    def _read(self, X: Any) -> Floats:
        metric = self._started().field("objects.space.metric")
        return super()._read(read_others(X, metric, self._levels, self._columns))

    def __sklearn_tags__(self) -> Any:
        tags, metric = super().__sklearn_tags__(), self._metric()[0]
        tags.input_tags.pairwise = tags.input_tags.positive_only = metric == "precomputed"
        tags.input_tags.allow_nan = metric == "gower"
        return tags
