"""Explores the Landsat pixels, prints what it found, and saves the report."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from covary import datasets, explore
from covary._base.inputs import Cells


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m covary", description=__doc__)
    parser.add_argument("report", nargs="?", type=Path, default=Path("covary.html"))
    path = parser.parse_args().report

    landsat = datasets.load_landsat()
    report = explore(
        Cells(landsat.data, list(landsat.feature_names)), landsat.target_names[landsat.target]
    )
    print(f"Landsat: the land cover under 3 x 3 pixels in 4 bands\n\n{report}")
    if find_spec("matplotlib") is None:
        print("\nNo report was saved, because its pictures need matplotlib: pip install matplotlib")
        return
    try:
        report.to_html(path)
    except OSError as error:
        parser.exit(1, f"cannot save the report: {error}\n")
    print(f"\nSaved the report to {path}")


if __name__ == "__main__":
    main()
