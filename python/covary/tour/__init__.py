"""Projection pursuit and tours."""

from covary.tour._pursuit import ProjectionPursuit
from covary.tour._tour import Tour, grand_tour, guided_tour, planned_tour

__all__ = ["ProjectionPursuit", "Tour", "grand_tour", "guided_tour", "planned_tour"]
