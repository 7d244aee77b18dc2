"""`opensourceleg`'s real actuator classes, loaded over the stand-ins for the vendors' libraries."""

import importlib
import importlib.util
import logging
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from simulation.osl.can import MOTOR_ID, can_modules
from simulation.osl.drive import Drive
from simulation.osl.flexsea import flexsea_modules

_LOG = logging.getLogger("simulation.osl")
_LOG.addHandler(logging.NullHandler())


def dephy(drive: Drive, ratio: float, clock: Callable[[], float]) -> Any:
    """A `DephyActuator` on this drive, not yet started."""
    return _load("dephy", flexsea_modules(drive), clock).DephyActuator(gear_ratio=ratio)


def tmotor(drive: Drive, ratio: float, clock: Callable[[], float]) -> Any:
    """A `TMotorServoActuator` on this drive, not yet started."""
    return _load("tmotor", can_modules(drive), clock).TMotorServoActuator(motor_id=MOTOR_ID, gear_ratio=ratio)


ACTUATORS = {"dephy": dephy, "tmotor": tmotor}


def _load(name: str, stand_ins: dict[str, Any], clock: Callable[[], float]) -> ModuleType:
    """A private copy of a driver's module, so that a rig can reach no real drive, and a real leg no stand-in."""
    importlib.import_module("opensourceleg.actuators")  # first, since it imports whichever vendors it finds
    spec = importlib.util.find_spec(f"opensourceleg.actuators.{name}")
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    replaced = {**stand_ins, spec.name: module}
    originals = {key: sys.modules[key] for key in replaced if key in sys.modules}
    sys.modules.update(replaced)
    try:
        spec.loader.exec_module(module)
    finally:
        for key in replaced:
            del sys.modules[key]
        sys.modules.update(originals)
    vars(module).update(LOGGER=_LOG, time=_Time(clock))
    return module


class _Time:
    """The drivers' `time` module. Their waits for the hardware count as passed, and leave the plant where it is."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._waited = 0.0

    def time(self) -> float:
        return self._clock() + self._waited

    def sleep(self, seconds: float) -> None:
        self._waited += seconds
