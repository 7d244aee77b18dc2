"""Running controllers on a real leg. Everything here has been run against simulated hardware only."""

from mpc.hardware.check import UnloadedCheck, check_unloaded
from mpc.hardware.errors import HardwareError, LegStopped, StopFailed
from mpc.hardware.leg import Leg
from mpc.hardware.open_source_leg import OpenSourceLeg, Wiring
from mpc.hardware.recorder import Recorder
from mpc.hardware.replay import replay
from mpc.hardware.report import DriveReport
from mpc.hardware.steps import Step

__all__ = [
    "DriveReport",
    "HardwareError",
    "Leg",
    "LegStopped",
    "OpenSourceLeg",
    "Recorder",
    "Step",
    "StopFailed",
    "UnloadedCheck",
    "Wiring",
    "check_unloaded",
    "replay",
]
