"""Dimension reduction."""

from covary.reduce._cca import CCA
from covary.reduce._classical_mds import ClassicalMDS
from covary.reduce._factor_analysis import FactorAnalysis
from covary.reduce._isomap import Isomap
from covary.reduce._lle import LocallyLinearEmbedding
from covary.reduce._mds import MDS, StressCurve, stress_curve
from covary.reduce._parallel_analysis import ParallelAnalysis, parallel_analysis
from covary.reduce._pca import PCA
from covary.reduce._principal_curve import PrincipalCurve, PrincipalSurface
from covary.reduce._probabilistic_pca import ProbabilisticPCA
from covary.reduce._procrustes import Procrustes, procrustes
from covary.reduce._rotation import Rotation, rotate

__all__ = [
    "CCA",
    "MDS",
    "PCA",
    "ClassicalMDS",
    "FactorAnalysis",
    "Isomap",
    "LocallyLinearEmbedding",
    "ParallelAnalysis",
    "PrincipalCurve",
    "PrincipalSurface",
    "ProbabilisticPCA",
    "Procrustes",
    "Rotation",
    "StressCurve",
    "parallel_analysis",
    "procrustes",
    "rotate",
    "stress_curve",
]
