"""`opensourceleg` 3.5.0's actuator drivers, each with its units and gaps, behind one interface."""

from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from dynamics_models import InputError
from dynamics_models.errors import choose, require_module
from mpc.hardware.report import DriveReport

_TESTED_VERSION = "3.5.0"
_PER_AMP = {"A": 1.0, "mA": 1000.0}
_SHORTEST_THERMAL_STEP = 1e-6  # s
_LONGEST_THERMAL_STEP = 0.2  # s; Dephy's model takes Euler steps, and counts bad packets over half a second
_COOLED = 120.0  # s without current after which that model's winding is as cool as its case


def require_opensourceleg() -> None:
    """Raise unless it is installed. It is no extra, since it asks for a NumPy that does not support this Python."""
    require_module("opensourceleg", f"pip install --no-deps opensourceleg=={_TESTED_VERSION}")


class Driver:
    """An `opensourceleg` actuator that takes and reports current in `unit`.

    Args:
        sign: -1 if positive current and rotor speed plantarflex.

    Attributes:
        gearbox: Turns of the rotor for one of the actuator's `motor_position`.
    """

    gearbox = 1.0

    def __init__(self, actuator: Any, unit: str, sign: int) -> None:
        self._actuator = actuator
        self._per_amp = choose("current_unit", unit, _PER_AMP)
        self._sign = sign

    def connect(self) -> None:
        """Switch to current mode."""
        from opensourceleg.actuators.base import CONTROL_MODES

        self._actuator.set_control_mode(CONTROL_MODES.CURRENT)

    def write(self, current: float) -> None:
        """Send a current, A, dorsiflexion positive."""
        self._actuator.set_motor_current(self._sign * current * self._per_amp)

    def poll(self) -> DriveReport:
        """Read the drive."""
        self._actuator.update()
        return self._report()

    def gear_ratios(self, ratio: float) -> tuple[float, ...]:
        """The values of the actuator's `gear_ratio` that fit a device with this ratio."""
        return (ratio,)

    def _report(self) -> DriveReport:
        actuator = self._actuator
        sign = self._sign
        return DriveReport(
            current=float(sign * actuator.motor_current / self._per_amp),
            motor_velocity=float(sign * actuator.motor_velocity),
            motor_angle=float(sign * actuator.motor_position * self.gearbox),
            case_temperature=actuator.case_temperature,
        )


class Dephy(Driver):
    """Dephy's ActPack. It takes mA, and its `winding_temperature` is the driver's model rather than a measurement."""

    def __init__(self, actuator: Any, sign: int, clock: Callable[[], float]) -> None:
        super().__init__(actuator, "mA", sign)
        self._clock = clock
        self._updated_at = clock()
        self._stamp: object = None

    def connect(self) -> None:
        """Also give the current loop its default gains, unless the user has set some. A change of mode clears them."""
        actuator = self._actuator
        mode = actuator.mode
        super().connect()
        gains = getattr(actuator, "gains", None)  # flexsea's record of them, which its old versions do not keep
        unset = gains is not None and not any(gains.values())
        if mode != actuator.mode or unset:
            actuator.set_current_gains()

    def poll(self) -> DriveReport:
        fault = ""
        try:
            self._update()
        except RuntimeError, OSError:  # a failed read; only a run of them is a fault
            return DriveReport(fresh=False)
        except Exception as error:  # the driver's own limits, which it raises after it has read
            fault = f"{type(error).__name__}: {error}"
        stamp = self._field("state_time")
        fresh = stamp is None or stamp != self._stamp
        self._stamp = stamp
        millivolts = self._field("batt_volt")
        supply = millivolts / 1000 if millivolts else None
        return replace(self._report(), supply_voltage=supply, fresh=fresh, fault=fault)

    def _field(self, name: str) -> Any:
        data = self._actuator._data
        return data.get(name) if isinstance(data, dict) else getattr(data, name, None)

    def _update(self) -> None:
        """Update the driver, whose thermal model steps by 1 / `frequency`, by the time that has really passed."""
        actuator = self._actuator
        now = self._clock()
        elapsed = min(now - self._updated_at, _COOLED)
        self._updated_at = now
        while elapsed > _LONGEST_THERMAL_STEP:  # in so long a pause the watchdog has taken the current away
            model = actuator._thermal_model
            cooling = (model.winding_temperature - model.case_temperature) / model.winding_to_case_resistance
            model.winding_temperature -= _LONGEST_THERMAL_STEP * cooling / model.winding_thermal_capacitance
            elapsed -= _LONGEST_THERMAL_STEP
        frequency = actuator.frequency
        try:
            actuator._frequency = 1 / max(elapsed, _SHORTEST_THERMAL_STEP)
            actuator.update()
        finally:
            actuator._frequency = frequency


class TMotor(Driver):
    """TMotor's AK series in servo mode. It takes A, and its `winding_temperature` is only the case's.

    Its velocity is the rotor's, and its position is behind its own gearbox. It logs a failed write and goes on.
    """

    def __init__(self, actuator: Any, sign: int) -> None:
        if (installed := version("opensourceleg")) != _TESTED_VERSION:
            raise InputError(
                f"opensourceleg {installed} is installed, and its TMotor driver's units change between versions; "
                f"install {_TESTED_VERSION}"
            )
        super().__init__(actuator, "A", sign)
        self.gearbox = actuator._motor_params["GEAR_RATIO"]
        self._frame: object = None

    def gear_ratios(self, ratio: float) -> tuple[float, ...]:
        """No one value suits both its position and its velocity, so labs differ. The adapter uses none of them."""
        return ratio, ratio / self.gearbox, self.gearbox

    def poll(self) -> DriveReport:
        actuator = self._actuator
        frame = actuator._motor_state_async  # a new object for each CAN frame
        fresh = frame is not self._frame
        self._frame = frame
        fault = "error {}, {}".format(*error) if (error := actuator.error_info) else ""
        actuator._last_command_time = None  # its warning of "no data" times our pauses, and not the drive's
        try:
            actuator.update()
        except RuntimeError as overheated:  # it raises before it reads, and would go on doing so once it had cooled
            fault = str(overheated)
            actuator._motor_state = replace(frame)
        return replace(self._report(), fresh=fresh, fault=fault)


def driver_for(actuator: Any, unit: str | None, sign: int, clock: Callable[[], float]) -> Driver:
    """The driver that fits this actuator. `unit` is needed for one that is neither Dephy's nor TMotor's."""
    kinds = {kind.__name__ for kind in type(actuator).__mro__}
    if "DephyActuator" in kinds:
        if unit in (None, "mA"):
            return Dephy(actuator, sign, clock)
    elif "TMotorServoActuator" in kinds:
        if unit in (None, "A"):
            return TMotor(actuator, sign)
    elif unit is not None:
        return Driver(actuator, unit, sign)
    raise InputError("current_unit must say what the driver takes: 'mA' for Dephy, 'A' for TMotor, and so on")
