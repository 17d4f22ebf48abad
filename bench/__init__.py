"""Races covary against its peers: `python -m bench --help`."""

import os

# It would hold the peers' OpenBLAS to an older instruction set than covary's.
os.environ.pop("OPENBLAS_CORETYPE", None)
