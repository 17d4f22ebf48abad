"""Find the structure in multivariate data: reduce, cluster and classify."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from covary._base.exceptions import (
    ConvergenceWarning,
    DataConversionWarning,
    HeywoodWarning,
    IdentificationWarning,
    NotFittedError,
    RankWarning,
)
from covary._base.runtime import build_info, get_num_threads, set_num_threads
from covary._base.storage import load
from covary._base.summary import Summary
from covary._native import core as _core
from covary.classify import LinearDiscriminantAnalysis
from covary.cluster import KMeans
from covary.reduce import (
    CCA,
    PCA,
    FactorAnalysis,
    ParallelAnalysis,
    PrincipalCurve,
    PrincipalSurface,
    ProbabilisticPCA,
    Rotation,
    parallel_analysis,
    rotate,
)

if TYPE_CHECKING:
    from covary import datasets as datasets
    from covary import plot as plot

__version__: str = _core.build_info()["version"]
__all__ = [
    "CCA",
    "PCA",
    "ConvergenceWarning",
    "DataConversionWarning",
    "FactorAnalysis",
    "HeywoodWarning",
    "IdentificationWarning",
    "KMeans",
    "LinearDiscriminantAnalysis",
    "NotFittedError",
    "ParallelAnalysis",
    "PrincipalCurve",
    "PrincipalSurface",
    "ProbabilisticPCA",
    "RankWarning",
    "Rotation",
    "Summary",
    "build_info",
    "get_num_threads",
    "load",
    "parallel_analysis",
    "rotate",
    "set_num_threads",
]


def __getattr__(name: str) -> Any:
    if name in ("datasets", "plot"):
        return import_module(f"covary.{name}")
    raise AttributeError(f"module 'covary' has no attribute {name!r}")
