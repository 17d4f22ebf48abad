"""The table of results."""

import math
import platform
import re
from collections.abc import Container
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import covary
from bench import r
from bench.case import Case

HEADER = [
    "Case",
    "Ratio",
    "Goal",
    "covary",
    "Fastest peer",
    "Extra MB: ours, peer's",
    "Loss: ours, peer's",
]
PEERS = [
    "scikit-learn",
    "scikit-learn-intelex",
    "aoclda",
    "onnxruntime",
    "statsmodels",
    "scikit-bio",
    "s_gd2",
    "tapkee",
    "fastcluster",
    "kmedoids",
    "quitefastmst",
    "scipy",
    "numpy",
]


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


@dataclass
class Race:
    case: Case
    ours: dict[str, Any]
    peers: dict[str, dict[str, Any]]

    @property
    def fastest(self) -> str:
        return min(self.peers, key=lambda name: self.peers[name]["seconds"])

    @property
    def ratio(self) -> float:
        return self.peers[self.fastest]["seconds"] / self.ours["seconds"]

    def cells(self) -> list[str]:
        sides, race = [self.ours], ["", "", duration(self.ours["seconds"]), "none"]
        if self.peers:
            sides.append(self.peers[self.fastest])
            race[0] = f"{self.ratio:.1f}x"
            race[1] = f"{self.case.goal:g}x" + " (missed)" * (self.ratio < self.case.goal)
            race[3] = f"{self.fastest} {duration(sides[1]['seconds'])}"
        return [
            self.case.name,
            *race,
            ", ".join("?" if s["memory"] is None else f"{s['memory'] / 1e6:.0f}" for s in sides),
            ", ".join(f"{side['loss']:.7g}" for side in sides),
        ]


def table(rows: list[list[str]]) -> str:
    """Markdown, with the worst ratio for its goal first, and the cases with no peer last."""

    def share_of_goal(row: list[str]) -> float:
        ratio, goal = (float(cell.split("x")[0] or "nan") for cell in row[1:3])
        return math.inf if math.isnan(ratio) else ratio / goal

    rows = [HEADER, ["---"] * len(HEADER), *sorted(rows, key=share_of_goal)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def setting() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    info = covary.build_info()
    installed = {package.name: package.version for package in metadata.distributions()}
    return (
        f"{names[0] if names else platform.machine()}, {info['num_threads']} threads, "
        f"{platform.system()}, Python {platform.python_version()}. covary {info['version']} at "
        f"level {info['cpu_level']}, built by {info['compiler']} with Eigen {info['eigen']}. "
        + ", ".join(f"{name} {installed[name]}" for name in PEERS if name in installed)
        + f". {r.versions()}"
    )


def write_into(page: Path, rows: list[list[str]], names: Container[str]) -> None:
    """Between the page's two markers, replaces these rows and drops those not in `names`."""
    start, end = "<!-- bench:start -->", "<!-- bench:end -->"
    before, rest = page.read_text(encoding="utf-8").split(start)
    body, after = rest.split(end)
    earlier = [[cell.strip() for cell in line.split("|")[1:-1]] for line in body.splitlines()]
    merged = {row[0]: row for row in earlier + rows if row and row[0] in names}
    body = f"{start}\n{setting()}\n\n{table(list(merged.values()))}\n{end}"
    page.write_text(before + body + after, encoding="utf-8")
