"""Errors and warnings, which scikit-learn's handlers and filters catch too."""

import functools
import re
import sys
import warnings
from typing import Any

from covary._base.types import Array, Names


class NotFittedError(ValueError, AttributeError):
    """The estimator has no model yet."""


class ParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value."""


class ConvergenceWarning(UserWarning):
    """An iteration ended short of what was asked, as by reaching `max_iter`."""


class DataConversionWarning(UserWarning):
    """Input had an unexpected shape, and was converted."""


class RankWarning(UserWarning):
    """The rows span fewer dimensions than the model has."""


class HeywoodWarning(UserWarning):
    """The factors explain all of a column's variance, so its uniqueness is held at a bound."""


class IdentificationWarning(UserWarning):
    """There are more factors than the columns can determine."""


class DisconnectedWarning(UserWarning):
    """The graph of neighbours was in pieces, which were joined by their shortest links."""


class CollapseWarning(UserWarning):
    """A component of a mixture has next to no spread in some direction."""


def _rebuild[E: Exception](kind: type[E], message: str) -> E:
    return compatible(kind)(message)


@functools.cache
def _join(ours: Any, theirs: Any) -> Any:
    members = {"__module__": "covary", "__reduce__": lambda self: (_rebuild, (ours, str(self)))}
    return type(ours.__name__, (ours, theirs), members)


def compatible[E: Exception](kind: type[E]) -> type[E]:
    """`kind`, or if scikit-learn is loaded a subclass of it and of its namesake there."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), kind.__name__, None)
    ours: Any = kind
    return kind if theirs is None else _join(ours, theirs)


def warn(kind: type[Warning], message: str) -> None:
    """Warns at the first caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("covary."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, compatible(kind), stacklevel=level)


def warn_unless_converged(converged: bool, what: str, max_iter: int) -> None:
    if not converged:
        warn(ConvergenceWarning, f"{what} did not converge in max_iter={max_iter}; raise it")


def _name_numbered[E: Exception](error: E, word: str, names: list[Any]) -> E:
    by_number = {f"{word} {index}": f"{word} {name!r}" for index, name in enumerate(names)}
    error.args = (
        re.sub(rf"\b{word} \d+", lambda match: by_number.get(match[0], match[0]), str(error)),
    )
    return error


def name_columns[E: Exception](error: E, names: Names) -> E:
    """Turns "column 3" in an error of the core's into "column 'age'"."""
    return _name_numbered(error, "column", names or [])


def name_classes[E: Exception](error: E, classes: Array | None) -> E:
    """The same for "class 3"."""
    return _name_numbered(error, "class", [] if classes is None else classes.tolist())


class naming_columns:
    """Applies `name_columns` to a block's errors. `contextmanager` would add a microsecond."""

    def __init__(self, names: Names) -> None:
        self.names = names

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, ValueError):
            raise name_columns(error, self.names) from None
