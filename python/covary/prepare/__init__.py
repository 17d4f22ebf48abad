"""Making a table ready, and chaining steps."""

from covary.prepare._encoder import TableEncoder
from covary.prepare._pipeline import Pipeline, make_pipeline
from covary.prepare._scaler import StandardScaler

__all__ = ["Pipeline", "StandardScaler", "TableEncoder", "make_pipeline"]
