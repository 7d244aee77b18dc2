"""Running controllers on a real leg. Everything here has been run against simulated hardware only."""

from mpc.hardware.check import UnloadedCheck, check_unloaded
from mpc.hardware.leg import HardwareError, Leg
from mpc.hardware.open_source_leg import OpenSourceLeg, Wiring
from mpc.hardware.recorder import Recorder
from mpc.hardware.replay import replay

__all__ = ["HardwareError", "Leg", "OpenSourceLeg", "Recorder", "UnloadedCheck", "Wiring", "check_unloaded", "replay"]
