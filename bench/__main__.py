"""Races covary against the installed peers, each in a process of its own."""

import argparse
import json
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench import report
from bench.case import Case
from bench.cases import CASES

ROOT = Path(__file__).parent.parent
TIME_LIMIT = 40  # Seconds for one peer's whole process.
CLOSE = 1.5  # A ratio below this is within the swings of a shared machine.


def run_contender(case: Case, contender: str, data_file: Path, patience: float) -> dict[str, Any]:
    command = [sys.executable, "-m", "bench.measure", case.name, contender, str(data_file)]
    command.append(str(patience))
    limit = TIME_LIMIT if len(case.contenders) > 1 else None
    try:
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=limit)
    except subprocess.TimeoutExpired:
        return {"failure": f"over {TIME_LIMIT} s"}
    if sys.platform != "win32" and done.returncode == -signal.SIGALRM:
        return {"failure": f"slower than another peer, over {patience:.1f} s"}
    if done.returncode:
        return {"failure": done.stderr.strip().rpartition("\n")[2] or f"exit {done.returncode}"}
    return json.loads(done.stdout.splitlines()[-1])


def rematch(close: report.Race, data_file: Path) -> report.Race:
    """The median of five fresh races against the fastest peer. The first race does not count."""
    case, peer, races = close.case, close.fastest, []
    for _ in range(5):
        ours, theirs = (run_contender(case, name, data_file, 0) for name in ("covary", peer))
        races.append(report.Race(case, ours, {peer: theirs}))
    races.sort(key=lambda one: one.ratio)
    print("    again:", *(f"{one.ratio:.2f}x" for one in races), file=sys.stderr)
    return races[len(races) // 2]


def race(case: Case, only: list[str] | None) -> report.Race:
    results = {}
    print(case.name, file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        data_file = Path(folder) / "data"
        data_file.write_bytes(pickle.dumps(case.data()))
        for contender in sorted(case.contenders, key=lambda name: name.startswith("sklearn")):
            if only is not None and contender not in ["covary", *only]:
                continue
            # Only the fastest peer counts, so one that is clearly slower is not waited for.
            times = (found["seconds"] for name, found in results.items() if name != "covary")
            patience = min((1 + 2 * seconds for seconds in times), default=0)
            result = run_contender(case, contender, data_file, patience)
            if "seconds" in result:
                results[contender] = result
                note = f"{report.duration(result['seconds'])}, loss {result['loss']:.7g}"
            else:
                note = result.get("failure", "not installed")
            print(f"    {contender}: {note}", file=sys.stderr)
        if "covary" not in results:
            sys.exit("covary failed this case")
        first = report.Race(case, results.pop("covary"), results)
        return rematch(first, data_file) if results and first.ratio < CLOSE else first


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for cases")
    parser.add_argument("--list", action="store_true", help="name the cases, and run none")
    parser.add_argument("--peers", nargs="*", help="race only these peers")
    parser.add_argument("--write", action="store_true", help="put the rows in docs/performance.md")
    options = parser.parse_args()
    chosen = [case for name, case in CASES.items() if re.search(options.pattern, name, re.I)]
    if not chosen:
        parser.error(f"no case matches {options.pattern!r}")
    if options.list:
        print("\n".join(case.name for case in chosen))
        return
    if "OPENBLAS_CORETYPE" in os.environ:
        parser.error(
            "OPENBLAS_CORETYPE may hold the peers back; "
            "run this under `env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE`"
        )
    rows = [race(case, options.peers).cells() for case in chosen]
    print(report.setting(), report.table(rows), sep="\n\n")
    if options.write:
        report.write_into(ROOT / "docs" / "performance.md", rows, CASES)


main()
