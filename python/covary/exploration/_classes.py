"""The section on predicting the labels."""

import warnings
from typing import Any

import numpy as np

from covary._base.exceptions import ConvergenceWarning, RankWarning
from covary._base.inputs import Cells
from covary._base.levels import nominal_places
from covary._base.summary import Table
from covary._base.types import Array
from covary.classify import (
    SVC,
    DecisionTreeClassifier,
    LinearDiscriminantAnalysis,
    LinearSVC,
    MLPClassifier,
    QuadraticDiscriminantAnalysis,
)
from covary.exploration._report import Section
from covary.exploration._study import Study
from covary.prepare import StandardScaler, TableEncoder, make_pipeline

_FOLDS = 5
_MOST_CLASSES = 50
_RULE_LEAVES = 8


def compare_classifiers(study: Study, y: Array) -> Section:
    rows, labels = study.cells[study.sample], y[study.sample]
    classes, counts = np.unique(labels, return_counts=True)
    if not 2 <= len(classes) <= min(_MOST_CLASSES, len(labels) / 4) or np.sort(counts)[-2] < 2:
        return Section(
            "Classes", f"Not compared: {len(classes):,} classes are too many or too few."
        )
    order, folds = (
        np.random.default_rng(study.seed).permutation(len(labels)),
        np.zeros(len(labels), int),
    )
    folds[order[np.argsort(labels[order], kind="stable")]] = np.arange(len(labels)) % _FOLDS
    nominal, notes = nominal_places(study.encoder._levels), study.sampling_note(study.sample)
    settings: Any = study.encoder.get_params() | {"categorical_features": nominal}
    found = {}
    for name, model in _candidates(study.seed).items():
        fresh = make_pipeline(TableEncoder(**settings), StandardScaler(), model)
        try:
            with warnings.catch_warnings():  # A model is judged here by its held-out rows alone.
                warnings.simplefilter("ignore", ConvergenceWarning)
                warnings.simplefilter("ignore", RankWarning)
                found[name] = [
                    fresh.fit(rows[folds != fold], labels[folds != fold]).score(
                        rows[folds == fold], labels[folds == fold]
                    )
                    for fold in range(_FOLDS)
                ]
                study.keep(name, model.fit(Cells(study.scaled[study.sample], study.names), labels))
        except ValueError as error:
            notes.append(f"The {name} could not be fitted: {error}.")
    names = sorted(found, key=lambda name: -np.mean(found[name]))
    study.report.accuracies = {name: float(np.mean(found[name])) for name in names}
    cells = [[np.mean(found[name]), np.std(found[name], ddof=1) / _FOLDS**0.5] for name in names]
    table = Table(f"Over {_FOLDS} folds", names, ["Accuracy", "Standard error"], cells, decimals=3)

    tree = DecisionTreeClassifier(
        max_leaf_nodes=_RULE_LEAVES,
        ccp_alpha="cv",
        categorical_features=nominal,
        random_state=study.seed,
    )
    is_used = np.isin(np.arange(rows.shape[1]), study.encoder.sources_)
    tree.fit(
        Cells(np.where(is_used, rows, 0), study.encoder._columns), labels
    )._levels = study.encoder._levels
    study.report.models["rules"] = tree
    guess, best = counts.max() / len(labels), cells[0][0]
    finding = f"The {names[0]} gets {best:.1%} of held-out rows right; a guess, {guess:.1%}."
    if best < guess + 3 * np.sqrt(guess * (1 - guess) / len(labels)):
        finding = f"No classifier clearly beats guessing the commonest class ({guess:.1%})."
    panels: list[Any] = [lambda plot, ax: plot.tree(tree, max_depth=4, ax=ax)]
    return Section(
        "Classes", finding, notes, [table], panels * (tree.get_n_leaves() > 1), tree.rules()
    )


def _candidates(seed: int) -> dict[str, Any]:
    return {
        "linear discriminant": LinearDiscriminantAnalysis(shrinkage="auto"),
        "quadratic discriminant": QuadraticDiscriminantAnalysis(pooling=0.1, reg_param=0.01),
        "pruned tree": DecisionTreeClassifier(ccp_alpha="cv", n_folds=5, random_state=seed),
        "linear SVM": LinearSVC(),
        "kernel SVM": SVC(C=3),
        "network": MLPClassifier(tol=1e-3, random_state=seed),
    }
