"""Dimension reduction."""

from covary.reduce._cca import CCA
from covary.reduce._factor_analysis import FactorAnalysis
from covary.reduce._parallel_analysis import ParallelAnalysis, parallel_analysis
from covary.reduce._pca import PCA
from covary.reduce._principal_curve import PrincipalCurve, PrincipalSurface
from covary.reduce._probabilistic_pca import ProbabilisticPCA
from covary.reduce._rotation import Rotation, rotate

__all__ = [
    "CCA",
    "PCA",
    "FactorAnalysis",
    "ParallelAnalysis",
    "PrincipalCurve",
    "PrincipalSurface",
    "ProbabilisticPCA",
    "Rotation",
    "parallel_analysis",
    "rotate",
]
