"""Declarative checks of estimators' parameters."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from covary._base.exceptions import ParameterError

_MAX_COUNT = 2**31 - 1


class Rule:
    """A test of a parameter's value, with words for what passes. Rules combine with `|`."""

    def __init__(self, words: str, accepts: Callable[[Any], bool]) -> None:
        self.words = words
        self.accepts = accepts

    def __or__(self, other: Rule) -> Rule:
        first, second = self.accepts, other.accepts
        return Rule(f"{self.words} or {other.words}", lambda value: first(value) or second(value))


def is_integer(value: object) -> bool:
    return type(value) is int or isinstance(value, np.integer)


def integer(least: int, most: int = _MAX_COUNT) -> Rule:
    return Rule(
        f"an integer from {least} to {most}",
        lambda value: is_integer(value) and least <= value <= most,
    )


def real(least: float, most: float = math.inf, *, strict: bool = False) -> Rule:
    """A finite number between the bounds; with `strict`, not on them."""

    def accepts(value: Any) -> bool:
        if not (isinstance(value, float | np.floating) or is_integer(value)):
            return False
        inside = least < value < most if strict else least <= value <= most
        return bool(inside) and math.isfinite(value)

    if most == math.inf:
        return Rule(f"a number {'above' if strict else 'of at least'} {least}", accepts)
    return Rule(f"a number {'strictly ' * strict}between {least} and {most}", accepts)


def one_of(*choices: str) -> Rule:
    return Rule(
        " or ".join(map(repr, choices)), lambda value: isinstance(value, str) and value in choices
    )


NONE = Rule("None", lambda value: value is None)
INFINITY = Rule("infinity", lambda value: isinstance(value, float) and value == math.inf)
BOOLEAN = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
CALLABLE = Rule("a function", callable)
DICT = Rule("a dict", lambda value: isinstance(value, dict))
ARRAY = Rule(
    "an array", lambda value: isinstance(value, list | tuple | range) or hasattr(value, "shape")
)
VERBOSE = BOOLEAN | integer(0)
RANDOM_STATE = (
    integer(0, 2**64 - 1)
    | NONE
    | Rule(
        "a NumPy RandomState or Generator",
        lambda value: isinstance(value, np.random.RandomState | np.random.Generator),
    )
)


def check_arguments(owner: str, rules: Mapping[str, Rule], values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if not rules[name].accepts(value):
            raise ParameterError(
                f"the {name!r} parameter of {owner} must be {rules[name].words}; got {value!r}"
            )


def seed_from(random_state: Any) -> int:
    """The core's seed. As in scikit-learn, `None` draws it from NumPy's global state."""
    if is_integer(random_state):
        return int(random_state)
    return int((np.random if random_state is None else random_state).random() * 2**53)
