"""The adapter for `opensourceleg` 3.5."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from dynamics_models import Device, InputError
from dynamics_models.device import ConstantRatio
from dynamics_models.errors import choose, require_between, require_extra
from mpc.hardware.leg import Leg
from mpc.limits import Limits
from mpc.observation import Observation

_DRIVER_UNITS = {"DephyActuator": "mA", "TMotorServoActuator": "A"}


@dataclass(frozen=True)
class Wiring:
    """How the drivers' signs and zeros relate to dorsiflexion. `check_unloaded` tests the signs.

    Attributes:
        motor_sign: -1 if positive current and rotor speed plantarflex.
        encoder_sign: -1 if the joint encoder counts up in plantarflexion.
        encoder_zero: Its reading with the foot square to the shank, rad.
    """

    motor_sign: int = 1
    encoder_sign: int = 1
    encoder_zero: float = 0.0

    def __post_init__(self) -> None:
        require_between(-7.0, 7.0, encoder_zero=self.encoder_zero)
        if {self.motor_sign, self.encoder_sign} - {1, -1}:
            raise InputError("motor_sign and encoder_sign must be 1 or -1")


class OpenSourceLeg(Leg):
    """An ankle actuator with its joint encoder and load cell, all started, homed and calibrated beforehand.

    Entering it switches the actuator to current mode. Leaving it ramps to zero and stays in that mode, since a
    change of mode cuts the motor at once and blocks for 0.1 s.

    Args:
        encoder: Without one, the angle is the actuator's output position; a series spring needs one.
        torque: Reads the ankle torque (Nm), to label the logs. By default a series spring's deflection gives it.
        current_unit: "A" or "mA", for an actuator that is neither Dephy's nor TMotor's.
    """

    def __init__(
        self,
        actuator: Any,
        device: Device,
        *,
        encoder: Any = None,
        loadcell: Any = None,
        torque: Callable[[], float] | None = None,
        wiring: Wiring | None = None,
        current_unit: str | None = None,
        limits: Limits | None = None,
        clock: Callable[[], float] = time.perf_counter,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        require_extra("opensourceleg", "osl")
        super().__init__(device, limits, clock, sleep)
        self._driver = next((kind.__name__ for kind in type(actuator).__mro__ if kind.__name__ in _DRIVER_UNITS), "")
        unit = _DRIVER_UNITS.get(self._driver, current_unit)
        if unit is None or current_unit not in (None, unit):
            raise InputError("current_unit must say what the driver takes: 'mA' for Dephy, 'A' for TMotor, and so on")
        self._per_amp = choose("current_unit", unit, {"A": 1.0, "mA": 1000.0})
        if device.series_stiffness is not None and encoder is None:
            raise InputError("a device with a series spring needs its joint encoder")
        if (
            isinstance(device.transmission, ConstantRatio)
            and abs(actuator.gear_ratio / device.transmission.ratio - 1) > 0.02
        ):
            raise InputError(
                f"the actuator's gear_ratio is {actuator.gear_ratio:g}, and the device's {device.transmission.ratio:g}"
            )
        self.actuator, self.encoder, self.loadcell = actuator, encoder, loadcell
        self._torque, self._wiring = torque, wiring or Wiring()

    def __enter__(self) -> Self:
        from opensourceleg.actuators.base import CONTROL_MODES

        self.actuator.set_control_mode(CONTROL_MODES.CURRENT)
        if self._driver == "DephyActuator":
            self.actuator.set_current_gains()  # its current loop has none until they are set
        self.write(0.0)
        return self

    def read(self, now: float) -> Observation:
        actuator, wiring, force, torque = self.actuator, self._wiring, None, None
        actuator.update()
        angle = output = wiring.motor_sign * actuator.output_position
        if self.encoder is not None:
            self.encoder.update()
            angle = wiring.encoder_sign * math.remainder(self.encoder.position - wiring.encoder_zero, math.tau)
        if self.loadcell is not None:
            self.loadcell.update()
            force = -float(self.loadcell.fz)  # it is negative in standing
        if self._torque is not None:
            torque = self._torque()
        elif self.device.series_stiffness is not None:
            torque = float(self.device.series_stiffness * (output - angle) + self.device.cam.torque(angle))
        velocity = float(wiring.motor_sign * actuator.motor_velocity)
        return Observation(now, float(angle), grf_prosthesis=force, motor_velocity=velocity, ankle_torque=torque)

    def write(self, current: float) -> None:
        self.actuator.set_motor_current(self._wiring.motor_sign * current * self._per_amp)

    def headroom(self) -> float:
        """The Dephy driver computes a thermal factor but never applies it, so it is applied here."""
        factor = getattr(self.actuator, "thermal_scaling_factor", 1.0)
        return min(factor, 1.0) if factor > 0 else 0.0
