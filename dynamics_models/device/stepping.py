"""One tick of the ankle and its wearer, as the estimator and the analytical model both predict it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import casadi as ca

from dynamics_models.compiled import Expression
from dynamics_models.device.description import Device

_SUBSTEP = 0.005  # s at most; one Euler step a tick through the friction term ruins the Jacobian
_IMPLICIT = 0.55  # share of damping taken at a step's end; a little over half, so that stiff friction dies away
_LIMB_DAMPING = 0.3  # as a share of critical; assumed


@dataclass(frozen=True)
class Motion:
    """Angles (rad) and speeds (rad/s). On a rigid drive the foot's are the rotor's.

    Attributes:
        rotor: The drivetrain's output angle.
        flex: How far the ankle has moved against the mass of the limb, which follows it on a spring.
        limb_speed: Of that mass.
    """

    rotor: Expression = 0.0
    rotor_speed: Expression = 0.0
    foot: Expression = 0.0
    foot_speed: Expression = 0.0
    flex: Expression = 0.0
    limb_speed: Expression = 0.0


@dataclass(frozen=True)
class Yielding:
    """The wearer at one moment: a spring and damper about a motion of their own.

    Attributes:
        torque: The ankle torque if the ankle follows that motion, Nm.
        angle: rad.
        velocity: rad/s.
        stiffness: Under the load of that moment, Nm/rad.
        damping: Likewise, Nm s/rad.
        socket: Likewise, the stiffness that the limb's mass adds against quick motion, Nm/rad.
        resonance: Above which motion is quick, rad/s.
    """

    torque: Expression
    angle: Expression
    velocity: Expression
    stiffness: Expression
    damping: Expression
    socket: Expression
    resonance: Expression

    def at(self, angle: Expression, velocity: Expression, flex: Expression) -> Expression:
        """The ankle torque, Nm."""
        reaction = self.stiffness * (angle - self.angle) + self.damping * (velocity - self.velocity)
        return self.torque + reaction + self.socket * flex

    def under(self, motion: Motion) -> Expression:
        """The same, for a whole motion."""
        return self.at(motion.foot, motion.foot_speed, motion.flex)

    def toward(self, later: Yielding, share: Expression) -> Yielding:
        """The wearer part of the way to a later moment."""
        return Yielding(*(a + share * (b - a) for a, b in zip(vars(self).values(), vars(later).values())))


def substeps(period: float) -> int:
    """How many steps a tick of `period` seconds takes."""
    return math.ceil(period / _SUBSTEP - 1e-9)


def stepped(
    device: Device,
    ratio: Expression,
    inertia: Expression,
    motion: Motion,
    currents: Sequence[Expression],
    wearer: tuple[Yielding, Yielding],
    duration: Expression,
) -> list[Motion]:
    """The motion after each of some equal steps. Springs and dampers are implicit, so a hard stop cannot diverge.

    Args:
        ratio: The transmission's, which barely changes within a tick.
        inertia: A factor on the rotor's.
        currents: The mean during each step, A.
        wearer: At the start and at the end.
        duration: Of all the steps, s.
    """
    step, motions = duration / len(currents), []
    mass = inertia * device.motor.inertia * ratio**2
    for index, current in enumerate(currents):
        start, middle, end = (wearer[0].toward(wearer[1], (index + share) / len(currents)) for share in (0, 0.5, 1))
        geared, speed = ratio * device.motor.torque_constant * current, motion.rotor_speed
        drive = device.efficiency * geared - device.friction.torque(speed, geared)
        resistance = mass + device.foot_inertia + _IMPLICIT * step * device.friction.slope(speed, geared)
        if device.series_stiffness is None:
            flex = motion.flex + step / 2 * (speed - start.velocity - motion.limb_speed)
            halfway = motion.rotor + step / 2 * speed
            borne = middle.at(halfway, speed, flex) - device.passive_torque(halfway)
            resistance += _IMPLICIT * step * middle.damping + step**2 / 4 * _stiffness(device, middle, halfway)
        else:
            held = motion.flex - step * (middle.velocity + motion.limb_speed)  # the flex if the foot stayed put
            foot = _foot(device, device.series_stiffness, motion, end, held, step)
            foot_speed = (foot - motion.foot) / step
            flex = (motion.flex + held + foot - motion.foot) / 2
            before = start.under(motion) - device.passive_torque(motion.foot)
            borne = (before + end.at(foot, foot_speed, 2 * flex - motion.flex) - device.passive_torque(foot)) / 2
        new_speed = speed + step * (drive - borne) / resistance
        rotor = motion.rotor + step * (speed + new_speed) / 2
        if device.series_stiffness is None:
            foot, foot_speed = rotor, new_speed
        swing = step * middle.resonance
        pull = swing * (middle.resonance * flex - 2 * _LIMB_DAMPING * motion.limb_speed)
        limb_speed = motion.limb_speed + pull / (1 + _LIMB_DAMPING * swing)
        flex += step / 2 * (foot_speed - end.velocity - limb_speed)
        motion = Motion(rotor, new_speed, foot, foot_speed, flex, limb_speed)
        motions.append(motion)
    return motions


def _stiffness(device: Device, wearer: Yielding, angle: Expression) -> Expression:
    """Of the wearer and of a hard stop that is being touched, Nm/rad."""
    return wearer.stiffness + device.stops.stiffness * ca.logic_or(angle < device.stops.low, angle > device.stops.high)


def _foot(
    device: Device, spring: float, motion: Motion, wearer: Yielding, held: Expression, step: Expression
) -> Expression:
    """The angle at which the light foot balances its series spring, a step later."""
    guess = motion.foot + step * motion.rotor_speed
    unbalanced = spring * (motion.rotor - motion.foot) + device.passive_torque(guess)
    unbalanced -= wearer.at(guess, motion.rotor_speed, held + guess - motion.foot)
    cam = ca.fmax((device.cam.torque(guess - 0.01) - device.cam.torque(guess + 0.01)) / 0.02, 0)
    return guess + unbalanced / (
        spring + cam + _stiffness(device, wearer, guess) + wearer.socket + wearer.damping / step
    )
