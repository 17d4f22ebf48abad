"""Real data sets that ship with the package."""

import csv
import gzip
from importlib.resources import files
from typing import Any

import numpy as np

__all__ = ["Bunch", "load_breast_cancer", "load_landsat"]

_LANDSAT_ROWS = {"all": slice(None), "train": slice(4435), "test": slice(4435, None)}
_LAND_COVERS = [
    "red soil",
    "cotton crop",
    "grey soil",
    "damp grey soil",
    "vegetation stubble",
    "very damp grey soil",
]


class Bunch(dict[str, Any]):
    """A dictionary whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def load_landsat(*, subset: str = "all", return_X_y: bool = False, as_frame: bool = False) -> Any:
    """Statlog Landsat: 36 pixel values and 6 kinds of land cover (A. Srinivasan, UCI, CC BY 4.0).

    Parameters
    ----------
    subset : "all", "train" or "test", default="all"
        All 6,435 rows, the first 4,435, or the last 2,000.
    return_X_y : bool, default=False
        Return `(data, target)` instead of a `Bunch`.
    as_frame : bool, default=False
        Return pandas objects instead of arrays.

    Returns
    -------
    Bunch with `data`, `target`, `feature_names`, `target_names`, `frame` and `DESCR`.
    """
    if subset not in _LANDSAT_ROWS:
        raise ValueError(f"subset must be 'all', 'train' or 'test'; got {subset!r}")
    return _load("landsat", _LAND_COVERS, _LANDSAT_ROWS[subset], return_X_y, as_frame)


def load_breast_cancer(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """Wisconsin Diagnostic Breast Cancer: 569 patients (Wolberg and others, UCI, CC BY 4.0).

    Target 0 is malignant and 1 benign, as in scikit-learn. The parameters and the result are
    those of `load_landsat`.
    """
    return _load("breast_cancer", ["malignant", "benign"], slice(None), return_X_y, as_frame)


def _load(name: str, classes: list[str], rows: slice, return_X_y: bool, as_frame: bool) -> Any:
    folder = files(__name__) / "data"
    text = gzip.decompress((folder / f"{name}.csv.gz").read_bytes()).decode()
    header, *records = csv.reader(text.splitlines())
    data: Any = np.array([record[:-1] for record in records[rows]], dtype=np.float64)
    target: Any = np.array([classes.index(record[-1]) for record in records[rows]])
    frame = None
    if as_frame:
        import pandas as pd

        data, target = pd.DataFrame(data, columns=header[:-1]), pd.Series(target, name="target")
        frame = pd.concat([data, target], axis=1)
    if return_X_y:
        return data, target
    return Bunch(
        data=data,
        target=target,
        frame=frame,
        feature_names=np.array(header[:-1]),
        target_names=np.array(classes),
        DESCR=(folder / f"{name}.txt").read_text(encoding="utf-8"),
    )
