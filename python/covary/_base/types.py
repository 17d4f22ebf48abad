"""Names for the types of arrays."""

from typing import Any

import numpy as np

type Array = np.ndarray[Any, np.dtype[Any]]
type Floats = np.ndarray[Any, np.dtype[np.floating[Any]]]
type Doubles = np.ndarray[Any, np.dtype[np.float64]]
type Codes = np.ndarray[Any, np.dtype[np.int32]]
type Names = list[str] | None
#: For each column: None if it holds numbers, else "ordered" or "nominal" and then its categories.
type Levels = list[list[str] | None] | None
