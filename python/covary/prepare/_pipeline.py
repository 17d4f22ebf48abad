import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from operator import is_
from types import MethodType
from typing import Any, Self

from covary._base import interop, storage
from covary._base.estimator import Estimator
from covary._base.exceptions import ParameterError, name_columns
from covary._base.inputs import Cells, read_table
from covary._base.summary import Summary
from covary._base.types import Array
from covary._native import core

# In the order of the core's enum.
_OUTPUTS = ("transform", "predict_proba", "predict_log_proba", "decision_function", "score_samples")


class _FromLastStep:
    """A method that a pipeline has only if its last step does."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._name = function, function.__name__
        self.__doc__ = function.__doc__

    def __get__(self, pipeline: Pipeline | None, owner: type) -> Callable[..., Any]:
        if pipeline is None:
            return self._function
        getattr(pipeline._last(), self._name)
        return MethodType(self._function, pipeline)


class Pipeline:
    """Estimators in a row, fitted together, saved as one file and scored in one native call.

    It has the scoring methods of its last step. Rows go through all the steps a block at a time.

    Parameters
    ----------
    steps : list of (name, estimator)
        covary's estimators. All but the last have `transform`, or are "passthrough". A step's
        parameter is `name__parameter`.

    Examples
    --------
    >>> from covary import PCA, SVC, StandardScaler, datasets, make_pipeline
    >>> X, y = datasets.load_breast_cancer(return_X_y=True)
    >>> round(make_pipeline(StandardScaler(), PCA(5), SVC()).fit(X, y).score(X, y), 2)
    0.97
    """

    _native: tuple[list[Any], core.Scorer] | None = None  # With the models that it was made of.

    def __init__(self, steps: list[tuple[str, Any]]) -> None:
        self.steps = steps

    @property
    def named_steps(self) -> dict[str, Any]:
        return dict(self.steps)

    @property
    def classes_(self) -> Array:
        classes: Array = self._last().classes_
        return classes

    @property
    def n_features_in_(self) -> int:
        return int(self._active()[0].n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        names: Array = self._active()[0].feature_names_in_
        return names

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Self:
        """Fit each step to what the one before gives. If one fails, none is changed.

        `sample_weight` goes to every step, and `name__argument` to one.
        """
        self._fit(X, y, sample_weight, params, "fit")
        return self

    @_FromLastStep
    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        """Fit, and return what the last step makes of the rows."""
        return self._fit(X, y, sample_weight, params, "fit_transform")

    @_FromLastStep
    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        """Fit, and return the last step's labels."""
        return self._fit(X, y, sample_weight, params, "fit_predict")

    @_FromLastStep
    def predict(self, X: Any) -> Any:
        """Each row's class or cluster."""
        last = self._last()
        if last._estimator_kind == "regressor":
            return last.predict(self._prepared(X))
        codes = self._score(core.Scorer.predict, X)
        return codes if last._classes is None else last._classes.take(codes)

    @_FromLastStep
    def transform(self, X: Any) -> Any:
        """What the last step makes of the rows."""
        return self._last()._in_container(self._output("transform", X), X)

    @_FromLastStep
    def predict_proba(self, X: Any) -> Any:
        """The probability of each class or component."""
        return self._output("predict_proba", X)

    @_FromLastStep
    def predict_log_proba(self, X: Any) -> Any:
        """The logarithms of `predict_proba`."""
        return self._output("predict_log_proba", X)

    @_FromLastStep
    def decision_function(self, X: Any) -> Any:
        """The last step's decision values."""
        if getattr(self._last(), "decision_function_shape", None) == "ovo":
            return self._last().decision_function(self._prepared(X))
        scores = self._output("decision_function", X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @_FromLastStep
    def score_samples(self, X: Any) -> Any:
        """The log density of each row, as the last step sees it."""
        return self._output("score_samples", X)[:, 0]

    @_FromLastStep
    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """The last step's score."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._last().score(self._prepared(X), y, **weights)

    @_FromLastStep
    def inverse_transform(self, X: Any) -> Any:
        """Back through every step."""
        for step in reversed(self._active()):
            X = step.inverse_transform(X)
        return X

    @_FromLastStep
    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The names of the columns that `transform` returns."""
        for step in self._active():
            input_features = step.get_feature_names_out(input_features)
        return input_features

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make `transform` return an array ("default"), or a "pandas" or "polars" frame."""
        if hasattr(self._last(), "set_output"):
            self._last().set_output(transform=transform)
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """`steps`; if `deep`, also each step by its name, and its parameters."""
        params: dict[str, Any] = {"steps": self.steps}
        for name, step in self.steps if deep else []:
            own = step.get_params() if hasattr(step, "get_params") else {}
            params |= {name: step} | {f"{name}__{key}": value for key, value in own.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Replace steps, or change their parameters."""
        self.steps = params.pop("steps", self.steps)
        if params.keys() & self.named_steps.keys():
            self.steps = [(name, params.pop(name, step)) for name, step in self.steps]
        for name, own in self._by_step(params).items():
            self.named_steps[name].set_params(**own)
        return self

    def summary(self) -> Summary:
        """Each step's summary."""
        lines, tables = [], []
        for name, step in self._named_active():
            own = step.summary()
            lines += [f"{name}: {line}" for line in own.lines]
            for table in own.tables:
                table.title = f"{name}: {table.title}"
                tables.append(table)
        return Summary(lines, tables)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted steps for `covary.load`. A failed save leaves the earlier file whole."""
        storage.steps_to_file(self._named_active()).save(path)

    def _last(self) -> Any:
        last = self.steps[-1][1]
        return self._active()[-1] if last is None or isinstance(last, str) else last

    def _named_active(self) -> list[tuple[str, Any]]:
        return [(name, step) for name, step in self.steps if step not in (None, "passthrough")]

    def _active(self) -> list[Any]:
        return [step for _, step in self._named_active()]

    def _by_step(self, params: dict[str, Any]) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        for key, value in params.items():
            name, _, own = key.partition("__")
            if name not in self.named_steps or not own:
                raise ValueError(
                    f"Invalid parameter {key!r}; the steps are {list(self.named_steps)}"
                )
            found.setdefault(name, {})[own] = value
        return found

    def _check_steps(self) -> None:
        steps = self._named_active()
        if not steps or len(self.named_steps) != len(self.steps):
            raise ParameterError(
                "a pipeline needs at least one step, and a different name for each"
            )
        for name, step in steps:
            if not isinstance(step, Estimator):
                raise ParameterError(
                    f"the step {name!r} is a {type(step).__module__}.{type(step).__name__}, but "
                    "must be covary's; scikit-learn's Pipeline takes a mixture of both"
                )
            if not hasattr(step, "transform") and name != steps[-1][0]:
                raise ParameterError(f"the step {name!r} has no transform, so it must be the last")

    def _fitted_steps(self) -> list[Any]:
        self._check_steps()
        for step in self._active():
            step._fitted()
        return self._active()

    def _drafts(self) -> Iterator[tuple[str, Any]]:
        """Copies of the steps to fit. The steps take their state once all have been fitted."""
        self._check_steps()
        steps = self._named_active()
        drafts = [object.__new__(type(step)) for _, step in steps]
        for (name, step), draft in zip(steps, drafts, strict=True):
            vars(draft).update(vars(step))
            yield name, draft
        for (_, step), draft in zip(steps, drafts, strict=True):
            vars(step).update(vars(draft))

    def _fit(self, X: Any, y: Any, weights: Any, params: dict[str, Any], method: str) -> Any:
        shared, own = {} if weights is None else {"sample_weight": weights}, self._by_step(params)
        rows = X
        for name, step in self._drafts():
            arguments = shared | own.get(name, {})
            for key in arguments.keys() - interop.defaults_of(type(step).fit).keys():
                raise TypeError(
                    f"the step {name!r} takes no {key}; give it to others as name__{key}"
                )
            if name == self._named_active()[-1][0]:
                result = getattr(step, method)(rows, y, **arguments)
                if hasattr(result, "index") and hasattr(X, "index") and not callable(X.index):
                    result.index = X.index
                continue
            step.fit(rows, y, **arguments)
            names = step.get_feature_names_out().tolist()
            rows = Cells(read_table(step.transform(rows), takes_missing=True)[0], names)
        return result

    def _prepared(self, X: Any) -> Any:
        """What the last step is given."""
        for step in self._active()[:-1]:
            X = step.transform(X)
        return X

    def _output(self, method: str, X: Any) -> Any:
        return self._score(core.Scorer.score, X, _OUTPUTS.index(method))

    def _score(self, method: Callable[..., Any], X: Any, *arguments: int) -> Any:
        models = [getattr(step, "_model", None) for _, step in self.steps]
        native = self._native
        if (
            native is None
            or len(models) != len(native[0])
            or not all(map(is_, models, native[0], strict=True))
        ):
            self._fitted_steps()
            native = self._native = models, core.Scorer(storage.steps_to_file(self._named_active()))
        try:
            result = method(native[1], X, *arguments)
        except ValueError as error:
            later = re.match(r"in the input of step (\d+)", str(error))
            raise name_columns(
                error, self._active()[int(later[1]) if later else 0]._columns
            ) from None
        return (
            self._score(method, self._active()[0]._read(X), *arguments)
            if result is None
            else result
        )

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, which: int | str | slice) -> Any:
        if isinstance(which, slice):
            return Pipeline(self.steps[which])
        return self.named_steps[which] if isinstance(which, str) else self.steps[which][1]

    def __repr__(self) -> str:
        return f"Pipeline({self.steps!r})"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_native"}

    def __sklearn_is_fitted__(self) -> bool:
        return all(step.__sklearn_is_fitted__() for step in self._active())

    def __sklearn_tags__(self) -> Any:
        tags, steps = self._last().__sklearn_tags__(), self._active()
        tags.input_tags = steps[0].__sklearn_tags__().input_tags
        return tags


def make_pipeline(*steps: Any) -> Pipeline:
    """A `Pipeline` of `steps`, each named after its class.

    A step that is itself a pipeline, scikit-learn's too, gives its own steps, fitted or not. So
    `make_pipeline(sklearn_pipeline)` converts one.
    """
    named = [pair for step in steps for pair in _flattened(type(step).__name__.lower(), step)]
    counts, seen = Counter(name for name, _ in named), Counter[str]()
    for place, (name, step) in enumerate(named):
        seen[name] += 1
        named[place] = f"{name}-{seen[name]}" if counts[name] > 1 else name, step
    pipeline = Pipeline(named)
    pipeline._check_steps()
    return pipeline


def _flattened(name: str, step: Any) -> list[tuple[str, Any]]:
    if not hasattr(step, "steps"):
        return [(step if name == "str" else name, step)]
    return [pair for own in step.steps for pair in _flattened(*own)]
