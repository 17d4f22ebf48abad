"""The cases. To add one, add a line to its method's table, or a module like these."""

from importlib import import_module

_MODULES = ["pca", "eigen", "factor", "cca", "curves", "distances", "maps", "kmeans", "mixture"]
_MODULES += ["medoids", "hierarchy", "lda", "classifiers", "pursuit", "scoring", "options"]
CASES = {
    case.name: case for name in _MODULES for case in import_module(f"bench.cases.{name}").CASES
}
