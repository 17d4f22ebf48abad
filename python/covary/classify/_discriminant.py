"""What linear and quadratic discriminant analysis share."""

from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from covary._base.classifier import WithDecisions, WithProbabilities
from covary._base.estimator import Fitted
from covary._base.exceptions import name_classes, name_columns
from covary._base.inputs import read_table, read_weights
from covary._base.labels import encode_labels
from covary._base.parameters import ARRAY, BOOLEAN, NONE, Rule, one_of, real
from covary._base.types import Array, Codes, Doubles, Floats

if TYPE_CHECKING:
    from covary._native._covary_core import _Decider


class LeaveOneOut(NamedTuple):
    """What each row is given by the model of all the other rows."""

    predictions: Array
    probabilities: Doubles


class Discriminant[Model: _Decider](WithDecisions[Model], WithProbabilities[Model]):
    _rules: ClassVar[dict[str, Rule]] = {
        "shrinkage": real(0, 1) | one_of("auto") | NONE,
        "priors": ARRAY | NONE,
        "store_covariance": BOOLEAN,
        "tol": real(0),
        "covariance_estimator": Rule("None (use shrinkage instead)", NONE.accepts),
        "costs": ARRAY | NONE,
    }
    _fitter: staticmethod[..., Model]
    _leaver: staticmethod[..., tuple[Codes, Doubles]]

    priors_ = Fitted[Doubles]()
    means_ = Fitted[Doubles]()
    shrinkage_ = Fitted[Doubles]()
    shrinkage: float | str | None
    tol: float

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features). A weight counts copies of its row."""
        self._fit_labelled(self._fitter, X, y, sample_weight)._warn()
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a chunk of any size. The result equals one `fit` of all the rows so far.

        If the first chunk may lack a class, list them all in `classes`.
        """
        return self._fit_labelled(self._fitter, X, y, sample_weight, True, classes)

    def leave_one_out(self, X: Any, y: Any, sample_weight: Any = None) -> LeaveOneOut:
        """Classify each row by the model of all the others, in closed form.

        Uses this estimator's parameters, and neither needs nor changes a fit. Priors and the
        shrinkage target stay those of all the rows. Of a weighted row, one copy is left out.
        """
        self._check_parameters()
        (rows, columns), (codes, classes) = read_table(X), encode_labels(y)
        settings, weights = self._settings(rows, classes), read_weights(sample_weight, len(rows))
        try:
            choices, probabilities = self._leaver(None, rows, codes, settings, weights, None)
        except ValueError as error:
            raise name_classes(name_columns(error, columns), classes) from None
        return LeaveOneOut(classes.take(choices), probabilities)

    def _warn(self) -> None:
        """Of whatever is doubtful in the model just fitted."""

    def _settings(self, rows: Floats, classes: Array) -> dict[str, Any]:
        return {
            "priors": self._by_class("priors", classes),
            "costs": self._by_class("costs", classes),
            "shrinkage": 0.0 if isinstance(self.shrinkage, str) else self.shrinkage or 0.0,
            "ledoit_wolf": isinstance(self.shrinkage, str),
            "tol": self.tol,
        }
