"""A plant behind `opensourceleg`'s own Dephy and TMotor drivers, to rehearse the hardware procedure."""

from dynamics_models.errors import require_extra
from simulation.osl.drive import Quirks
from simulation.osl.rig import Rig

require_extra("opensourceleg", "osl")

__all__ = ["Quirks", "Rig"]
