"""Names for the types of arrays."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.floating[Any]]]
Doubles: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Codes: TypeAlias = np.ndarray[Any, np.dtype[np.int32]]
Names: TypeAlias = list[str] | None
#: For each column: None if it holds numbers, else "ordered" or "nominal" and then its categories.
Levels: TypeAlias = list[list[str] | None] | None
