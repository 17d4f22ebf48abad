from typing import Any, NamedTuple

from covary._base.exceptions import naming_columns
from covary._base.inputs import read_table
from covary._base.levels import read_ranked
from covary._base.parameters import (
    BOOLEAN,
    NONE,
    RANDOM_STATE,
    check_arguments,
    integer,
    one_of,
    real,
    seed_from,
)
from covary._base.summary import Summary, Table, numbered
from covary._base.types import Doubles
from covary._native import core

_RULES = {
    "n_iter": integer(1),
    "quantile": real(0, 1),
    "scale": BOOLEAN,
    "correlation": one_of("pearson", "polychoric"),
    "permute": BOOLEAN,
    "n_samples": real(2) | NONE,
    "random_state": RANDOM_STATE,
}


class ParallelAnalysis(NamedTuple):
    """What `parallel_analysis` returns. `plot.scree` draws it."""

    n_components: int  #: The leading eigenvalues that exceed their thresholds.
    eigenvalues: Doubles
    thresholds: Doubles

    def summary(self) -> Summary:
        """The eigenvalues beside those of noise."""
        rows = numbered("PC", len(self.eigenvalues))
        cells = list(zip(self.eigenvalues, self.thresholds, strict=True))
        line = f"Parallel analysis: {self.n_components} component(s) stand above the noise"
        return Summary([line], [Table("Eigenvalues", rows, ["Data", "Noise"], cells)])


def parallel_analysis(
    X: Any,
    *,
    n_iter: int = 100,
    quantile: float = 0.95,
    scale: bool = True,
    correlation: str = "pearson",
    permute: bool = False,
    n_samples: float | None = None,
    random_state: Any = 0,
) -> ParallelAnalysis:
    """Horn's choice of the number of factors: the eigenvalues that exceed those of noise.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
        It may have NaN. With `n_samples`, it is a covariance or correlation matrix instead.
    n_iter : int, default=100
        Data sets of independent columns to draw.
    quantile : float, default=0.95
        Of their eigenvalues, which a real one must exceed.
    scale : bool, default=True
        Compare the eigenvalues of correlations, not of covariances.
    correlation : {"pearson", "polychoric"}, default="pearson"
    permute : bool, default=False
        Make the noise by shuffling each column, not from the normal distribution. Always so for
        polychoric correlations and for data with NaN.
    n_samples : int or None, default=None
    random_state : int, RandomState, Generator or None, default=0

    Examples
    --------
    >>> from covary import datasets, parallel_analysis
    >>> parallel_analysis(datasets.load_breast_cancer().data).n_components
    5
    """
    check_arguments("parallel_analysis", _RULES, {k: v for k, v in locals().items() if k != "X"})
    rows, labels = read_table(read_ranked(X)[0] if correlation == "polychoric" else X, "X", True)
    options = n_iter, quantile, scale, correlation == "polychoric", permute
    with naming_columns(labels):
        found = core.parallel_analysis(rows, n_samples, *options, seed_from(random_state))
    return ParallelAnalysis(*found)
