"""Fit to Dask arrays and data frames, and score them lazily."""

from covary.distributed._fit import fit
from covary.distributed._score import predict, predict_proba, transform

__all__ = ["fit", "predict", "predict_proba", "transform"]
