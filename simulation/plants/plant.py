"""The interface of a plant, and the sensors that every plant shares."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dynamics_models import Device
from dynamics_models.errors import choose, require_count, require_non_negative
from dynamics_models.gait.events import SWING_FORCE
from dynamics_models.signals import IMU, Array, require_rate
from mpc import Observation
from simulation.plants.imperfections import Imperfections

OPTIONAL_SENSORS = {  # and their signals
    "load-cell": ("grf_prosthesis",),
    "other-foot": ("grf_intact",),
    "hip": ("hip_angle",),
    "imu": IMU,
    "foot-switch": ("foot_contact",),
    "host-phase": ("gait_phase",),
}
_DRIFT_TIME = 60.0  # s


@dataclass(frozen=True)
class SensorModel:
    """How readings depart from the truth. Noises are standard deviations.

    Attributes:
        encoder_steps: Per turn of the ankle.
        force_noise: N.
        hip_noise: rad.
        velocity_noise: On the motor's velocity, rad/s.
        torque_noise: Nm; None for a device with no torque sensor.
        shank_noise: On the IMU's angle, rad; `gyro_noise` is on its velocity, rad/s.
        shank_drift: Of that angle, rad. It wanders over about a minute.
        gyro_bias: Of that velocity, rad/s. It is drawn once for each run.
        fitted: Which of `OPTIONAL_SENSORS` the leg has, as far as the walk can supply them.
    """

    encoder_steps: int = 4096
    force_noise: float = 5.0
    hip_noise: float = 0.003
    velocity_noise: float = 20.0
    torque_noise: float | None = None
    shank_noise: float = 0.003
    gyro_noise: float = 0.02
    shank_drift: float = 0.015
    gyro_bias: float = 0.01
    fitted: tuple[str, ...] = ("load-cell", "other-foot", "hip", "imu")

    def __post_init__(self) -> None:
        require_count(16, 2**40, encoder_steps=self.encoder_steps)
        require_non_negative(**{name: size for name, size in vars(self).items() if name != "fitted" and size})
        object.__setattr__(self, "fitted", (self.fitted,) if isinstance(self.fitted, str) else tuple(self.fitted))
        for name in self.fitted:
            choose("sensor", name, OPTIONAL_SENSORS)


class Plant(ABC):
    """A prosthesis and what it is attached to, stepped at a fixed rate.

    Attributes:
        device: As its datasheet describes it.
        imperfections: How the real leg departs from that.
        ticks: How many ticks it can run.
        mass: The wearer's, kg; None on a bench.
        angle: The true ankle angle, rad.
        velocity: The true ankle speed, rad/s.
        torque: The true ankle torque, Nm.
        motor_velocity: The rotor's speed as its drive reports it, before noise, rad/s.
        force: Vertical force under the prosthesis, N, by which scores tell stance from swing.
    """

    ticks: int
    mass: float | None
    angle: float
    velocity: float
    torque: float
    motor_velocity: float
    force: float

    def __init__(
        self,
        device: Device | None,
        sensors: SensorModel | None,
        rate: float,
        seed: int,
        leg: Imperfections | None = None,
    ) -> None:
        require_rate(rate)
        require_count(0, 2**32 - 1, seed=seed)
        self.device, self.sensors, self.rate, self.tick = device or Device(), sensors or SensorModel(), rate, 0
        self.imperfections = leg or Imperfections()
        self._noise = self._noises(np.random.default_rng(seed))
        self._imu_error = self._imu_errors(np.random.default_rng([seed, 3]))
        unfitted = OPTIONAL_SENSORS.keys() - set(self.sensors.fitted)
        self._absent = dict.fromkeys(signal for name in unfitted for signal in OPTIONAL_SENSORS[name])

    @abstractmethod
    def advance(self, current: float) -> None:
        """Hold a commanded current (A) for one tick, and count the tick."""

    @abstractmethod
    def wearer_signals(self) -> tuple[float | None, float | None, float | None]:
        """The true hip angle (rad) and forces under the prosthesis and the other foot (N), where sensed."""

    def shank(self) -> tuple[float, float] | None:
        """The shank's true angle from the vertical (rad) and its velocity (rad/s), if the plant has them."""
        return None

    def phase(self) -> float | None:
        """The gait phase that a host with a perfect estimator would give, if the plant knows it."""
        return None

    def truths(self) -> dict[str, Array]:
        """At each tick, the true speed, slope and activity, if its walk is not level and has them."""
        return {}

    def observe(self) -> Observation:
        """Read the sensors. Call it once a tick."""
        step = math.tau / self.sensors.encoder_steps
        torque = None if self.sensors.torque_noise is None else self.torque
        hip, force, intact = self.wearer_signals()
        if force is not None:
            force += self.imperfections.force_offset
        truths = hip, force, intact, self.motor_velocity, torque
        noisy = [None if truth is None else truth + noise for truth, noise in zip(truths, next(self._noise))]
        seen = Observation(self.tick / self.rate, round(self.angle / step) * step, *noisy, gait_phase=self.phase())
        if force is not None:
            seen.foot_contact = float(self.force > SWING_FORCE)
        if shank := self.shank():
            angle_error, velocity_error = next(self._imu_error)
            seen.shank_angle = shank[0] + angle_error
            seen.shank_velocity = shank[1] + velocity_error
        vars(seen).update(self._absent)
        return seen

    def _imu_errors(self, rng: np.random.Generator) -> Iterator[tuple[float, float]]:
        s, keep = self.sensors, math.exp(-1 / self.rate / _DRIFT_TIME)
        drift, bias = 0.0, rng.normal(0, s.gyro_bias)
        sizes = s.shank_noise, s.gyro_noise, s.shank_drift * math.sqrt(1 - keep**2)
        while True:
            for angle, velocity, step in (rng.normal(size=(1024, 3)) * sizes).tolist():
                drift = keep * drift + step
                yield self.imperfections.imu_mounting + drift + angle, bias + velocity

    def _noises(self, rng: np.random.Generator) -> Iterator[list[float]]:
        s = self.sensors
        sizes = s.hip_noise, s.force_noise, s.force_noise, s.velocity_noise, s.torque_noise or 0.0
        while True:
            yield from (rng.normal(size=(1024, len(sizes))) * sizes).tolist()
