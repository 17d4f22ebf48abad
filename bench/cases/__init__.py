"""The cases. To add one, add a line to its method's table, or a module like these."""

from bench.cases import kmeans, lda, pca, scoring

CASES = {case.name: case for module in (pca, kmeans, lda, scoring) for case in module.CASES}
