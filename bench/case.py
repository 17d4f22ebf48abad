"""What a benchmark case is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.r import RCall


@dataclass(frozen=True)
class Data:
    X: Any
    y: np.ndarray


#: Imports a library and prepares it, untimed, and returns the call to time. That takes a seed,
#: or is made in R.
Contender = Callable[[Data], Callable[[int], Any] | RCall]


@dataclass(frozen=True)
class Case:
    name: str
    data: Callable[[], Data]
    contenders: Mapping[str, Contender]  #: "covary" and its peers.
    #: Of what the timed call returned, recomputed in NumPy. Lower is better.
    loss: Callable[[Data, Any], float]
    goal: float  #: The ratio to the fastest peer that we aim for.
    seeds: int = 1  #: If the work depends on the seed, time and loss are means over this many.


def ready(library: str) -> None:
    """The PCA of intelex 2026.2 imports a function that scikit-learn 1.10 does not have."""
    if library == "intelex":
        from sklearn.utils import extmath

        extmath.stable_cumsum = np.cumsum
