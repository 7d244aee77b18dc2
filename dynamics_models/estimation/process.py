"""How the estimator expects the leg to move on by one tick."""

from dataclasses import dataclass, replace
from itertools import pairwise

import casadi as ca

from dynamics_models.compiled import Expression, clip
from dynamics_models.device import Device
from dynamics_models.device.stepping import Motion, Yielding, stepped
from dynamics_models.estimation.belief import Belief, Moving, Traits
from dynamics_models.estimation.currents import Currents
from dynamics_models.estimation.tuning import TUNING, Sway, tuning_for

_SHORTEST_LAG = 2e-5  # s; keeps a filter with no lag differentiable


@dataclass(frozen=True)
class Impedance:
    """How the wearer yields under full load, in `Yielding`'s terms."""

    stiffness: Expression = 0.0
    damping: Expression = 0.0
    socket: Expression = 0.0
    resonance: Expression = 0.0

    @classmethod
    def of(cls, traits: Traits) -> Impedance:
        """As these traits have it."""
        return cls(ca.exp(traits.stiffness), ca.exp(traits.damping), traits.socket, ca.exp(traits.resonance))

    def felt(self, device: Device) -> Impedance:
        """Roughly as the rotor feels it, which is through any series spring."""
        if device.series_stiffness is None:
            return self
        share = device.series_stiffness / (device.series_stiffness + self.stiffness + self.socket)
        return Impedance(share * self.stiffness, share * self.damping, share * self.socket, self.resonance)


@dataclass(frozen=True)
class Expected:
    """What the reference and earlier strides expect of the wearer at one moment.

    Attributes:
        torque: If the ankle follows their motion, Nm.
        angle: rad.
        velocity: rad/s.
        load: Body weights.
    """

    torque: Expression = 0.0
    angle: Expression = 0.0
    velocity: Expression = 0.0
    load: Expression = 0.0

    def yielding(self, wearer: Impedance, residual: Expression = 0.0) -> Yielding:
        """The wearer, if they apply `residual` Nm more than expected."""
        stiffness, damping, socket = (self.load * value for value in (wearer.stiffness, wearer.damping, wearer.socket))
        return Yielding(self.torque + residual, self.angle, self.velocity, stiffness, damping, socket, wearer.resonance)


def motion_of(moving: Moving) -> Motion:
    """The whole motion, of which a rigid drive keeps only the rotor's."""
    known = moving.motion
    return Motion(**({"foot": known["rotor"], "foot_speed": known["rotor_speed"]} | known))


def sensed_speed(belief: Belief, step: Expression) -> Expression:
    """What the motor's velocity reads, as rad/s at the ankle, if the filter's samples are `step` seconds apart."""
    samples, late = belief.moving.filtered.nonzeros(), belief.traits.velocity_delay / step
    return samples[0] + sum((b - a) * clip(late - age, 0, 1) for age, (a, b) in enumerate(pairwise(samples)))


def shortfall(device: Device, traits: Traits, command: Expression, rotor_speed: Expression) -> Expression:
    """By how much (A) a command is beyond what this leg's supply can drive at the rotor's own speed in rad/s."""
    motor = device.motor
    volts = command * motor.resistance + traits.gain * motor.torque_constant * rotor_speed
    return (ca.fabs(volts) - traits.supply * motor.voltage) / motor.resistance


def flowing(
    device: Device,
    traits: Traits,
    command: Expression,
    rotor_speed: Expression,
    doubt: Expression,
    relief: Expression = 1.0,
) -> Expression:
    """The current (A) to expect of a command, with the supply's limit blurred by `doubt` A.

    Without the blur, a supply that is believed too high would never be found out.

    Args:
        relief: A divisor on the current that is lost, where losing it leaves the rotor slower than `rotor_speed`.
    """
    command = clip(command, device.motor.min_current, device.motor.max_current)
    beyond = shortfall(device, traits, command, rotor_speed) / relief
    lost = clip(beyond + doubt, 0, 2 * doubt) ** 2 / (4 * doubt) + ca.fmax(beyond - doubt, 0)
    return command - lost * ca.sign(command * device.motor.resistance + device.motor.torque_constant * rotor_speed)


def wear(device: Device, belief: Belief, angle: Expression, velocity: Expression, geared: Expression) -> Expression:
    """Torque (Nm) that the described drivetrain lacks at this angle, speed and geared motor torque."""
    traits = belief.traits
    cam = device.cam.torque(angle - traits.cam_shift) - device.cam.torque(angle)
    return belief.moving.offset + cam - (traits.friction - 1) * device.friction.torque(velocity, geared)


