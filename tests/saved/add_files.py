"""Saves a model of each kind in today's format, with its scores. Existing files are left alone.

Run from the project's root: PYTHONPATH=tests python tests/saved/add_files.py
"""

import json
from pathlib import Path

import pandas as pd

import covary
from helpers import MAKERS, blobs, scores


def pipeline():
    steps = covary.TableEncoder(), covary.StandardScaler(), covary.PCA(2)
    return covary.make_pipeline(*steps, covary.QuadraticDiscriminantAnalysis())


if __name__ == "__main__":
    X, y = blobs(30, 4, spread=1)
    for name, make in {**MAKERS, "pipeline": pipeline}.items():
        model = make().fit(pd.DataFrame(X, columns=list("abcd")), y)
        draft = Path(__file__).with_name("draft")
        model.save(draft)
        path = draft.with_name(
            f"{name}-v{int.from_bytes(draft.read_bytes()[8:12], 'little')}.covary"
        )
        if path.exists():
            draft.unlink()
            continue
        draft.rename(path)
        record = {"X": X[:4], **scores(model, X[:4])}
        text = json.dumps({key: values.tolist() for key, values in record.items()})
        path.with_suffix(".json").write_text(text + "\n")
