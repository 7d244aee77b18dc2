"""The simulated leg: a plant, its drive and sensors, and their clock."""

import errno
import threading
import time
from typing import Any

from dynamics_models.errors import choose
from mpc.hardware import OpenSourceLeg
from mpc.hardware.exits import signals_deferred
from simulation.osl.actuators import ACTUATORS
from simulation.osl.drive import Drive, Quirks
from simulation.osl.microstrain import Node, microstrain
from simulation.plants import ReferencePlant


class Rig:
    """The simulated hardware's state and clock. Its plant can be swapped, as when a wearer puts the leg on.

    Args:
        real_time: Follow the wall clock. By default time passes only in `sleep`, so a run is fast and repeats.
        actuator: "dephy" or "tmotor".
        quirks: What is unusual or broken. The adapter is told none of it.

    Attributes:
        actuator: `opensourceleg`'s own driver, started.
        imu: Its Microstrain driver likewise, to pass to `leg`. It streams while the plant has a shank.
    """

    def __init__(
        self, plant: ReferencePlant, real_time: bool = False, *, actuator: str = "dephy", quirks: Quirks | None = None
    ) -> None:
        self._real_time = real_time
        self._now = 0.0
        self._lock = threading.RLock()  # a stop sleeps in its own thread, beside the loop
        self.quirks = quirks or Quirks()
        self.drive = Drive(self.quirks, self.clock)
        self.actuator = choose("actuator", actuator, ACTUATORS)(self.drive, float(plant.device.ratio(0.0)), self.clock)
        self.node = Node(lambda: self.quirks.silent_imu)
        self.imu = microstrain(self.node)
        self.use(plant)
        self.actuator.start()

    @property
    def current(self) -> float:
        """The command that the drive holds, A."""
        return self.drive.command

    def use(self, plant: ReferencePlant) -> None:
        """Start this plant now."""
        with signals_deferred(), self._lock:
            self.plant = plant
            self._start = self.clock()
            self._advance(self._start)

    def clock(self) -> float:
        """Seconds."""
        return time.perf_counter() if self._real_time else self._now

    def sleep(self, seconds: float) -> None:
        """Let time pass under the present current. Once the plant has run to its end, it stands still."""
        with signals_deferred(), self._lock:
            until = self.clock() + seconds
            self._advance(until)
        if self._real_time:
            time.sleep(max(until - self.clock(), 0.0))

    def leg(self, **options: Any) -> OpenSourceLeg:
        """The adapter on this rig's actuator, encoder and load cell."""
        hardware: dict[str, Any] = {
            "encoder": _Encoder(self),
            "loadcell": _LoadCell(self),
            "clock": self.clock,
            "sleep": self.sleep,
        }
        return OpenSourceLeg(self.actuator, self.plant.device, **(hardware | options))

    def _advance(self, until: float) -> None:
        plant = self.plant
        while plant.tick < min((until - self._start) * plant.rate - 0.5, plant.ticks):
            plant.advance(self.drive.goal(self._start + (plant.tick + 0.5) / plant.rate))
        self._now = until
        self.reading = plant.observe()
        self.drive.stream(until, plant, self.reading.motor_velocity or 0.0)
        if self.reading.shank_angle is not None and self.reading.shank_velocity is not None:
            self.node.stream(self.reading.shank_angle, self.reading.shank_velocity)


class _Encoder:
    """The joint encoder. Like `AS5048B`, it passes a failed I2C read on."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.position = rig.reading.ankle_angle

    def update(self) -> None:
        if self._rig.quirks.failing_encoder_reads:
            self._rig.quirks.failing_encoder_reads -= 1
            raise OSError(errno.EIO, "the I2C read failed")
        self.position = self._rig.reading.ankle_angle


class _LoadCell:
    """The load cell. Like `DephyLoadcellAmplifier`, it catches a failed I2C read and then trips over its lack."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.fz = 0.0

    def update(self) -> None:
        if self._rig.quirks.failing_loadcell_reads:
            self._rig.quirks.failing_loadcell_reads -= 1
            raise UnboundLocalError("the I2C read left no data")
        self.fz = self._rig.quirks.loadcell_sign * (self._rig.reading.grf_prosthesis or 0.0)
