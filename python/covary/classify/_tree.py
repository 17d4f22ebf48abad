import math
from typing import Any, ClassVar, Self

import numpy as np

from covary._base.classifier import CLASS_WEIGHT, WithProbabilities
from covary._base.estimator import Fitted
from covary._base.labels import labels_to_text
from covary._base.levels import categorical_places, read_coded, read_mixed
from covary._base.parameters import (
    ARRAY,
    NONE,
    RANDOM_STATE,
    Rule,
    integer,
    is_integer,
    one_of,
    real,
    seed_from,
)
from covary._base.summary import Summary, Table
from covary._base.types import Array, Codes, Doubles, Floats
from covary._native import core
from covary.classify._nodes import Nodes

_SHARE = Rule("a share above 0", lambda value: real(0, 1).accepts(value) and value != 0)
_SUMMARY_DEPTH = 3


class PruningPath(dict[str, Array]):
    """Arrays with an entry for each subtree, as keys and as attributes."""

    def __getattr__(self, name: str) -> Array:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class DecisionTreeClassifier(WithProbabilities[core.Tree]):
    """A classification tree by CART, over every threshold. NaN is a missing cell.

    A frame's text and categorical columns are split by subsets, and its ordered ones by rank. A
    category that a node has not seen goes to its heavier child.

    Parameters
    ----------
    criterion : "gini", "entropy" or "log_loss", default="gini"
    max_depth, max_leaf_nodes : int or None, default=None
    min_samples_split : int or float, default=2
    min_samples_leaf : int or float, default=1
        Rows, or a share of them, whatever their weights.
    min_weight_fraction_leaf, min_impurity_decrease : float, default=0
    max_features : int, float, "sqrt", "log2" or None, default=None
        The columns that each node draws to choose from.
    ccp_alpha : float or "cv", default=0
        Prunes each branch that lowers the impurity by no more than this for each leaf. "cv" picks
        the smallest tree whose cross-validated cost is within a standard error of the least.
    n_folds : int, default=10
        For "cv".
    class_weight : dict, "balanced" or None, default=None
    priors : array of shape (n_classes,), default=None
        The shares that the classes are reweighted to.
    costs : array of shape (n_classes, n_classes), default=None
        `costs[i][j]` is the cost of predicting `classes_[j]` when the truth is `classes_[i]`.
        They shape the splits and `predict`, but not the probabilities.
    categorical_features : list of columns' places, names or flags, default=None
        Further columns whose numbers only name categories. "from_dtype" is the same as None.
    random_state : int, RandomState, Generator or None, default=None
        For `max_features` and the folds. Of equally good splits, the first column's wins.
    splitter : "best"
    monotonic_cst : None
        Random splits and constraints are not supported.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
    is_categorical_ : ndarray of shape (n_features,) or None
        Which columns are split by subsets, if any.
    ccp_alpha_ : float
    pruning_path_ : dict
        `ccp_alphas`, `impurities` and `n_leaves` of each subtree; after "cv", `cv_errors` and
        `cv_standard_errors` too.
    tree_ : the nodes' arrays, as in scikit-learn
    classes_, n_classes_, n_outputs_, max_features_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from covary import DecisionTreeClassifier
    >>> print(DecisionTreeClassifier().fit([[1], [2], [4]], ["a", "a", "b"]).rules())
    root: a (66.7% of 3)
      x0 <= 3.0 or missing: a (100.0% of 2) *
      x0 > 3.0: b (100.0% of 1) *
    """

    _model_type = core.Tree
    _takes_missing = True
    _rules: ClassVar[dict[str, Rule]] = {
        "criterion": one_of("gini", "entropy", "log_loss"),
        "splitter": one_of("best"),
        "max_depth": integer(1) | NONE,
        "min_samples_split": integer(2) | _SHARE,
        "min_samples_leaf": integer(1) | real(0, 1, strict=True),
        "min_weight_fraction_leaf": real(0, 0.5),
        "max_features": integer(1) | _SHARE | one_of("sqrt", "log2") | NONE,
        "random_state": RANDOM_STATE,
        "max_leaf_nodes": integer(2) | NONE,
        "min_impurity_decrease": real(0),
        "class_weight": CLASS_WEIGHT,
        "ccp_alpha": real(0) | one_of("cv"),
        "monotonic_cst": Rule("None, since constraints are not supported", NONE.accepts),
        "n_folds": integer(2),
        "priors": ARRAY | NONE,
        "costs": ARRAY | NONE,
        "categorical_features": ARRAY | one_of("from_dtype") | NONE,
    }

    feature_importances_ = Fitted[Doubles]("importances")
    ccp_alpha_ = Fitted[float]()
    n_classes_ = Fitted[int]()

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float | str = 0.0,
        monotonic_cst: None = None,
        n_folds: int = 10,
        priors: Any = None,
        costs: Any = None,
        categorical_features: Any = None,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.random_state = random_state
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.monotonic_cst = monotonic_cst
        self.n_folds = n_folds
        self.priors = priors
        self.costs = costs
        self.categorical_features = categorical_features

    @property
    def tree_(self) -> Nodes:
        return Nodes(self._fitted(), self._column_names(), self._levels)

    @property
    def pruning_path_(self) -> PruningPath:
        names = {"alphas": "ccp_alphas", "impurities": "impurities", "leaves": "n_leaves"}
        names |= {"errors": "cv_errors", "standard_errors": "cv_standard_errors"}
        path = self._fitted().pruning_path()
        return PruningPath({names[key]: values for key, values in path.items() if len(values)})

    @property
    def n_outputs_(self) -> int:
        self._fitted()
        return 1

    @property
    def max_features_(self) -> int:
        return self._drawn_columns(self.n_features_in_)

    @property
    def is_categorical_(self) -> Array | None:
        columns = np.arange(self.n_features_in_)
        # Labels are kept as text, whatever they were.
        given = self.categorical_features
        keys = {} if self._has_text_columns or given is None else {str(key): key for key in given}
        labels = [keys.get(name, name) for name in self._columns or []]
        places = categorical_places(self._levels, labels, given)
        return np.isin(columns, places) if places else None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features). A weight counts copies of its row."""
        self._check_parameters()
        cells, levels, categorical = read_mixed(X, self.categorical_features)

        def fit(earlier: None, rows: Floats, codes: Any, settings: Any, *rest: Any) -> core.Tree:
            return core.fit_tree(None, rows, codes, settings | {"categorical": categorical}, *rest)

        self._fit_labelled(fit, cells, y, sample_weight)
        self._levels = levels
        return self

    def apply(self, X: Any) -> Codes:
        """Each row's leaf."""
        return self._score(core.Tree.apply, X)

    def decision_path(self, X: Any) -> Any:
        """A SciPy sparse matrix of the nodes that each row passes through."""
        from scipy.sparse import csr_matrix

        nodes, starts = self._score(core.Tree.decision_paths, X)
        shape = len(starts) - 1, len(self._fitted().field("columns"))
        return csr_matrix((np.ones(len(nodes), int), nodes, starts), shape)

    def get_depth(self) -> int:
        """The most splits that a row passes."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self.tree_.n_leaves

    def cost_complexity_pruning_path(
        self, X: Any, y: Any, sample_weight: Any = None
    ) -> PruningPath:
        """The `pruning_path_` of a tree with these parameters. This one is not changed."""
        return type(self)(**self.get_params()).fit(X, y, sample_weight).pruning_path_

    def rules(self, max_depth: int | None = None) -> str:
        """A line for each node, with the very thresholds that are applied. A star marks a leaf."""
        return "\n".join(self.tree_.rules(labels_to_text(self.classes_), max_depth))

    def summary(self) -> Summary:
        """The top of the tree, the importances, and as from R's `printcp` the subtrees."""
        tree, path = self.tree_, self.pruning_path_
        line = f"Classification tree with {tree.n_leaves:,} leaves, of depth {tree.max_depth}"
        order = np.argsort(-self.feature_importances_, kind="stable")
        names = [self._column_names()[column] for column in order]
        leaves = [f"{count:,} leaves" for count in path.pop("n_leaves")[::-1]]
        titles = ["Alpha", "Impurity", "Held-out cost", "Standard error"][: len(path)]
        tables = [
            Table("Importances", names, ["Share"], self.feature_importances_[order]),
            Table("Subtrees", leaves, titles, np.column_stack([*path.values()])[::-1]),
        ]
        lines = [line, *self.rules(_SUMMARY_DEPTH).splitlines()]
        return Summary(lines, tables + self._cost_tables())

    def _read(self, X: Any) -> Floats:
        return super()._read(read_coded(X, self._levels, self._columns, unranked=np.nan))

    def _drawn_columns(self, cols: int) -> int:
        given = self.max_features
        if isinstance(given, str):
            return max(1, int(math.sqrt(cols) if given == "sqrt" else math.log2(cols)))
        return cols if given is None else max(1, int(given if is_integer(given) else given * cols))

    def _settings(self, rows: Floats, classes: Array) -> dict[str, Any]:
        def count(size: float) -> int:
            return int(size) if is_integer(size) else math.ceil(size * len(rows))

        is_random = self.ccp_alpha == "cv" or self.max_features is not None
        return self._class_weights(self.class_weight, classes) | {
            "entropy": self.criterion != "gini",
            "max_depth": self.max_depth or 0,
            "max_leaf_nodes": self.max_leaf_nodes or 0,
            "max_features": self._drawn_columns(rows.shape[1]),
            "min_samples_split": count(self.min_samples_split),
            "min_samples_leaf": count(self.min_samples_leaf),
            "min_weight_fraction_leaf": self.min_weight_fraction_leaf,
            "min_impurity_decrease": self.min_impurity_decrease,
            "priors": self._by_class("priors", classes),
            "costs": self._by_class("costs", classes),
            "ccp_alpha": 0 if self.ccp_alpha == "cv" else self.ccp_alpha,
            "folds": self.n_folds if self.ccp_alpha == "cv" else 0,
            "seed": seed_from(self.random_state) if is_random else 0,
        }
