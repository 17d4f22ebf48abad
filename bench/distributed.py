"""Races dask-ml on one cluster, on rows read from files: python -m bench.distributed"""

import re
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster

import covary
from bench import data
from bench.measure import resident_bytes

ROWS, COLUMNS, GROUPS = 100_000, 40, 8  # Of a chunk, which has 32 MB.
FILES = 10
LIMIT = 700e6  # Bytes for each of two workers. dask-ml's PCA exceeds it, so the race has none.


def table(folder: Path, chunks: int) -> da.Array:
    """Each chunk is read anew in each pass. Past the last file, they repeat."""
    parts = (dask.delayed(np.load)(folder / f"{i % FILES}.npy") for i in range(chunks))
    return da.concatenate([da.from_delayed(part, (ROWS, COLUMNS), float) for part in parts])


def forget_peak() -> int:
    Path("/proc/self/clear_refs").write_text("5")
    return resident_bytes("VmRSS")


def report(client: Client, name: str, fit: Callable[[], Any], X: np.ndarray) -> None:
    workers, own, start = client.run(forget_peak), forget_peak(), time.perf_counter()
    model = fit()
    seconds, peaks = time.perf_counter() - start, client.run(resident_bytes, "VmHWM")
    rise = max(peaks[worker] - workers.get(worker, 0) for worker in peaks)
    megabytes = f"{rise / 1e6:.0f}, {(resident_bytes('VmHWM') - own) / 1e6:.0f}"
    if hasattr(model, "cluster_centers_"):
        loss = np.min([np.sum((X - c) ** 2, axis=1) for c in model.cluster_centers_], axis=0).mean()
    else:
        loss = 1 - (X @ model.components_.T).var(axis=0).sum() / X.var(axis=0).sum()
    print(f"| {name} | {seconds:.2f} | {megabytes} | {loss:.6g} |", flush=True)


def run(folder: Path, X: np.ndarray, limit: float, jobs: list[tuple[str, int]]) -> None:
    from dask_ml.cluster import KMeans
    from dask_ml.decomposition import PCA

    fit, start = covary.distributed.fit, {"init": X[:GROUPS], "max_iter": 5, "tol": 0}
    fits: dict[str, Callable[[da.Array], Any]] = {
        "covary PCA(5)": lambda rows: fit(covary.PCA(5), rows),
        "dask-ml PCA(5)": lambda rows: PCA(5).fit(rows),
        "covary KMeans(8), 5 steps": lambda rows: fit(covary.KMeans(8, **start), rows),
        "dask-ml KMeans(8), 5 steps": lambda rows: KMeans(8, **start).fit(rows),
        "covary KMeans(8)": lambda rows: fit(covary.KMeans(8, random_state=0), rows),
        "dask-ml KMeans(8)": lambda rows: KMeans(8, random_state=0).fit(rows),
    }
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=limit, **options) as cluster,
        Client(cluster) as client,
    ):
        for pattern, chunks in jobs:
            rows = table(folder, chunks)
            for name in filter(re.compile(pattern).search, fits):
                if "KMeans(8)," in name or "PCA" in name:  # So that imports are not timed.
                    fits[name](table(folder, 4)[::500])
                title = f"{name}, {rows.nbytes / 1e9:.2g} GB" + ", limited" * (limit > 0)
                report(client, title, partial(fits[name], rows), X)


def main(folder: Path) -> None:
    X = data.make(f"overlap {FILES * ROWS}x{COLUMNS}", GROUPS).X
    for i, part in enumerate(np.split(X, FILES)):
        np.save(folder / f"{i}.npy", part)
    print("| Fit | Seconds | Extra MB: a worker, the client | Loss |\n| --- | --- | --- | --- |")
    run(folder, X[::10], 0, [("", 15)])
    run(folder, X[::10], LIMIT, [(r"covary.*\)$", 150)])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
