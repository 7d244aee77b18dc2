"""Simulated prostheses with their wearers."""

from simulation.plants.bench import BenchPlant
from simulation.plants.imperfections import EXTREME_LEGS, Imperfections, Labels, Socket
from simulation.plants.multibody import MultibodyPlant
from simulation.plants.plant import OPTIONAL_SENSORS, Plant, SensorModel
from simulation.plants.reference import ReferencePlant

PLANTS: dict[str, type[ReferencePlant | MultibodyPlant]] = {"reference": ReferencePlant, "pybullet": MultibodyPlant}

__all__ = [
    "EXTREME_LEGS",
    "OPTIONAL_SENSORS",
    "PLANTS",
    "BenchPlant",
    "Imperfections",
    "Labels",
    "MultibodyPlant",
    "Plant",
    "ReferencePlant",
    "SensorModel",
    "Socket",
]
