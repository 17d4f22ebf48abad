"""Imports the core that was compiled for the best CPU level that this machine can run."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from covary._native import _cpu

_LEVELS = {"v4": 4, "v3": 3, "baseline": 1}


def usable_levels() -> list[str]:
    """The levels that are installed and that this CPU supports, best first."""
    built = _cpu.built_levels.split()
    return [name for name, level in _LEVELS.items() if name in built and level <= _cpu.host_level]


def _choose_level() -> str:
    usable = usable_levels()
    if not usable:
        raise ImportError(
            f"covary was built for the CPU levels '{_cpu.built_levels}', and this CPU has none of "
            "them; install it again on this machine"
        )
    level = os.environ.get("COVARY_CPU_LEVEL") or usable[0]
    if level not in usable:
        raise ImportError(
            f"COVARY_CPU_LEVEL is {level!r}, but this build and CPU allow only: {', '.join(usable)}"
        )
    return level


if TYPE_CHECKING:
    from covary._native import _covary_core as core
else:
    core = import_module(f"covary._native.{_choose_level()}._covary_core")

__all__ = ["core", "usable_levels"]
