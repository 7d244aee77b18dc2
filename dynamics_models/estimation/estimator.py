"""The `estimate` stage: from screened sensors, the currents and the preview to a belief about the leg."""

from dataclasses import dataclass, field, replace

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression, clip
from dynamics_models.device import Device
from dynamics_models.device.motion import delivered_torque, mean_current
from dynamics_models.device.stepping import Motion
from dynamics_models.estimation.belief import Belief, Traits
from dynamics_models.estimation.currents import Currents
from dynamics_models.estimation.filter import Evidence, Filter, filtered
from dynamics_models.estimation.outlook import Lessons, expectations, outlook_of
from dynamics_models.estimation.process import Expected, flowing, motion_of, wear
from dynamics_models.estimation.tuning import TUNING
from dynamics_models.estimation.zero import Zero, zeroed
from dynamics_models.gait.preview import LOAD, USUAL, Preview
from dynamics_models.kalman import Reading
from dynamics_models.machine import shared
from dynamics_models.records import mapped
from dynamics_models.signals import FEET, GRAVITY, SENSORS

HEARD = (*SENSORS, "ankle_torque", "supply_voltage")  # the signals that it uses, where a leg has them
_BRIDGE = 0.05  # s for which a load that is not measured is still taken to be about as expected
_UNKNOWN_LOAD = 0.15  # body weights at least, after that: not in the air, yet no help in holding the ankle still
_MISTIMED = 0.03  # s over which an expected load may linger
_LIGHT = 0.2  # body weights added below the usual torque's lever, which means nothing with no load
_BORNE = 0.2  # body weights
_SUPPLY = 0.3, 1.5  # times the described voltage, between which a reading is plausible
_CURRENT_NOISE = 0.03  # of the motor's largest current, on a measured one
_DRIVE_LEARNING = 5.0  # 1/s


@dataclass
class Wearing:
    """Who wears the leg and how fast it adapts.

    Attributes:
        mass: kg.
        rate: With `bound` (Nm/kg), the `Adaptation`.
        spread: How far each trait may differ from its description.
    """

    mass: Expression
    rate: Expression
    bound: Expression
    spread: Traits


@dataclass
class Sensed:
    """One tick's input.

    Attributes:
        readings: By signal, in its own unit.
        sent: The mean command since the last tick, A.
        flowed: The mean current since then, and whether it was measured.
        elapsed: Since the last tick, s.
        gap: Whether the last tick is too long ago to go on from.
        learn: Whether this tick may teach anything that lasts.
    """

    readings: dict[str, Reading]
    preview: Preview
    sent: Expression = 0.0
    flowed: Reading = field(default_factory=Reading)
    elapsed: Expression = 0.0
    gap: Expression = 0.0
    learn: Expression = 0.0


@dataclass
class Estimator:
    """The estimator's state.

    Attributes:
        sent: The commands.
        flowed: The measured currents, or the commands where there are none.
        drive_delay: The part of the delay that lies between the two, s.
        zeros: Of each load cell.
        outlook: What is expected of the wearer, from now on.
        lever: By how much the next expected torque changes with the load, Nm per body weight.
        load_error: The load less the preview's, body weights.
        unweighed: Seconds since the load was last measured.
        most_load: That there may be while none is measured, since the preview's may be early or late, body weights.
        acted: The current under which the described device would have done what this one did in the last tick, A.
        balance: The mean ankle torque in that tick by the drivetrain's balance alone, Nm. It is noisy, but assumes
            nothing of the wearer or the load.
    """

    filter: Filter
    sent: Currents
    flowed: Currents
    zeros: dict[str, Zero]
    lessons: Lessons
    outlook: Expression
    drive_delay: Expression = 0.0
    lever: Expression = 0.0
    load_error: Expression = 0.0
    unweighed: Expression = 0.0
    most_load: Expression = 0.0
    acted: Expression = 0.0
    balance: Expression = 0.0

    @classmethod
    def first(
        cls, device: Device, period: float, span: int, longest_delay: float, prior: tuple[Traits, Traits]
    ) -> Estimator:
        """Before the first tick, for previews of `span` ticks."""
        none = Currents.none(longest_delay, period)
        zeros = {name: Zero() for name in FEET}
        return cls(Filter.first(device, period, *prior), none, none, zeros, Lessons.none(span), np.zeros((span + 1, 3)))

    @property
    def belief(self) -> Belief:
        """The best guess of everything."""
        return self.filter.belief.mean

    @property
    def motion(self) -> Motion:
        """Now."""
        return motion_of(self.belief.moving)


