"""What the simulated wearer does: measured walks, generated ones, and variations on either."""

from simulation.walks.generator import generate_walk
from simulation.walks.variation import vary
from simulation.walks.walk import Walk

__all__ = ["Walk", "generate_walk", "vary"]