def residual_after(
    sway: Sway, residual: Expression, rate: Expression, loads: tuple[Expression, Expression], duration: Expression
) -> tuple[Expression, Expression]:
    """The wearer's unforeseen torque (Nm) and its rate a little later: a damped swing that goes with the load."""
    airborne = 1 - clip(ca.fmax(*loads) / TUNING.light_load, 0, 1)
    spring = sway.frequency**2 + airborne * TUNING.swing_sway**2
    damper = sway.decay + airborne * TUNING.swing_sway
    later = (rate - duration * spring * residual) / (1 + duration * damper + duration**2 / 2 * spring)
    share = ca.fmin((loads[1] + sway.load_floor) / (loads[0] + sway.load_floor), sway.growth)
    return share * (residual + duration * (rate + later) / 2), share * later


@dataclass(frozen=True)
class Known:
    """What a tick's prediction takes as given.

    Attributes:
        rough: The motion at its start, for the terms that need no derivative.
        torque: At the ankle then, Nm.
        doubt: In the supply's limit, A.
        drive_delay: The part of the delay that `currents` already show, s.
        expected: Of the wearer, at its start and at its end.
        elapsed: Its length, s.
    """

    rough: Motion
    torque: Expression
    doubt: Expression
    currents: Currents
    drive_delay: Expression
    expected: tuple[Expected, Expected]
    elapsed: Expression


def moved_on(device: Device, belief: Belief, known: Known, steps: int) -> Belief:
    """The belief a tick later."""
    rough, currents, expected, elapsed = known.rough, known.currents, known.expected, known.elapsed
    moving, traits, motion = belief.moving, belief.traits, motion_of(belief.moving)
    impedance = Impedance.of(traits)
    residual = moving.torque - expected[0].yielding(impedance).under(motion)
    coming, rate = residual_after(
        tuning_for(device).sway, residual, moving.torque_rate, (expected[0].load, expected[1].load), elapsed
    )
    wearer = expected[0].yielding(impedance, residual), expected[1].yielding(impedance, coming)

    ratio = device.ratio(rough.rotor)
    commands = currents.means(ca.fmax(traits.delay - known.drive_delay, 0) + device.motor.current_lag, elapsed, steps)
    per_amp = ratio * device.motor.torque_constant
    lacking = wear(device, belief, rough.foot, rough.rotor_speed, per_amp * currents.values[0])
    borne = known.torque - device.passive_torque(rough.foot)
    borne += device.friction.torque(rough.rotor_speed, per_amp * currents.values[0])
    holding, missing = (torque / (device.efficiency * per_amp) for torque in (borne, lacking))
    supplied = _supplied(device, traits, commands, holding, motion.rotor_speed, known)
    acting = [current + missing for current in supplied]
    path = stepped(device, ratio, traits.inertia, motion, acting, wearer, elapsed)

    filtered = moving.filtered
    for before, after in pairwise([motion, *path]):
        newest = _lagged(filtered[0], before.rotor_speed, after.rotor_speed, traits.velocity_filter, elapsed / steps)
        filtered = ca.vertcat(newest, filtered[:-1])
    moving = Moving(
        motion={name: getattr(path[-1], name) for name in moving.motion},
        torque=wearer[1].under(path[-1]),
        torque_rate=rate,
        filtered=filtered,
        offset=moving.offset / (1 + elapsed / TUNING.offset_memory),
    )
    return replace(belief, moving=moving)


def _supplied(
    device: Device, traits: Traits, commands: list[Expression], holding: Expression, speed: Expression, known: Known
) -> list[Expression]:
    """The current (A) that acts in each step, from a speed (rad/s) that `holding` A would keep as it is.

    At the supply's limit the back-EMF is a damper. It settles a light rotor within a step, so it is taken implicitly.
    """
    motor, step, per_amp = device.motor, known.elapsed / len(commands), device.acceleration_per_amp
    settling = motor.resistance / (per_amp * motor.torque_constant * float(device.ratio(0.0)))
    lead, currents = ca.fmax(step / 2 - motor.current_lag, step - settling), []
    for command in commands:
        unlimited = device.ratio(known.rough.rotor) * (speed + lead * per_amp * (command - holding))
        currents.append(traits.gain * flowing(device, traits, command, unlimited, known.doubt, 1 + lead / settling))
        speed = speed + step * per_amp * (currents[-1] - holding)
    return currents


def _lagged(output: Expression, before: Expression, after: Expression, lag: Expression, step: Expression) -> Expression:
    """A first-order filter's output a step later, while its input goes straight from `before` to `after`."""
    lag = lag + _SHORTEST_LAG
    behind = (after - before) * lag / step
    return after - behind + (output - before + behind) * ca.exp(-step / lag)
