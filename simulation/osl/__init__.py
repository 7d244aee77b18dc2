"""A plant behind `opensourceleg`'s own Dephy and TMotor drivers, to rehearse the hardware procedure."""

from mpc.hardware.drivers import require_opensourceleg
from simulation.osl.drive import Quirks
from simulation.osl.rig import Rig

require_opensourceleg()

__all__ = ["Quirks", "Rig"]
