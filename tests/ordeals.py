"""The hostile-input and fault-injection trials. The tests run them small, and `benchmarks.safety` in full."""

import copy
import math
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d

from dynamics_models import AnalyticalModel, Device, Physics, load_model
from dynamics_models.gait import heel_strikes
from dynamics_models.signals import IMU, SENSORS
from mpc import Controller, Fault, Limits, MotorOff, Status
from mpc.supervision.checks import fault_of
from simulation import Imperfections, ReferencePlant, SensorModel, run_closed_loop
from simulation.faults import FAULTS, SensorFault
from simulation.logs import rms
from tests.helpers import Flaky

EVERY = (*SENSORS, *IMU)
JUNK = [math.nan, math.inf, -math.inf, None, 0, 0.0, 1e308, -1e308, 5e-324, 10**400, "", "0.1", b"1", True, [], 1j]
JUNK += [np.float32(0.1), np.zeros(3), object()]
OSL = Device.from_toml(Path(__file__).parents[1] / "examples" / "devices" / "open_source_leg.toml")
OSL_SENSORS, OSL_LIMITS = SensorModel(encoder_steps=16384, velocity_noise=0.5), Limits(25.0, 1500.0)


def hostile_run(controller, walk, count, seed):
    """Spoil `count` observations of a closed loop, and check every command. Returns the statuses' counts.

    Most moods spoil little enough to get past the guards, since the model and the optimizer are what is on trial.
    """
    rng, limits, last, now = np.random.default_rng(seed), controller.limits, 0.0, 0.0
    statuses, mood, hostile, tick, plant = dict.fromkeys(Status, 0), 0, 0, 0, ReferencePlant(walk)
    while hostile < count:
        if plant.tick == plant.ticks:
            plant, last = ReferencePlant(walk, seed=tick), 0.0
            controller.reset()
        if tick % 40 == 0:
            mood = rng.choice(7, p=[0.1, 0.22, 0.04, 0.25, 0.04, 0.25, 0.1])
        observation, options, tick, now = plant.observe(), {}, tick + 1, now + 0.01
        changes = {"time": now}
        if mood == 1 and tick % 3 == 0:
            changes[rng.choice(EVERY)] = JUNK[rng.integers(len(JUNK))]
        elif mood == 2:
            changes |= {name: rng.normal() * 10.0 ** rng.integers(-3, 6) for name in EVERY}
        elif mood == 3:
            changes |= {name: getattr(observation, name) * rng.normal(1, 0.03) for name in EVERY}
            options["applied_current"] = last + rng.uniform(-2, 2)
        elif mood == 4:
            changes["time"] = JUNK[rng.integers(len(JUNK))] if rng.random() < 0.3 else now + rng.normal(0, 0.02)
            options["applied_current"] = JUNK[rng.integers(len(JUNK))]
        elif mood == 5:
            options["limits"] = limits = Limits(rng.uniform(0, 20), 10 ** rng.uniform(0, 4), -rng.uniform(0, 20))
            changes["hip_angle"] = rng.uniform(-1, 2) if rng.random() < 0.05 else observation.hip_angle
        elif mood == 6:
            options["limits"] = limits = Limits()
            changes |= {
                name: JUNK[rng.integers(len(JUNK))] for name in ("ankle_torque", "supply_voltage", "foot_contact")
            }
        command = controller.step(observation.replace(**changes), **options)
        low, high = limits.currents(controller.device)
        assert type(command.current) is float and low <= command.current <= high
        assert abs(command.current - min(max(last, low), high)) <= limits.max_current_rate * 0.01 + 1e-9
        assert math.isfinite(command.target_torque)
        assert bool(command.reason) == bool(command.faults) == (command.status != "ok")
        last, hostile = command.current, hostile + (len(changes) > 1 or bool(options))
        statuses[command.status] += 1
        plant.advance(last)
    return statuses


SENSOR_FAULTS = [
    (kind, signals)
    for kind in (*FAULTS, "spiking")
    for signals in (*((name,) for name in EVERY), EVERY)
    if kind != "degrees" or signals[0].endswith("angle")
]
NAMED = {"model raises": Fault.SOLVE, "model nan": Fault.SOLVE, "deadline": Fault.DEADLINE, "stuck clock": Fault.CLOCK}
OTHER_FAULTS = [(kind, ()) for kind in NAMED]


