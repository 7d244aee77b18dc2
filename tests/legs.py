"""Logs from legs that depart from their datasheet, with labels as a lab measures them."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from dynamics_models import Device, Wearer
from simulation import ReferencePlant, collect, generate_walk

FINE = 10  # steps of the plant in a tick, so that delays can be whole milliseconds


@dataclass(frozen=True)
class Departures:
    """Factors on the datasheet's constants, delays in ms, the velocity filter in Hz, and the force's offset in N."""

    torque_constant: float = 1.0
    inertia: float = 1.0
    supply: float = 1.0
    delay: int = 0
    velocity_delay: int = 0
    velocity_cutoff: float = np.inf
    force_offset: float = 0.0
    wearer: Wearer | None = None

    def plant(self, walk, device, *, rate, seed, **options):
        device = device or Device()
        motor = replace(
            device.motor,
            torque_constant=self.torque_constant * device.motor.torque_constant,
            inertia=self.inertia * device.motor.inertia,
            voltage=self.supply * device.motor.voltage,
        )
        fine = ReferencePlant(
            walk, replace(device, motor=motor), wearer=self.wearer, rate=FINE * rate, seed=seed, **options
        )
        return _Imperfect(fine, self)

    def logs(self, walk=None, **options):
        options = {"trials": 1, "plant": self.plant} | options
        return [as_measured(log) for log in collect(walk or generate_walk(20.0, seed=4), **options)]


class _Imperfect:
    def __init__(self, fine, departures):
        self.fine = fine
        self.departures = departures
        self.rate = fine.rate / FINE
        self.ticks = fine.ticks // FINE
        self.commands = deque([0.0] * departures.delay)
        self.speeds = deque([fine.motor_velocity], maxlen=departures.velocity_delay + 1)

    def __getattr__(self, name):
        return getattr(self.fine, name)

    def advance(self, current):
        keep = np.exp(-2 * np.pi * self.departures.velocity_cutoff / self.fine.rate)
        for _ in range(FINE):
            self.commands.append(current)
            self.fine.advance(self.commands.popleft())
            self.speeds.append(keep * self.speeds[-1] + (1 - keep) * self.fine.motor_velocity)

    def observe(self):
        seen = self.fine.observe()
        return seen.replace(
            motor_velocity=seen.motor_velocity - self.fine.motor_velocity + self.speeds[0],
            grf_prosthesis=seen.grf_prosthesis + self.departures.force_offset,
        )


def as_measured(log, gain=1.0, late=0.005, noise=2.0, offset=0.0):
    """The log with its label scaled, `late` seconds behind, and with noise and an offset in Nm."""
    torque = np.interp(log["time"] - late, log["time"], log["ankle_torque"])
    errors = np.random.default_rng(0).normal(offset, noise, len(log))
    return log.with_signals(ankle_torque=gain * torque + errors)
