"""A leg in PyBullet, whose ground force and ankle torque come from its contacts."""

from simulation.plants.multibody.plant import MultibodyPlant

__all__ = ["MultibodyPlant"]
