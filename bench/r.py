"""Peers in R, which time themselves."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

PACKAGES = ["psych", "GPArotation", "princurve", "vegan", "mclust"]


def _evaluate(code: str) -> str:
    if not shutil.which("Rscript"):
        return ""
    return subprocess.run(["Rscript", "-e", code], capture_output=True, text=True).stdout


def versions() -> str:
    listed = ", ".join(map(repr, PACKAGES))
    return _evaluate(
        f"for (p in c('base', {listed})) if (nzchar(system.file(package = p))) "
        "cat(if (p == 'base') 'R ' else paste0(', ', p, ' '), format(packageVersion(p)), sep = '')"
    )


class RCall:
    """Times `call` on the matrix X, after `setup`. `result` makes a list of the value, `fit`."""

    def __init__(
        self, X: np.ndarray, package: str, call: str, result: str, setup: str = ""
    ) -> None:
        if (
            _evaluate(f"cat(requireNamespace('{package}') && requireNamespace('jsonlite'))")
            != "TRUE"
        ):
            raise ModuleNotFoundError(package)
        self._X = np.asarray(X, float)
        self._code = [f"library({package}); {setup}", call, result]

    def timed(self, seconds: float, slow: float) -> tuple[float, SimpleNamespace]:
        with tempfile.TemporaryDirectory() as folder:
            cells = Path(folder) / "cells"
            self._X.T.tofile(cells)
            arguments = [
                Path(__file__).with_name("time_call.R"),
                cells,
                *self._X.shape,
                seconds,
                slow,
            ]
            command = ["Rscript", *map(str, arguments), *self._code]
            done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(" ".join(done.stderr.split()))
        found = json.loads(done.stdout.splitlines()[-1])
        return found.pop("seconds"), SimpleNamespace(**{k: np.array(v) for k, v in found.items()})
