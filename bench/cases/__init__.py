"""The cases. To add one, add a line to its method's table, or a module like these."""

from bench.cases import cca, curves, distances, eigen, factor, kmeans, lda, maps, pca, scoring

_MODULES = pca, eigen, factor, cca, curves, distances, maps, kmeans, lda, scoring
CASES = {case.name: case for module in _MODULES for case in module.CASES}