def estimated(device: Device, period: float, wearing: Wearing, state: Estimator, sensed: Sensed) -> Estimator:
    """Take in one tick."""
    preview, elapsed, readings = sensed.preview, sensed.elapsed, sensed.readings
    weight = wearing.mass * GRAVITY
    loads = {name: Reading(readings[name].value / weight, readings[name].believed) for name in FEET}
    load = loads["grf_prosthesis"]
    unweighed = (1 - load.believed) * (state.unweighed + elapsed)
    unknown = (unweighed > _BRIDGE) * (1 - preview.weighs * (preview.phase_step > 0))
    guess = ca.fmax(preview.table[0, LOAD] + state.load_error, _UNKNOWN_LOAD * unknown)
    soon = (unweighed > _BRIDGE) * ca.fmax(preview.table[2, LOAD], state.most_load * (1 - elapsed / _MISTIMED))
    borne = ca.if_else(load.believed, ca.fmax(load.value - state.zeros["grf_prosthesis"].offset, 0), guess)
    load_error = borne - preview.table[0, LOAD]

    sent = state.sent.after(sensed.sent, elapsed)
    flowed = state.flowed.after(sensed.flowed.value, elapsed)
    drive_delay = _drive_delay(device, state.drive_delay, sent, sensed.flowed, elapsed)
    before, foreseen = expectations(state.outlook[:3, :], period)[:2]
    now = mapped(lambda a, b: a + ca.fmin(elapsed / period, 2) * (b - a), before, foreseen)
    now = Expected(now.torque + state.lever * (borne - now.load), now.angle, now.velocity, borne)
    supply = readings["supply_voltage"].value / device.motor.voltage
    motor = readings["motor_velocity"]
    evidence = Evidence(
        currents=flowed,
        drive_delay=drive_delay,
        before=before,
        now=now,
        load=ca.mmax(ca.vertcat(before.load, borne, soon, unknown)),
        guessed=(unweighed > _BRIDGE) * preview.weighs,
        walking=preview.foresees,
        angle=readings["ankle_angle"],
        speed=Reading(motor.value / device.ratio(_rough_angle(device, state, readings["ankle_angle"])), motor.believed),
        torque=readings["ankle_torque"],
        supply=Reading(supply, readings["supply_voltage"].believed * (supply > _SUPPLY[0]) * (supply < _SUPPLY[1])),
        elapsed=elapsed,
        gap=sensed.gap,
        # In a stride unlike the usual one, the foot may be on the ground while it seems to be in the air.
        learn=sensed.learn * ca.fmax(preview.habitual, before.load > _BORNE),
    )
    lessons = state.lessons.moved_on(preview, wearing.bound * wearing.mass)
    later = replace(
        state,
        filter=shared(filtered, (device, period), state.filter, wearing.mass, wearing.spread, evidence),
        sent=sent,
        flowed=flowed,
        zeros={name: zeroed(zero, loads[name], elapsed) for name, zero in state.zeros.items()},
        lessons=lessons,
        outlook=outlook_of(preview, lessons, load_error, period),
        drive_delay=drive_delay,
        lever=TUNING.lever * preview.table[1, USUAL] / (preview.table[1, LOAD] + _LIGHT),
        load_error=ca.if_else(unweighed > _BRIDGE, 0, load_error),
        unweighed=unweighed,
        most_load=soon,
    )
    return _balanced(device, state, later, elapsed, sensed.gap)


def as_described(device: Device, state: Estimator, angle: Expression, velocity: Expression) -> Expression:
    """The current (A) to add so that the described drivetrain has this one's wear, at an angle and speed."""
    per_amp = device.torque_per_amp(state.motion.rotor)
    return wear(device, state.belief, angle, velocity, per_amp / device.efficiency * state.flowed.values[0]) / per_amp


def _rough_angle(device: Device, state: Estimator, encoder: Reading) -> Expression:
    return clip(ca.if_else(encoder.believed, encoder.value, state.motion.foot), device.stops.low, device.stops.high)


def _drive_delay(
    device: Device, delay: Expression, sent: Currents, measured: Reading, elapsed: Expression
) -> Expression:
    """One normalised gradient step on the delay between the commands and a measured current."""
    trial = ca.SX.sym("delay")
    guess = sent.means(trial, elapsed)[0]
    guess, slope = ca.substitute([guess, ca.jacobian(guess, trial) * elapsed], [trial], [delay])
    error, noise = measured.value - guess, _CURRENT_NOISE * device.motor.largest_current
    step = _DRIVE_LEARNING * elapsed * elapsed * slope * error / (slope**2 + error**2 + noise**2)
    return measured.believed * clip(delay + step, 0, ca.sum1(sent.durations[2:]))


def _balanced(device: Device, before: Estimator, after: Estimator, elapsed: Expression, gap: Expression) -> Estimator:
    """With `acted` and `balance`."""
    traits = after.belief.traits
    then = mapped(lambda old, new: ca.if_else(gap, new, old), before.motion, after.motion)
    middle = mapped(lambda old, new: (old + new) / 2, then, after.motion)
    command = after.flowed.means(ca.fmax(traits.delay - after.drive_delay, 0), elapsed)[0]
    current = flowing(device, traits, command, device.ratio(middle.rotor) * middle.rotor_speed, 1e-3)
    acted = traits.gain * current + as_described(device, after, middle.foot, middle.rotor_speed)
    acceleration = (after.motion.rotor_speed - then.rotor_speed) / elapsed
    smoothed = mean_current(device, acted, before.acted, elapsed)
    balance = delivered_torque(device, middle.foot, middle.rotor_speed, traits.inertia * acceleration, smoothed)
    return replace(after, acted=acted, balance=balance)
