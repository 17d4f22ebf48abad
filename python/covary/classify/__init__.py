"""Classification."""

from covary.classify._lda import LinearDiscriminantAnalysis

__all__ = ["LinearDiscriminantAnalysis"]
