"""Find the structure in multivariate data: reduce, cluster and classify."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from covary._base.exceptions import (
    ConvergenceWarning,
    DataConversionWarning,
    DisconnectedWarning,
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
from covary.distances import nearest_neighbors, pairwise_distances
from covary.reduce import (
    CCA,
    MDS,
    PCA,
    ClassicalMDS,
    FactorAnalysis,
    Isomap,
    LocallyLinearEmbedding,
    ParallelAnalysis,
    PrincipalCurve,
    PrincipalSurface,
    ProbabilisticPCA,
    Procrustes,
    Rotation,
    StressCurve,
    parallel_analysis,
    procrustes,
    rotate,
    stress_curve,
)

if TYPE_CHECKING:
    from covary import datasets as datasets
    from covary import plot as plot

__version__: str = _core.build_info()["version"]
__all__ = [
    "CCA",
    "MDS",
    "PCA",
    "ClassicalMDS",
    "ConvergenceWarning",
    "DataConversionWarning",
    "DisconnectedWarning",
    "FactorAnalysis",
    "HeywoodWarning",
    "IdentificationWarning",
    "Isomap",
    "KMeans",
    "LinearDiscriminantAnalysis",
    "LocallyLinearEmbedding",
    "NotFittedError",
    "ParallelAnalysis",
    "PrincipalCurve",
    "PrincipalSurface",
    "ProbabilisticPCA",
    "Procrustes",
    "RankWarning",
    "Rotation",
    "StressCurve",
    "Summary",
    "build_info",
    "get_num_threads",
    "load",
    "nearest_neighbors",
    "pairwise_distances",
    "parallel_analysis",
    "procrustes",
    "rotate",
    "set_num_threads",
    "stress_curve",
]


def __getattr__(name: str) -> Any:
    if name in ("datasets", "plot"):
        return import_module(f"covary.{name}")
    raise AttributeError(f"module 'covary' has no attribute {name!r}")
