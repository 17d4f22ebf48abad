"""Plots of fitted models. Each takes `ax=None`, returns the axes, and never calls `show`."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ImportError("covary.plot needs matplotlib: pip install matplotlib")

from covary.plot._classify import classes, confusion_matrix, decision_regions
from covary.plot._cluster import bic, clusters, elbow, gap, silhouettes, uncertainty
from covary.plot._dendrogram import dendrogram
from covary.plot._factor import canonical_pairs, loadings
from covary.plot._machines import loss_curve, margin
from covary.plot._manifold import curve, surface
from covary.plot._maps import embedding, neighbor_graph, residual_variance, shepard, stress_curve
from covary.plot._reduce import biplot, component_images, scores, scree
from covary.plot._tour import tour_frame, view
from covary.plot._tree import pruning, tree

__all__ = [
    "bic",
    "biplot",
    "canonical_pairs",
    "classes",
    "clusters",
    "component_images",
    "confusion_matrix",
    "curve",
    "decision_regions",
    "dendrogram",
    "elbow",
    "embedding",
    "gap",
    "loadings",
    "loss_curve",
    "margin",
    "neighbor_graph",
    "pruning",
    "residual_variance",
    "scores",
    "scree",
    "shepard",
    "silhouettes",
    "stress_curve",
    "surface",
    "tour_frame",
    "tree",
    "uncertainty",
    "view",
]
