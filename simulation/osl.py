"""A plant behind `opensourceleg`'s actuator and sensor interfaces, to rehearse the hardware procedure."""

import time
from typing import Any

from dynamics_models.errors import require_extra
from mpc.hardware import OpenSourceLeg
from simulation.plants import ReferencePlant

require_extra("opensourceleg", "osl")

from opensourceleg.actuators.base import CONTROL_MODE_CONFIGS, MOTOR_CONSTANTS, ActuatorBase  # noqa: E402


class Rig:
    """The simulated hardware's state and clock. Its plant can be swapped, as when a wearer puts the leg on.

    Args:
        real_time: Follow the wall clock. By default time passes only in `sleep`, so a run is fast and repeats.
    """

    def __init__(self, plant: ReferencePlant, real_time: bool = False) -> None:
        self._real_time, self._now, self.current = real_time, 0.0, 0.0
        self.use(plant)

    def use(self, plant: ReferencePlant) -> None:
        """Start this plant now."""
        self.plant, self.reading, self._start = plant, plant.observe(), self.clock()

    def clock(self) -> float:
        """Seconds."""
        return time.perf_counter() if self._real_time else self._now

    def sleep(self, seconds: float) -> None:
        """Let time pass under the present current. Once the plant has run to its end, it stands still."""
        until, plant = self.clock() + seconds, self.plant
        while plant.tick < min((until - self._start) * plant.rate - 0.5, plant.ticks):
            plant.advance(self.current)
        self.reading, self._now = plant.observe(), until
        if self._real_time:
            time.sleep(max(until - self.clock(), 0.0))

    def leg(self, **options: Any) -> OpenSourceLeg:
        """The adapter on this rig's actuator, encoder and load cell."""
        sensors = _Sensors(self)
        hardware: dict[str, Any] = {"encoder": sensors, "loadcell": sensors, "clock": self.clock, "sleep": self.sleep}
        return OpenSourceLeg(SimulatedActuator(self), self.plant.device, current_unit="A", **(hardware | options))


class _Sensors:
    """The joint encoder and the load cell."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.update()

    def update(self) -> None:
        self.position, self.fz = self._rig.reading.ankle_angle, -(self._rig.reading.grf_prosthesis or 0.0)


def _unsupported(self: object, *arguments: object, **keywords: object) -> None:
    raise NotImplementedError("the simulated actuator takes currents only")


class SimulatedActuator(ActuatorBase):
    """A current-controlled actuator that takes A. Like the real ones, it refuses a current outside current mode."""

    _CONTROL_MODE_CONFIGS = CONTROL_MODE_CONFIGS()
    motor_position = motor_velocity = motor_voltage = motor_current = motor_torque = 0.0
    case_temperature = winding_temperature = 25.0
    set_motor_voltage = set_motor_position = set_motor_torque = set_output_torque = _unsupported
    set_motor_impedance = set_output_impedance = _unsupported
    set_current_gains = set_position_gains = _set_impedance_gains = home = _unsupported

    def __init__(self, rig: Rig) -> None:
        self._rig, device = rig, rig.plant.device
        super().__init__(
            "simulated", float(device.ratio(0.0)), MOTOR_CONSTANTS(16384, device.motor.torque_constant, 80, 110)
        )

    def start(self) -> None:
        """There is nothing to open."""

    def stop(self) -> None:
        """Cut the current."""
        self._rig.current = 0.0

    def update(self) -> None:
        """Read the rig."""
        rig, state = self._rig, self._rig.plant.state
        self.motor_position = state.item(len(state) // 2 - 1) * self.gear_ratio
        self.motor_velocity, self.motor_current = rig.reading.motor_velocity or 0.0, state.item(-1)

    def set_motor_current(self, value: float) -> None:
        """Hold `value` amperes."""
        self._rig.current = value
