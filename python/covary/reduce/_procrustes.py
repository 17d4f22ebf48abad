from typing import Any, NamedTuple

from covary._base.inputs import read_table
from covary._base.parameters import BOOLEAN, check_arguments
from covary._base.types import Doubles
from covary._native import core


class Procrustes(NamedTuple):
    """What `procrustes` returns."""

    aligned: Doubles  #: scale * source @ rotation + translation
    rotation: Doubles
    scale: float
    translation: Doubles
    disparity: float  #: The squares that are left, as a share of the centred target's.


def procrustes(
    target: Any, source: Any, *, scaling: bool = True, reflection: bool = True
) -> Procrustes:
    """Shift, turn and scale the map `source` to lie as near to `target` as it can.

    Both have a row for each object. The one with fewer columns gets columns of zeros.

    Examples
    --------
    >>> from covary import procrustes
    >>> round(procrustes([[0, 0], [2, 0], [0, 4]], [[5, 5], [5, 6], [3, 5]]).scale, 9)
    2.0
    """
    options = {"scaling": scaling, "reflection": reflection}
    check_arguments("procrustes", dict.fromkeys(options, BOOLEAN), options)
    maps = read_table(target, "target")[0], read_table(source, "source")[0]
    return Procrustes(*core.procrustes(*maps, scaling, reflection))
