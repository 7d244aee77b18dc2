"""What a controller is asked to track."""

from mpc.references.gait import GaitReference
from mpc.references.impedance import ImpedanceReference
from mpc.references.reference import Previewer, Reference
from mpc.references.shaped import ShapedReference
from mpc.references.terrain import TerrainReference
from mpc.references.trajectory import TrajectoryReference

__all__ = [
    "GaitReference",
    "ImpedanceReference",
    "Previewer",
    "Reference",
    "ShapedReference",
    "TerrainReference",
    "TrajectoryReference",
]