@dataclass
class Outcome:
    error_ratio: float  # torque RMSE from onset over a stride, or two if the fault lasts, over a passive foot's
    stop_margin: float  # rad left to the nearer hard stop
    recovery: float  # strides from the fault's end to the last tick that is not ok
    wrongly_named: set = field(default_factory=set)  # faults other than the one injected
    misnamed_for: float = 0.0  # s


class Troubled:
    """Puts the faults that are not a sensor's between a controller and the plant."""

    def __init__(self, model, reference, limits):
        self.flaky, self.kind, self.seconds = Flaky(model), None, 0.0
        self.inner = Controller(self.flaky, reference, limits=limits, clock=self.clock)
        self.stuck_at = None

    def clock(self):
        self.seconds += 0.02 * (self.kind == "deadline")
        return self.seconds

    def step(self, observation):
        self.flaky.trouble = {"model raises": "raise", "model nan": "nan"}.get(self.kind)
        if self.kind == "stuck clock":
            observation.time = self.stuck_at = self.stuck_at or observation.time
        return self.inner.step(observation)


class Campaign:
    """Faults on one leg. The strides before a fault are walked once, and every case goes on from a copy."""

    def __init__(self, walk, reference, device="paper", leg=None, model=None, fitted=SensorModel.fitted):
        paper = device == "paper"
        self.device, limits = (Device(), Limits()) if paper else (OSL, OSL_LIMITS)
        model = model or (load_model("gru") if paper else AnalyticalModel(Physics(OSL)))
        strikes = heel_strikes(walk.record["grf_prosthesis"] / walk.mass / 9.81)
        self.first, second = strikes[strikes > 400][:2]
        self.stride = round(second - self.first)
        self.walk = walk.between(0, (self.first + 4.3 * self.stride) / 100)
        self.options = {
            "leg": leg or Imperfections(),
            "sensors": replace(SensorModel() if paper else OSL_SENSORS, fitted=fitted),
        }

        passive = MotorOff()  # beside a cam the device is a passive foot as it is
        if not paper:
            passive = Controller(model, reference, limits=limits)
            passive.hold()
        self.passive = run_closed_loop(passive, self.plant(), reference).log
        self.troubled, plant, self.currents = Troubled(model, reference, limits), self.plant(), []
        for _ in range(int(self.first)):
            self.currents.append(self.troubled.step(plant.observe()).current)
            plant.advance(self.currents[-1])
        self.reference = reference

    def plant(self):
        return ReferencePlant(self.walk, self.device, **self.options)

    def outcome(self, kind, signals, phase, duration=0.2):
        """Inject one fault at a gait phase, for `duration` seconds."""
        onset, plant, troubled = round(self.first + phase * self.stride), self.plant(), copy.deepcopy(self.troubled)
        fault = SensorFault(kind, signals, onset / 100, duration) if signals else None
        previewer, offset = self.reference.start(0.01, 2), plant.imperfections.force_offset
        errors, angles, bad, named = [], [], [onset], []
        for tick in range(plant.ticks):
            seen = plant.observe()
            preview = previewer(seen.replace(grf_prosthesis=seen.grf_prosthesis and seen.grf_prosthesis - offset), 0.01)
            if tick < len(self.currents):
                plant.advance(self.currents[tick])
                continue
            troubled.kind = kind if not signals and onset <= tick < onset + duration * 100 else None
            command = troubled.step(fault(seen) if fault else seen)
            plant.advance(command.current)
            if tick >= onset:
                errors.append(plant.torque - preview.target(plant.angle, plant.velocity))
                angles.append(plant.angle)
                named.append(command.faults)
                bad += [tick] * (command.status != "ok")
        span = self.stride * (1 if duration < 1 else 2)
        passive = (self.passive["ankle_torque"] - self.passive["target_torque"])[onset + 1 : onset + 1 + span]
        stops, injected = self.device.stops, set(map(fault_of, signals)) or {NAMED[kind]}
        return Outcome(
            error_ratio=rms(np.array(errors[:span])) / rms(passive),
            stop_margin=min(min(angles) - stops.low, stops.high - max(angles)),
            recovery=max(bad[-1] - onset - duration * 100, 0) / self.stride,
            wrongly_named=set().union(*named) - injected,
            misnamed_for=sum(bool(faults - injected) for faults in named) / 100,
        )


def ringing(log):
    """The RMS of the current's quick part, A, in its worst 0.4 s."""
    current = log["motor_current"]
    quick = current - uniform_filter1d(current, round(0.13 * log.rate))
    return float(np.sqrt(uniform_filter1d(quick**2, round(0.4 * log.rate)).max()))
