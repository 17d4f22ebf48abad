"""Dimension reduction."""

from covary.reduce._pca import PCA

__all__ = ["PCA"]
