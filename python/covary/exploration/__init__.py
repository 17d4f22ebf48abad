"""What is in a table, in one call."""

from covary.exploration._explore import explore
from covary.exploration._report import Report

__all__ = ["Report", "explore"]
