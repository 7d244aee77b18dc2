"""The prosthesis: its description and its equations of motion."""

from dynamics_models.device.description import Cam, Device, Friction, Motor, Stops, Thermal
from dynamics_models.device.transmission import ConstantRatio, Linkage, TabulatedRatio

__all__ = ["Cam", "ConstantRatio", "Device", "Friction", "Linkage", "Motor", "Stops", "TabulatedRatio", "Thermal"]
