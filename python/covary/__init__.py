"""Find the structure in multivariate data: reduce, cluster, classify and tour."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from covary._base.exceptions import (
    CollapseWarning,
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
from covary.classify import (
    SVC,
    DecisionTreeClassifier,
    LinearDiscriminantAnalysis,
    LinearSVC,
    MLPClassifier,
    QuadraticDiscriminantAnalysis,
    cost_scorer,
    mean_cost,
)
from covary.cluster import (
    AgglomerativeClustering,
    GapStatistic,
    GaussianMixture,
    KMeans,
    KMedoids,
    ModelBasedClustering,
    adjusted_rand_score,
    cophenetic_correlation,
    cut_tree,
    gap_statistic,
    linkage,
    silhouette_samples,
    silhouette_score,
)
from covary.distances import nearest_neighbors, pairwise_distances
from covary.exploration import Report, explore
from covary.prepare import Pipeline, StandardScaler, TableEncoder, make_pipeline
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
from covary.tour import ProjectionPursuit, Tour, grand_tour, guided_tour, planned_tour

if TYPE_CHECKING:
    from covary import datasets as datasets
    from covary import distributed as distributed
    from covary import plot as plot

__version__: str = _core.build_info()["version"]
__all__ = [
    "CCA",
    "MDS",
    "PCA",
    "SVC",
    "AgglomerativeClustering",
    "ClassicalMDS",
    "CollapseWarning",
    "ConvergenceWarning",
    "DataConversionWarning",
    "DecisionTreeClassifier",
    "DisconnectedWarning",
    "FactorAnalysis",
    "GapStatistic",
    "GaussianMixture",
    "HeywoodWarning",
    "IdentificationWarning",
    "Isomap",
    "KMeans",
    "KMedoids",
    "LinearDiscriminantAnalysis",
    "LinearSVC",
    "LocallyLinearEmbedding",
    "MLPClassifier",
    "ModelBasedClustering",
    "NotFittedError",
    "ParallelAnalysis",
    "Pipeline",
    "PrincipalCurve",
    "PrincipalSurface",
    "ProbabilisticPCA",
    "Procrustes",
    "ProjectionPursuit",
    "QuadraticDiscriminantAnalysis",
    "RankWarning",
    "Report",
    "Rotation",
    "StandardScaler",
    "StressCurve",
    "Summary",
    "TableEncoder",
    "Tour",
    "adjusted_rand_score",
    "build_info",
    "cophenetic_correlation",
    "cost_scorer",
    "cut_tree",
    "explore",
    "gap_statistic",
    "get_num_threads",
    "grand_tour",
    "guided_tour",
    "linkage",
    "load",
    "make_pipeline",
    "mean_cost",
    "nearest_neighbors",
    "pairwise_distances",
    "parallel_analysis",
    "planned_tour",
    "procrustes",
    "rotate",
    "set_num_threads",
    "silhouette_samples",
    "silhouette_score",
    "stress_curve",
]


def __getattr__(name: str) -> Any:
    if name in ("datasets", "distributed", "plot"):
        return import_module(f"covary.{name}")
    raise AttributeError(f"module 'covary' has no attribute {name!r}")
