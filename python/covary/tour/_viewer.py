"""Puts a tour's numbers and the viewer's files together as one page."""

import base64
import html
import json
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from covary._base.colors import COLORS
from covary.tour._tour import Tour

_SCRIPTS = ("table.js", "geometry.js", "scatter.js", "parallel.js", "viewer.js")


def page(tour: Tour, max_rows: int) -> str:
    shown, (groups, codes) = tour._sample(max_rows), tour._groups()
    cells = tour.rows[shown]
    with np.errstate(over="ignore"):
        fits_float32 = bool((cells.astype(np.float32) == cells).all())
    numbers = shown if tour.row_numbers is None else tour.row_numbers[shown]
    contents = {
        "names": tour.names,
        "groups": groups,
        "colors": COLORS,
        "total": len(tour.rows),
        "reach": tour._reach(),
        "stops": tour.stops.tolist(),
        "fitsFloat32": fits_float32,
        "cells": _packed(cells, "<f4" if fits_float32 else "<f8"),
        "numbers": _packed(numbers, "<f8"),
        "codes": _packed(codes[shown], "<i4"),
        "center": _packed(tour.center, "<f8"),
        "scaling": _packed(tour.scaling, "<f8"),
        "frames": _packed(tour.frames, "<f8"),
    }
    return Template(_asset("viewer.html")).substitute(
        style=_asset("viewer.css"),
        data=json.dumps(contents).replace("<", "\\u003c"),  # So that no name can end the element.
        script="\n".join(map(_asset, _SCRIPTS)),
    )


def framed(text: str) -> str:
    """A page as an element of another, from which it is kept apart."""
    return (
        '<iframe title="Tour" sandbox="allow-scripts" allow="clipboard-write" '
        f'style="width:100%;height:720px;border:0" srcdoc="{html.escape(text)}"></iframe>'
    )


def _asset(name: str) -> str:
    return (files("covary.tour") / "assets" / name).read_text(encoding="utf-8")


def _packed(values: Any, dtype: str) -> str:
    return base64.b64encode(np.ascontiguousarray(values, dtype).tobytes()).decode()
