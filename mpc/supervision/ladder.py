"""The `blend` stage: serving each tick from the highest rung that works, and smoothing the hand-overs."""

import math
from dataclasses import dataclass, replace

import casadi as ca

from dynamics_models import Device
from dynamics_models.compiled import Expression, clip
from dynamics_models.device.stepping import Motion
from dynamics_models.gait.preview import Preview, run_away
from mpc.command import STATUS_CODES, Status
from mpc.limiter import Allowed, ramped
from mpc.supervision.supervisor import Level

PASSIVE_STIFFNESS = 4.0  # Nm/rad per kg of wearer; assumed, in the range of passive feet
_CAM_ANGLE = 0.25  # rad at which a cam is asked how much of that it gives
_AIRBORNE, _LOADED = 0.25, 0.2  # share of the spring that a foot in the air gets; body weights that get it all
_DAMPING, _DAMPING_SHARE = 3.0, 0.5  # Nm s/rad at least; and as a share of critical for the spring that is supplied
_SLOW_STIFFNESS, _SLOW_DAMPING = 0.5, 0.45  # of inertia over interval (squared); more overshoots on a slow host
_FADE = 0.1  # s in which the motor's largest current gives way, and during which the climb back is gentle
_FADE_TRAVEL = 0.04  # rad of motion its way that use it up too: it would fling a foot that has no cam into its stop
_CORNER, _CORNER_TIME = 0.08, 0.06  # rad short of a soft limit at which the passive foot begins to step in; s ahead
_SLACK = 0.05  # rad by which the toes may drop further for this guard, which also acts under a measured load
_PLAN_LIFE = 0.055  # s for which the last plan may serve


@dataclass
class Ladder:
    """The stage's state. Currents are in A.

    Attributes:
        plan: The last one, moved on to this tick.
        plan_age: s.
        barred: For each `Level`, whether it may not serve.
        passive: What a passive foot would ask for.
        speed: Of the drivetrain, rad/s.
        yielded: The share of the command that the reference leaves to that foot.
        cornered: With `camless`, as the functions of those names give it.
        impaired: Whether a failed sensor makes even the first rung a fallback.
        status: As `STATUS_CODES` has it.
        handed: What the last rung wanted beyond the present one, `handed_age` seconds ago.
        climbing: Seconds for which the current must still change gently.
    """

    plan: Expression
    barred: Expression
    plan_age: Expression = math.inf
    passive: Expression = 0.0
    speed: Expression = 0.0
    yielded: Expression = 0.0
    cornered: Expression = 0.0
    camless: Expression = 0.0
    impaired: Expression = 0.0
    status: Expression = STATUS_CODES[Status.OFF]
    handed: Expression = 0.0
    handed_age: Expression = 0.0
    climbing: Expression = _FADE
    wanted: Expression = 0.0


def passive_current(
    device: Device, mass: Expression, motion: Motion, load: Expression, elapsed: Expression
) -> Expression:
    """The current (A) that makes the device a passive foot: damping, and the part of the spring that no cam gives."""
    inertia = device.inertia
    stiffness = ca.fmin(PASSIVE_STIFFNESS * mass * camless(device, mass), _SLOW_STIFFNESS * inertia / elapsed**2)
    stiffness *= _AIRBORNE + (1 - _AIRBORNE) * clip(load / _LOADED, 0, 1)
    damping = ca.fmax(_DAMPING, 2 * _DAMPING_SHARE * ca.sqrt(stiffness * inertia))
    damping = ca.fmin(damping, _SLOW_DAMPING * inertia / elapsed)
    return -(stiffness * motion.foot + damping * motion.rotor_speed) / device.torque_per_amp(0.0)


def cornered(motion: Motion, allowed: Allowed, preview: Preview) -> Expression:
    """From 0 to 1 as the ankle nears its upper soft limit; to -1 at the lower one, or if a push-off runs away."""
    angle = motion.foot + _CORNER_TIME * motion.rotor_speed
    high, low = (clip(1 + beyond / _CORNER, 0, 1) for beyond in (angle - allowed.high_angle, allowed.low_angle - angle))
    return high - ca.fmax(low, run_away(preview.lowest, motion.foot + _SLACK))


def camless(device: Device, mass: Expression) -> Expression:
    """The share of a passive foot's stiffness that no cam gives."""
    cam = (device.cam.torque(-_CAM_ANGLE) - device.cam.torque(_CAM_ANGLE)) / (2 * _CAM_ANGLE)
    return ca.fmax(1 - cam / (PASSIVE_STIFFNESS * mass), 0)


def slew(device: Device, state: Ladder) -> Expression:
    """The fastest that a rung may change the current, A/s, apart from the limits."""
    return ca.if_else(state.climbing > 0, device.motor.largest_current / _FADE, math.inf)


def blended(
    device: Device,
    period: float,
    state: Ladder,
    served: Expression,
    plan: Expression,
    last: Expression,
    elapsed: Expression,
) -> Ladder:
    """Choose this tick's rung.

    Args:
        served: The `Level` that gave `plan`; any higher number if none did.
        last: The last current commanded.
    """
    fresh = served <= Level.SECOND
    plan = ca.if_else(fresh, plan, ca.vertcat(*ca.vertsplit(state.plan)[1:], state.plan[-1]))
    plan_age = ca.if_else(fresh, 0, state.plan_age + elapsed)
    planned = ca.logic_or(fresh, (1 - state.barred[Level.LAST_PLAN]) * (plan_age < _PLAN_LIFE))
    off = state.barred[Level.PASSIVE]
    status = ca.if_else(
        planned,
        ca.if_else(
            (served == Level.FIRST) * (1 - state.impaired), STATUS_CODES[Status.OK], STATUS_CODES[Status.FALLBACK]
        ),
        ca.if_else(off, STATUS_CODES[Status.OFF], STATUS_CODES[Status.DAMPING]),
    )
    passive = ca.if_else(off, 0, state.passive)
    changed = status != state.status
    handed = ca.if_else(changed, last - passive, state.handed)
    hastened = 1 + state.camless * (1 - off) * ca.fmax(ca.sign(handed) * state.speed, 0) * _FADE / _FADE_TRAVEL
    handed_age = ca.if_else(changed, 0, state.handed_age) + hastened * ca.fmin(elapsed, period)
    fading = ramped(handed, handed_age, _FADE * ca.fmax(ca.fabs(handed) / device.motor.largest_current, 0.01))
    step = slew(device, state) * ca.fmin(elapsed, period)
    gentle = clip(plan[0], last - step, last + step)
    # With no cam only a model keeps the ankle from its stops, so near them no plan holds back less than that foot.
    guarding = state.camless * ca.fabs(state.cornered) * (state.cornered * (gentle - passive) > 0)
    yielded = ca.fmax(state.yielded, guarding)
    return replace(
        state,
        plan=plan,
        plan_age=ca.if_else(planned, plan_age, math.inf),
        status=status,
        handed=handed,
        handed_age=handed_age,
        climbing=ca.if_else(planned, state.climbing - elapsed, _FADE),
        wanted=ca.if_else(planned, gentle + yielded * (passive - gentle), passive + fading),
    )
