"""The hostile-input and fault-injection trials. The tests run them small, and `benchmarks.safety` in full."""

import math
from dataclasses import dataclass

import numpy as np

from dynamics_models.gait import heel_strikes
from dynamics_models.signals import SENSORS
from mpc import Controller, Limits, MotorOff, Status
from simulation import ReferencePlant, run_closed_loop
from simulation.faults import FAULTS, SensorFault
from simulation.scores import rms
from tests.helpers import Flaky

JUNK = [math.nan, math.inf, -math.inf, None, 0, 0.0, 1e308, -1e308, 5e-324, 10**400, "", "0.1", b"1", True, [], 1j]
JUNK += [np.float32(0.1), np.zeros(3), object()]


def hostile_run(controller, sound, count, seed):
    """Mix sound observations with hostile ones, and check every command. Returns the statuses' counts."""
    rng, limits, last, now = np.random.default_rng(seed), controller.limits, 0.0, 0.0
    statuses, mood, hostile, tick = dict.fromkeys(Status, 0), 0, 0, 0
    while hostile < count:
        if tick % 40 == 0:
            mood = rng.integers(6)
        observation, options, tick, now = sound[tick % len(sound)], {}, tick + 1, now + 0.01
        changes = {"time": now}
        if mood == 1:
            changes[rng.choice(SENSORS)] = JUNK[rng.integers(len(JUNK))]
        elif mood == 2:
            changes |= {name: rng.normal() * 10.0 ** rng.integers(-3, 6) for name in SENSORS}
        elif mood == 3:  # wrong, but small enough to get past the guards and reach the model
            changes |= {name: getattr(observation, name) * rng.normal(1, 0.05) for name in SENSORS}
            options["applied_current"] = rng.uniform(-14, 14)
        elif mood == 4:
            changes["time"] = JUNK[rng.integers(len(JUNK))] if rng.random() < 0.3 else now + rng.normal(0, 0.02)
            options["applied_current"] = JUNK[rng.integers(len(JUNK))]
        elif mood == 5:
            options["limits"] = limits = Limits(rng.uniform(0, 20), 10 ** rng.uniform(0, 4), -rng.uniform(0, 20))
            changes["hip_angle"] = rng.uniform(-1, 2) if rng.random() < 0.05 else observation.hip_angle
        command = controller.step(observation.replace(**changes), **options)
        low, high = limits.currents(controller.device)
        assert type(command.current) is float and low <= command.current <= high
        assert abs(command.current - min(max(last, low), high)) <= limits.max_current_rate * 0.01 + 1e-9
        assert math.isfinite(command.target_torque) and bool(command.reason) == (command.status != "ok")
        last, hostile = command.current, hostile + (mood > 0)
        statuses[command.status] += 1
        if "sign of the current" in command.reason and tick % 200 == 0:  # open-loop replay can look like bad wiring
            controller.reset()
            last = 0.0
    return statuses


SENSOR_FAULTS = [
    (kind, signals)
    for kind in (*FAULTS, "spiking")
    for signals in (*((name,) for name in SENSORS), SENSORS)
    if kind != "degrees" or signals[0].endswith("angle")
]
OTHER_FAULTS = [(kind, ()) for kind in ("model raises", "model nan", "deadline", "stall", "stuck clock")]


@dataclass
class Outcome:
    error_ratio: float  # torque RMSE over one stride from onset, over motor-off's
    stop_margin: float  # rad left to the nearer hard stop
    recovery: float  # strides from the fault's end to the last tick that is not ok


class Rig:
    """Puts the faults that are not a sensor's between a controller and the plant."""

    def __init__(self, model, reference, kind, start):
        self.flaky = Flaky(model) if kind.startswith("model") else None
        self.kind, self.start, self.seconds, self.active = kind, start, 0.0, False
        self.inner = Controller(self.flaky or model, reference, clock=self.clock)

    def clock(self):
        self.seconds += 0.02 * (self.active and self.kind == "deadline")
        return self.seconds

    def step(self, observation):
        self.active = self.start <= observation.time < self.start + 0.2
        if self.flaky:
            self.flaky.trouble = {"model raises": "raise", "model nan": "nan"}[self.kind] if self.active else None
        if self.active and self.kind == "stuck clock":
            observation.time = self.start
        if not (self.active and self.kind == "stall"):
            self.command = self.inner.step(observation)
        return self.command


def fault_outcome(model, walk, reference, kind, signals, phase):
    """Inject one fault for 0.2 s at a gait phase."""
    strikes = heel_strikes(walk.record["grf_prosthesis"] / walk.mass / 9.81)
    first, second = strikes[strikes > 300][:2]
    stride, onset = round(second - first), round(first + phase * (second - first))
    walk = walk.between(0, (onset + 3.2 * stride) / 100)
    fault = SensorFault(kind, signals, onset / 100) if signals else None
    faulty, passive = (
        run_closed_loop(controller, ReferencePlant(walk), reference, fault=fault).log
        for controller in (Rig(model, reference, kind, onset / 100), MotorOff())
    )
    mine, theirs = (
        rms((log["ankle_torque"] - log["target_torque"])[onset : onset + stride]) for log in (faulty, passive)
    )
    angle = faulty["true_angle"][onset:]
    last_bad = np.flatnonzero(faulty["status"])[-1]
    return Outcome(mine / theirs, min(angle.min() + 0.52, 0.45 - angle.max()), max(last_bad - onset - 20, 0) / stride)
