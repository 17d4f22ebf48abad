"""The base of every estimator: parameters, fitted state, and the path into the core."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self, overload

import numpy as np

from covary._base import interop, storage
from covary._base.exceptions import NotFittedError, compatible, name_classes, name_columns
from covary._base.inputs import check_order, read_numbers, read_table
from covary._base.parameters import Rule, check_arguments
from covary._base.types import Array, Doubles, Floats, Levels, Names

if TYPE_CHECKING:
    from covary._native._covary_core import _Model


class Fitted[T]:
    """A read-only attribute that comes from the core's model: a field, or a value derived there."""

    def __init__(self, source: str = "") -> None:
        self._source = source

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name
        self._source = self._source or name.removesuffix("_")

    @overload
    def __get__(self, estimator: None, owner: type) -> Self: ...
    @overload
    def __get__(self, estimator: Estimator[Any], owner: type) -> T: ...
    def __get__(self, estimator: Estimator[Any] | None, owner: type) -> Any:
        if estimator is None:
            return self
        model = estimator._fitted()
        value = model.field(self._source)
        return getattr(model, self._source)() if value is None else value

    def __set__(self, estimator: object, value: object) -> None:
        raise AttributeError(f"{self._name} is read-only: it is a view of the fitted model")


class Estimator[Model: _Model]:
    """A subclass names its core model and its parameters' rules, and calls `_fit` and `_score`."""

    _model_type: type[Model]
    _rules: ClassVar[dict[str, Rule]] = {}
    _defaults: ClassVar[dict[str, Any]] = {}
    _estimator_kind: ClassVar[str | None] = None
    _takes_missing = False

    _model: Model | None = None
    _columns: Names = None  # The labels of the training frame's columns, as text.
    _has_text_columns = False
    _classes: Array | None = None
    _levels: Levels = None  # Of the training frame's categorical columns.
    _target_columns: Names = None  # The same for y, if it is a table; [] if it was one flat column.

    def __init_subclass__(cls) -> None:
        cls._defaults = interop.defaults_of(cls.__init__)
        if "_model_type" in vars(cls):
            storage.ESTIMATORS.setdefault(cls._model_type.kind, cls)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters, by name."""
        return {name: getattr(self, name) for name in self._defaults}

    def set_params(self, **params: Any) -> Self:
        """Change parameters. They take effect at the next fit."""
        for name in params.keys() - self._defaults.keys():
            raise ValueError(
                f"Invalid parameter {name!r} for {type(self).__name__}; "
                f"the parameters are {', '.join(self._defaults)}"
            )
        vars(self).update(params)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model for `covary.load`. A failed save leaves the earlier file whole."""
        storage.to_file(self).save(path)

    @property
    def n_features_in_(self) -> int:
        return self._started().n_features

    @property
    def feature_names_in_(self) -> Array:
        if not self._has_text_columns:
            raise AttributeError("feature_names_in_ exists only after a fit on named columns")
        return np.array(self._columns, dtype=object)

    def _name_columns(self, indices: Any) -> str:
        names = [repr(self._columns[i]) if self._columns else str(i) for i in indices[:10]]
        more = f" and {len(indices) - 10} more" * (len(indices) > 10)
        return f"column{'s' * (len(indices) > 1)} {', '.join(names)}{more}"

    def _column_names(self) -> list[str]:
        return self._columns or [f"x{index}" for index in range(self.n_features_in_)]

    def _check_parameters(self) -> None:
        values, defaults = self.__dict__, self._defaults
        changed = {
            name: values[name]
            for name, rule in self._rules.items()
            if values[name] is not defaults.get(name, rule)
        }
        check_arguments(type(self).__name__, self._rules, changed)

    def _started(self) -> Model:
        if self._model is None:
            raise compatible(NotFittedError)(
                f"This {type(self).__name__} is not fitted yet; call fit first"
            )
        return self._model

    def _fitted(self) -> Model:
        """The model, which `partial_fit` may have started without enough rows to determine it."""
        model = self._started()
        if reason := model.field("unready"):
            error = compatible(NotFittedError)(
                f"This {type(self).__name__} is not fitted yet, because the rows so far do not "
                f"determine a model: {reason}"
            )
            raise name_classes(name_columns(error, self._columns), self._classes)
        return model

    def _fit(
        self, X: Any, fit: Callable[[Model | None, Floats], Model], partial: bool = False
    ) -> Self:
        """Calls `fit(earlier, rows)`, and changes nothing unless it succeeds.

        `earlier` is None for a plain fit, and an empty model for the first chunk.
        """
        self._check_parameters()
        earlier = self._model if partial else None
        if earlier is not None:
            rows, columns, are_text = self._read(X), self._columns, self._has_text_columns
        else:
            rows, labels = read_table(X, "X", self._takes_missing)
            columns = labels and [str(label) for label in labels]
            are_text = labels is not None and all(isinstance(label, str) for label in labels)
            earlier = self._model_type() if partial else None
        try:
            self._model = fit(earlier, rows)
        except ValueError as error:
            raise name_columns(error, columns) from None
        self._columns, self._has_text_columns = columns, are_text
        return self

    def _fit_covariance(
        self, covariance: Any, mean: Any, fit: Callable[[Floats, Doubles | None], Model]
    ) -> Self:
        columns = getattr(covariance, "columns", ())
        check_order(covariance, "the covariance", columns)
        center = None if mean is None else read_numbers(mean, "mean", 1, columns)
        return self._fit(covariance, lambda _, cells: fit(cells, center))

    def _read(self, X: Any) -> Floats:
        """Rows for the fitted model, once their columns are known to be its own."""
        expected = self._started().n_features
        rows, labels = read_table(X, "X", self._takes_missing)
        if labels is not None and self._columns is not None:
            interop.check_same_columns(self._columns, [str(label) for label in labels])
        if rows.shape[1] != expected:
            raise ValueError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting "
                f"{expected} features as input."
            )
        return rows

    def _score[T](self, method: Callable[[Any, Any], T | None], X: Any) -> T:
        """An array that is ready goes straight to the core, with no check in Python."""
        try:
            result = method(self._model or self._started(), X)
        except ValueError as error:
            self._fitted()
            raise name_columns(error, self._columns) from None
        return self._score(method, self._read(X)) if result is None else result

    def __repr__(self) -> str:
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(self._defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __getstate__(self) -> dict[str, Any]:
        state = dict(self.__dict__)
        if self._model is not None:
            state["_model"] = storage.to_file(self).to_bytes()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if isinstance(self._model, bytes):
            self._model = storage.model_from_bytes(self._model_type, self._model)

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None and not self._model.field("unready")

    def __sklearn_tags__(self) -> Any:
        return interop.tags(self._estimator_kind, hasattr(self, "transform"), self._takes_missing)

    def get_metadata_routing(self) -> Any:
        """For scikit-learn's metadata routing."""
        return interop.metadata_request(self)

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """Say whether scikit-learn should route `sample_weight` to `fit`."""
        return interop.set_request(self, "fit", requests)

    def set_partial_fit_request(self, **requests: bool | str | None) -> Self:
        """Say whether scikit-learn should route `sample_weight` to `partial_fit`."""
        return interop.set_request(self, "partial_fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Say whether scikit-learn should route `sample_weight` to `score`."""
        return interop.set_request(self, "score", requests)
