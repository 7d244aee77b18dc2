"""The adapter for `opensourceleg` 3.5.0."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from dynamics_models import Device, InputError
from dynamics_models.device import ConstantRatio
from dynamics_models.errors import choose, require_between
from mpc.command import Command, Steppable
from mpc.hardware.drivers import driver_for, require_opensourceleg
from mpc.hardware.errors import HardwareError
from mpc.hardware.exits import log
from mpc.hardware.imu import AXES, Shank
from mpc.hardware.leg import DEFAULT_PATIENCE, Leg
from mpc.hardware.recorder import Recorder
from mpc.hardware.report import DriveReport, Outage
from mpc.limits import Limits
from mpc.observation import Observation

_RATIO_TOLERANCE = 0.02  # between the actuator's gear ratio and the device's
_DEAD_SENSOR = 0.1  # s of failed reads that end a run
_STALE = 0.025  # s without news after which the motor's position and speed count as missing
_POLL_WAIT = 0.02  # s that a thread waits for another's read of the drive
_BODY_WEIGHT = 200.0  # N; a force that only a wearer's weight explains
_PULL_TIME = 0.1  # s of such a pull that show a flipped load cell
_STEEPEST_PITCH = 0.25  # rad; a shank goes back by up to 1.3 more


@dataclass(frozen=True)
class Wiring:
    """How the drivers' signs and zeros relate to this project's. `check_unloaded` tests the motor's and encoder's.

    Attributes:
        motor_sign: -1 if positive current and rotor speed plantarflex.
        encoder_sign: -1 if the joint encoder counts up in plantarflexion.
        encoder_zero: Its reading with the foot square to the shank, rad.
        loadcell_sign: The sign of the load cell's `fz` in standing.
        motor_offset: The leg's `motor_offset`, rad, if it was measured since the actuator was last homed or powered.
        imu_axis: The IMU's axis that is parallel to the ankle's: "x" or "y".
        imu_sign: -1 if its angle falls as the foot swings forward.
        imu_zero: That angle with the shank upright, rad. It must be right within 4°.
    """

    motor_sign: int = 1
    encoder_sign: int = 1
    encoder_zero: float = 0.0
    loadcell_sign: int = -1
    motor_offset: float | None = None
    imu_axis: str = "y"
    imu_sign: int = 1
    imu_zero: float = 0.0

    def __post_init__(self) -> None:
        require_between(-7.0, 7.0, encoder_zero=self.encoder_zero, imu_zero=self.imu_zero)
        choose("imu_axis", self.imu_axis, AXES)
        if self.imu_axis == "y" and abs(self.imu_zero) > _STEEPEST_PITCH:
            raise InputError("the IMU's pitch would pass ±90° in swing; mount it level, or to turn about its x axis")
        if self.motor_offset is not None:
            require_between(-7.0, 7.0, motor_offset=self.motor_offset)
        if {self.motor_sign, self.encoder_sign, self.loadcell_sign, self.imu_sign} - {1, -1}:
            raise InputError("motor_sign, encoder_sign, loadcell_sign and imu_sign must be 1 or -1")


class OpenSourceLeg(Leg):
    """An ankle actuator with its joint encoder, load cell and IMU, all started, homed and calibrated beforehand.

    Entering it switches the actuator to current mode. Leaving it ramps to zero and stays in that mode, since a
    change of mode cuts the motor at once and blocks for 0.1 s.

    Args:
        encoder: Without one, the angle is the motor's over the ratio; a series spring needs one.
        imu: A `LordMicrostrainIMU` on the shank. For another kind, a function that gives the shank's angle (rad) and
            velocity (rad/s) as `Observation` takes them.
        torque: Reads the ankle torque (Nm), to label the logs. By default a series spring's deflection gives it,
            once `check_unloaded` has measured the spring's rest.
        current_unit: "A" or "mA", for an actuator that is neither Dephy's nor TMotor's.
    """

    def __init__(
        self,
        actuator: Any,
        device: Device,
        *,
        encoder: Any = None,
        loadcell: Any = None,
        imu: Any = None,
        torque: Callable[[], float] | None = None,
        wiring: Wiring | None = None,
        current_unit: str | None = None,
        limits: Limits | None = None,
        clock: Callable[[], float] = time.perf_counter,
        sleep: Callable[[float], None] = time.sleep,
        patience: float = DEFAULT_PATIENCE,
    ) -> None:
        require_opensourceleg()
        super().__init__(device, limits, clock, sleep, patience)
        self.actuator = actuator
        self.encoder = encoder
        self.loadcell = loadcell
        self._torque = torque
        self._wiring = wiring or Wiring()
        self.motor_offset = self._wiring.motor_offset
        mounting = self._wiring.imu_axis, self._wiring.imu_sign, self._wiring.imu_zero
        self._shank = imu if imu is None or callable(imu) else Shank(imu, *mounting, clock).read
        self._driver = driver_for(actuator, current_unit, self._wiring.motor_sign, clock)
        self._ratio = float(device.ratio(0.0))
        if device.series_stiffness is not None and encoder is None:
            raise InputError("a device with a series spring needs its joint encoder")
        mismatch = min(abs(actuator.gear_ratio / ratio - 1) for ratio in self._driver.gear_ratios(self._ratio))
        if isinstance(device.transmission, ConstantRatio) and mismatch > _RATIO_TOLERANCE:
            raise InputError(f"the actuator's gear_ratio is {actuator.gear_ratio:g}, and the device's {self._ratio:g}")
        self._polling = threading.RLock()
        self._heard_at = -math.inf
        self._outages: defaultdict[str, Outage] = defaultdict(Outage)
        self._apparent_offset: float | None = None
        self._bore_weight = self._warned = False

    def __enter__(self) -> Self:
        super().__enter__()
        self._driver.connect()
        if not self.current:
            self.write(0.0)
        return self

    def step(self, controller: Steppable, recorder: Recorder | None = None, sync: float = 0.0) -> Command:
        unlabelled = self.motor_offset is None and self._apparent_offset is not None
        if recorder is not None and unlabelled and not self._warned:
            self._warned = True
            log.warning("%s gets no ankle_torque, since check_unloaded has not measured the spring", recorder.path)
        return super().step(controller, recorder, sync)

    def read(self, now: float) -> Observation:
        self.report = report = self.poll()
        motor = report if report.fresh or self.clock() - self._heard_at < _STALE else DriveReport()
        output = None if motor.motor_angle is None else motor.motor_angle / self._ratio
        angle = output if self.encoder is None else self._sample("encoder", self._read_angle, now)
        force = None if self.loadcell is None else self._sample("load cell", self._read_force, now)
        if force is not None:
            self._check_loadcell_sign(force, now)
        if self._torque is None:
            torque = self._spring_torque(output, angle)
        else:
            torque = self._sample("torque sensor", self._torque, now)
        shank = self._shank and self._sample("IMU", self._shank, now)
        shank_angle, shank_velocity = shank or (None, None)
        return Observation(
            now,
            angle,
            grf_prosthesis=force,
            motor_velocity=motor.motor_velocity,
            ankle_torque=torque,
            shank_angle=shank_angle,
            shank_velocity=shank_velocity,
            supply_voltage=motor.supply_voltage,
        )

    def write(self, current: float) -> None:
        self._driver.write(current)

    def poll(self) -> DriveReport:
        if not self._polling.acquire(timeout=_POLL_WAIT):
            return DriveReport(fresh=False)
        try:
            report = self._driver.poll()
        finally:
            self._polling.release()
        if report.fresh:
            self._heard_at = self.clock()
        return report

    def headroom(self) -> float:
        """The Dephy driver computes a thermal factor but never applies it, so it is applied here."""
        factor = getattr(self.actuator, "thermal_scaling_factor", 1.0)
        return min(factor, 1.0) if factor > 0 else 0.0

    def apparent_offset(self) -> float | None:
        return self._apparent_offset

    def _sample[T](self, name: str, read: Callable[[], T], now: float) -> T | None:
        """One reading, or None if it fails. Raises once the sensor has kept failing."""
        try:
            value = read()
        except Exception as error:  # after a failed I2C read, the load cell's driver raises UnboundLocalError
            if self._outages[name].update(True, now) > _DEAD_SENSOR:
                raise HardwareError(
                    f"the leg was stopped, because the {name} keeps failing with {type(error).__name__}: {error}"
                ) from error
            return None
        self._outages[name].update(False, now)
        return value

    def _read_angle(self) -> float:
        self.encoder.update()
        return self._wiring.encoder_sign * math.remainder(self.encoder.position - self._wiring.encoder_zero, math.tau)

    def _read_force(self) -> float:
        self.loadcell.update()
        return self._wiring.loadcell_sign * float(self.loadcell.fz)

    def _check_loadcell_sign(self, force: float, now: float) -> None:
        """The first load shows the sign. A later pull is a failed sensor, which the controller's ladder handles."""
        self._bore_weight = self._bore_weight or force > _BODY_WEIGHT
        if not self._bore_weight and self._outages["pull"].update(force < -_BODY_WEIGHT, now) > _PULL_TIME:
            raise HardwareError(
                f"the leg was stopped, because the ground seems to pull on the foot with {-force:.0f} N: "
                f"pass Wiring(loadcell_sign={-self._wiring.loadcell_sign})"
            )

    def _spring_torque(self, output: float | None, angle: float | None) -> float | None:
        """The ankle torque, Nm, from the drivetrain's and the foot's angles in rad; None unless it is known."""
        stiffness = self.device.series_stiffness
        self._apparent_offset = None
        if stiffness is None or output is None or angle is None:
            return None
        self._apparent_offset = output - angle + float(self.device.cam.torque(angle)) / stiffness
        return None if self.motor_offset is None else stiffness * (self._apparent_offset - self.motor_offset)
