"""Simulated prostheses with their wearers."""

from simulation.plants.plant import Plant, SensorModel
from simulation.plants.reference import ReferencePlant

__all__ = ["Plant", "ReferencePlant", "SensorModel"]
