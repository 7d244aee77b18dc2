"""Simulated prostheses with their wearers."""

from simulation.plants.bench import BenchPlant
from simulation.plants.multibody import MultibodyPlant
from simulation.plants.plant import Plant, SensorModel
from simulation.plants.reference import ReferencePlant

PLANTS: dict[str, type[ReferencePlant | MultibodyPlant]] = {"reference": ReferencePlant, "pybullet": MultibodyPlant}

__all__ = ["PLANTS", "BenchPlant", "MultibodyPlant", "Plant", "ReferencePlant", "SensorModel"]
