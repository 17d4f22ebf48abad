"""The cases. To add one, add a line to its method's table, or a module like these."""

from bench.cases import cca, curves, eigen, factor, kmeans, lda, pca, scoring

_MODULES = pca, eigen, factor, cca, curves, kmeans, lda, scoring
CASES = {case.name: case for module in _MODULES for case in module.CASES}
