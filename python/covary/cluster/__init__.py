"""Clustering."""

from covary.cluster._kmeans import KMeans

__all__ = ["KMeans"]
