"""Times one contender on one case, in a process of its own, and prints the result as JSON."""

import json
import pickle
import re
import signal
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.case import ready
from bench.cases import CASES
from bench.r import RCall

SECONDS = 0.4  # Of timing for each contender, or three rounds if that takes longer.
SLOW = 1.5  # A call that takes this long is timed once.


def resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def first_call(run: Callable[[int], Any]) -> tuple[float, float | None, Any]:
    """The seconds, and on Linux the rise in peak memory, which includes code that is paged in."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before = resident_bytes("VmRSS")
    start = time.perf_counter()
    result = run(0)
    seconds = time.perf_counter() - start
    return seconds, resident_bytes("VmHWM") - before if sys.platform == "linux" else None, result


def median_seconds(run: Callable[[int], Any], seeds: int) -> float:
    """The median, over rounds, of the mean time of a call."""
    rounds: list[float] = []
    repeats, deadline = 1, time.perf_counter() + SECONDS
    while len(rounds) < 3 or time.perf_counter() < deadline:
        calls = [*range(seeds)] * repeats
        start = time.perf_counter()
        for seed in calls:
            run(seed)
        seconds = time.perf_counter() - start
        if seconds < 1e-3:  # Too short for the clock.
            repeats *= 4
            continue
        rounds.append(seconds / len(calls))
        if seconds > SLOW:
            break
    return statistics.median(rounds)


def measure(name: str, contender: str, data_file: str, patience: str) -> dict[str, Any]:
    case, data = CASES[name], pickle.loads(Path(data_file).read_bytes())
    try:
        ready(contender)
        run = case.contenders[contender](data)
    except ModuleNotFoundError:
        return {"absent": True}
    if isinstance(run, RCall):
        seconds, result = run.timed(SECONDS, SLOW)
        return {"seconds": seconds, "memory": None, "loss": float(case.loss(data, result))}
    if sys.platform != "win32":  # The alarm ends the process. A patience of 0 sets none.
        signal.setitimer(signal.ITIMER_REAL, float(patience))
    seconds, memory, result = first_call(run)
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_REAL, 0)
    if seconds >= SLOW and case.seeds == 1:
        return {"seconds": seconds, "memory": memory, "loss": float(case.loss(data, result))}
    del result
    seconds = median_seconds(run, case.seeds)
    loss = statistics.mean(float(case.loss(data, run(seed))) for seed in range(case.seeds))
    return {"seconds": seconds, "memory": memory, "loss": loss}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(measure(*sys.argv[1:])))
