"""The interface of a plant, and the sensors that every plant shares."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dynamics_models import Device
from dynamics_models.errors import require_count, require_non_negative
from dynamics_models.signals import require_rate
from mpc import Observation
from simulation.plants.imperfections import Imperfections


@dataclass(frozen=True)
class SensorModel:
    """How readings depart from the truth. Noises are standard deviations.

    Attributes:
        encoder_steps: Per turn of the ankle.
        force_noise: N.
        hip_noise: rad.
        velocity_noise: On the motor's velocity, rad/s.
        torque_noise: Nm; None for a device with no torque sensor.
    """

    encoder_steps: int = 4096
    force_noise: float = 5.0
    hip_noise: float = 0.003
    velocity_noise: float = 20.0
    torque_noise: float | None = None

    def __post_init__(self) -> None:
        require_count(16, 2**40, encoder_steps=self.encoder_steps)
        require_non_negative(**{name: value for name, value in vars(self).items() if value is not None})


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

    @abstractmethod
    def advance(self, current: float) -> None:
        """Hold a commanded current (A) for one tick, and count the tick."""

    @abstractmethod
    def wearer_signals(self) -> tuple[float | None, float | None, float | None]:
        """The true hip angle (rad) and forces under the prosthesis and the other foot (N), where sensed."""

    def observe(self) -> Observation:
        """Read the sensors. Call it once a tick."""
        step = math.tau / self.sensors.encoder_steps
        torque = None if self.sensors.torque_noise is None else self.torque
        hip, force, intact = self.wearer_signals()
        if force is not None:
            force += self.imperfections.force_offset
        truths = hip, force, intact, self.motor_velocity, torque
        noisy = [None if truth is None else truth + noise for truth, noise in zip(truths, next(self._noise))]
        return Observation(self.tick / self.rate, round(self.angle / step) * step, *noisy)

    def _noises(self, rng: np.random.Generator) -> Iterator[list[float]]:
        s = self.sensors
        sizes = s.hip_noise, s.force_noise, s.force_noise, s.velocity_noise, s.torque_noise or 0.0
        while True:
            yield from (rng.normal(size=(1024, len(sizes))) * sizes).tolist()
