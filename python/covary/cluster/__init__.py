"""Clustering."""

from covary.cluster._agglomerative import AgglomerativeClustering
from covary.cluster._gaussian_mixture import GaussianMixture
from covary.cluster._hierarchy import cophenetic_correlation, cut_tree, linkage
from covary.cluster._kmeans import KMeans
from covary.cluster._kmedoids import KMedoids
from covary.cluster._model_based import ModelBasedClustering
from covary.cluster._quality import (
    GapStatistic,
    adjusted_rand_score,
    gap_statistic,
    silhouette_samples,
    silhouette_score,
)

__all__ = [
    "AgglomerativeClustering",
    "GapStatistic",
    "GaussianMixture",
    "KMeans",
    "KMedoids",
    "ModelBasedClustering",
    "adjusted_rand_score",
    "cophenetic_correlation",
    "cut_tree",
    "gap_statistic",
    "linkage",
    "silhouette_samples",
    "silhouette_score",
]
