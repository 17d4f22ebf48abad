"""scikit-learn's protocols. It is imported only inside the functions that it calls itself."""

import inspect
from collections.abc import Callable
from typing import Any


def defaults_of(function: Callable[..., Any]) -> dict[str, Any]:
    """A method's named parameters after `self`, with their defaults."""
    return {
        name: parameter.default
        for name, parameter in list(inspect.signature(function).parameters.items())[1:]
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def tags(kind: str | None, transforms: bool, takes_missing: bool) -> Any:
    from sklearn.utils import (
        ClassifierTags,
        InputTags,
        RegressorTags,
        Tags,
        TargetTags,
        TransformerTags,
    )

    return Tags(
        estimator_type=kind,
        target_tags=TargetTags(
            required=kind in ("classifier", "regressor"), multi_output=kind == "regressor"
        ),
        input_tags=InputTags(allow_nan=takes_missing),
        regressor_tags=RegressorTags() if kind == "regressor" else None,
        transformer_tags=TransformerTags(["float64", "float32"]) if transforms else None,
        classifier_tags=ClassifierTags() if kind == "classifier" else None,
    )


def metadata_request(estimator: Any) -> Any:
    from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

    if hasattr(estimator, "_metadata_request"):  # The name that `clone` copies.
        return get_routing_for_object(estimator._metadata_request)
    request = MetadataRequest(owner=type(estimator).__name__)
    for method in ("fit", "partial_fit", "score"):
        if hasattr(estimator, method):
            for name in defaults_of(getattr(type(estimator), method)).keys() - {"X", "y"}:
                getattr(request, method).add_request(param=name, alias=None)
    return request


def set_request[T](estimator: T, method: str, aliases: dict[str, bool | str | None]) -> T:
    request = metadata_request(estimator)
    for name, alias in aliases.items():
        if name not in getattr(request, method).requests:
            raise TypeError(f"{method} has no parameter {name!r}")
        getattr(request, method).add_request(param=name, alias=alias)
    vars(estimator)["_metadata_request"] = request
    return estimator


def check_same_columns(fitted: list[str], given: list[str]) -> None:
    """The wording is what scikit-learn's estimator checks look for."""
    if given == fitted:
        return

    def section(title: str, names: set[str]) -> str:
        shown = sorted(names)[:5] + ["..."] * (len(names) > 5)
        return title + "".join(f"\n- {name}" for name in shown) + "\n" if names else ""

    details = section("Feature names unseen at fit time:", set(given) - set(fitted))
    details += section("Feature names seen at fit time, yet now missing:", set(fitted) - set(given))
    raise ValueError(
        "The feature names should match those that were passed during fit.\n"
        + (details or "Feature names must be in the same order as they were in fit.\n")
    )
