from typing import TYPE_CHECKING, Any, NamedTuple

from covary._base.exceptions import ParameterError, warn_unless_converged
from covary._base.inputs import read_table
from covary._base.interop import defaults_of
from covary._base.parameters import (
    BOOLEAN,
    NONE,
    RANDOM_STATE,
    check_arguments,
    integer,
    one_of,
    real,
    seed_from,
)
from covary._base.types import Doubles
from covary._native import core

if TYPE_CHECKING:
    from covary._native._covary_core import _RotationOptions

METHODS = ("varimax", "quartimax", "promax", "oblimin", "geomin")  # In the core's order.
_RULES = {
    "method": one_of(*METHODS),
    "normalize": BOOLEAN | NONE,
    "power": real(1),
    "gamma": real(-1e6, 1),
    "delta": real(1e-12),
    "n_init": integer(1, 100_000),
    "max_iter": integer(1),
    "random_state": RANDOM_STATE,
}


class Rotation(NamedTuple):
    """What `rotate` returns."""

    loadings: Doubles  #: Columns x factors: the given loadings times `rotation_matrix`.
    rotation_matrix: Doubles
    factor_correlation: Doubles  #: With which `loadings` imply the same covariance as before.


def rotate(
    loadings: Any,
    method: str = "varimax",
    *,
    normalize: bool | None = None,
    power: float = 4,
    gamma: float = 0,
    delta: float = 0.01,
    n_init: int = 10,
    max_iter: int = 5000,
    random_state: Any = 0,
) -> Rotation:
    """Turn the loadings of uncorrelated factors, or of PCA, toward simple structure.

    The factors come back in order of falling explained variance, each with a positive sum.

    Parameters
    ----------
    loadings : array of shape (n_features, n_factors)
    method : {"varimax", "quartimax", "promax", "oblimin", "geomin"}, default="varimax"
        The first two keep the factors uncorrelated.
    normalize : bool or None, default=None
        Give each row unit length while it is rotated (Kaiser). By default only for varimax and
        promax, as in R.
    power, gamma, delta : float
        The constants of promax, oblimin and geomin.
    n_init : int, default=10
        Starts: the loadings as given, and then random turns of them. The best wins.
    max_iter : int, default=5000
    random_state : int, RandomState, Generator or None, default=0

    Examples
    --------
    >>> from covary import rotate
    >>> rotate([[0.6, 0.6], [0.5, 0.5], [0.4, -0.4]]).loadings.round(2) + 0
    array([[0.85, 0.  ],
           [0.71, 0.  ],
           [0.  , 0.57]])
    """
    settings = {name: value for name, value in locals().items() if name in _RULES}
    *found, converged = core.rotate(read_table(loadings, "loadings")[0], core_options(settings))
    warn_unless_converged(converged, "the rotation", max_iter)
    return Rotation(*found)


_DEFAULTS = defaults_of(rotate)


def core_options(settings: dict[str, Any]) -> _RotationOptions:
    """From any of the arguments of `rotate`, by name."""
    for name in settings.keys() - _RULES.keys():
        raise ParameterError(f"a rotation has no option {name!r}; it has {', '.join(_RULES)}")
    check_arguments("rotate", _RULES, settings)
    values = _DEFAULTS | settings
    return (
        METHODS.index(values["method"]),
        values["normalize"],
        values["power"],
        values["gamma"],
        values["delta"],
        values["n_init"],
        values["max_iter"],
        seed_from(values["random_state"]),
    )
