"""Estimators to and from the model file. The core reads and writes it; this adds the names."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from covary._base.labels import labels_from_text, labels_to_text
from covary._native import core

if TYPE_CHECKING:
    from covary._base.estimator import Estimator
    from covary._native._covary_core import _Model


#: The estimator for each kind of model. A file can pick only from these, so loading runs no code.
ESTIMATORS: dict[str, type[Estimator[Any]]] = {}


def _storable(value: Any, default: Any) -> Any:
    """Arrays become lists. A function or a generator is not data, so it reverts to the default."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, dict):
        return {str(key): _storable(item, None) for key, item in value.items()}
    array = np.asarray(value)
    return array.tolist() if array.dtype.kind in "biufU" else default


def _class_weights(estimator: Estimator[Any]) -> list[float | None] | None:
    given = getattr(estimator, "class_weight", None)
    if not isinstance(given, dict) or estimator._classes is None:
        return None
    return [_storable(given.get(label), None) for label in estimator._classes.tolist()]


def to_file(estimator: Estimator[Any]) -> core.ModelFile:
    import json

    classes = estimator._classes
    settings = {
        "parameters": {
            name: _storable(value, estimator._defaults[name])
            for name, value in estimator.get_params().items()
            if name in estimator._rules
        },
        # JSON's keys are text, so these are kept in the order of the classes.
        "class_weight": _class_weights(estimator),
        "text_columns": estimator._has_text_columns,
        "label_type": None if classes is None else classes.dtype.str,
        "target_columns": estimator._target_columns,
        "output": getattr(estimator, "_sklearn_output_config", None),
    }
    labels = [] if classes is None else labels_to_text(classes)
    levels = [
        core.Levels(names[1:], names[0] == "ordered") if names else core.Levels([], False)
        for names in estimator._levels or []
    ]
    description = core.Description(estimator._columns or [], labels, json.dumps(settings), levels)
    file: core.ModelFile = estimator._started().to_file(description)
    return file


def steps_to_file(steps: list[tuple[str, Estimator[Any]]]) -> core.ModelFile:
    import json

    names = json.dumps({"names": [name for name, _ in steps]})
    return core.ModelFile.pipeline([to_file(step) for _, step in steps], names)


def model_from_bytes[Model: _Model](model_type: type[Model], data: bytes) -> Model:
    return model_type.from_file(core.ModelFile.from_bytes(data))


def load(path: str | os.PathLike[str]) -> Any:
    """The fitted estimator that `save` wrote, in Python or in C++. Loading runs no stored code."""
    file = core.ModelFile.open(path)
    if file.kind() != "pipeline":
        return _from_file(file)
    import json

    from covary.prepare import Pipeline, make_pipeline

    core.Scorer(file)  # Checks that the steps fit each other.
    steps = [_from_file(step) for step in file.steps()]
    if not (settings := file.description().settings):
        return make_pipeline(*steps)
    try:
        return Pipeline(list(zip(map(str, json.loads(settings)["names"]), steps, strict=True)))
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise ValueError(f"the model file is damaged: {error}") from None


def _from_file(file: core.ModelFile) -> Estimator[Any]:
    if file.kind() not in ESTIMATORS:
        raise ValueError(f"the file holds a {file.kind()!r} model, which needs a newer covary")
    estimator = ESTIMATORS[file.kind()]()
    estimator._model = estimator._model_type.from_file(file)
    try:
        _describe(estimator, file.description())
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"the model file is damaged: {error}") from None
    return estimator


def _describe(estimator: Estimator[Any], description: core.Description) -> None:
    import json

    settings = json.loads(description.settings or "{}")
    for name, value in settings.get("parameters", {}).items():
        is_tuple = isinstance(value, list) and isinstance(estimator._defaults.get(name), tuple)
        estimator.set_params(**{name: tuple(value) if is_tuple else value})
    if settings.get("output"):
        vars(estimator)["_sklearn_output_config"] = settings["output"]
    if (targets := settings.get("target_columns")) is not None:
        estimator._target_columns = [str(name) for name in targets]
    if levels := description.levels:
        if len(levels) != estimator.n_features_in_:
            raise ValueError("its categories do not match its columns")
        estimator._levels = [
            ["ordered" if own.is_ordered else "nominal", *own.names] if own.names else None
            for own in levels
        ]
    if columns := description.column_names:
        if len(columns) != estimator.n_features_in_:
            raise ValueError("its column names do not match its columns")
        estimator._columns = columns
        estimator._has_text_columns = settings.get("text_columns", True)
    if estimator._estimator_kind == "classifier":
        count, texts = estimator._started().n_classes(), description.class_labels
        label_type = settings.get("label_type") or "U"
        estimator._classes = labels_from_text(texts, label_type) if texts else np.arange(count)
        if len(estimator._classes) != count:
            raise ValueError("its class labels do not match its classes")
        if weights := settings.get("class_weight"):
            pairs = zip(estimator._classes.tolist(), weights, strict=True)
            estimator.set_params(class_weight={k: w for k, w in pairs if w is not None})
