"""The `blend` stage: serving each tick from the highest rung that works, and smoothing the hand-overs."""

import math
from dataclasses import dataclass

import casadi as ca

from dynamics_models import Device
from dynamics_models.compiled import Expression, clip
from dynamics_models.device.stepping import Motion
from mpc.command import STATUS_CODES, Status
from mpc.limiter import ramped
from mpc.supervision.supervisor import Level

PASSIVE_STIFFNESS = 4.0  # Nm/rad per kg of wearer; assumed, in the range of passive feet
_CAM_ANGLE = 0.25  # rad at which a cam is asked how much of that it gives
_AIRBORNE, _LOADED = 0.25, 0.2  # share of the spring that a foot in the air gets; body weights that get it all
_DAMPING, _DAMPING_SHARE = 3.0, 0.5  # Nm s/rad at least; and as a share of critical for the spring that is supplied
_SLOW_STIFFNESS, _SLOW_DAMPING = 0.5, 0.45  # of inertia over interval (squared); more overshoots on a slow host
_FADE = 0.1  # s in which the motor's largest current gives way, and during which the climb back is gentle
_PLAN_LIFE = 0.055  # s for which the last plan may serve


@dataclass
class Ladder:
    """The stage's state. Currents are in A.

    Attributes:
        plan: The last one, moved on to this tick.
        plan_age: s.
        barred: For each `Level`, whether it may not serve.
        passive: What a passive foot would ask for.
        yielded: The share of the command that the reference leaves to that foot.
        impaired: Whether a failed sensor makes even the first rung a fallback.
        status: As `STATUS_CODES` has it.
        handed: What the last rung wanted beyond the present one, `handed_age` seconds ago.
        climbing: Seconds for which the current must still change gently.
    """

    plan: Expression
    barred: Expression
    plan_age: Expression = math.inf
    passive: Expression = 0.0
    yielded: Expression = 0.0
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
    cam = (device.cam.torque(-_CAM_ANGLE) - device.cam.torque(_CAM_ANGLE)) / (2 * _CAM_ANGLE)
    stiffness = clip(PASSIVE_STIFFNESS * mass - cam, 0, _SLOW_STIFFNESS * inertia / elapsed**2)
    stiffness *= _AIRBORNE + (1 - _AIRBORNE) * clip(load / _LOADED, 0, 1)
    damping = ca.fmax(_DAMPING, 2 * _DAMPING_SHARE * ca.sqrt(stiffness * inertia))
    damping = ca.fmin(damping, _SLOW_DAMPING * inertia / elapsed)
    return -(stiffness * motion.foot + damping * motion.rotor_speed) / device.torque_per_amp(0.0)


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
    handed_age = ca.if_else(changed, 0, state.handed_age) + ca.fmin(elapsed, period)
    fading = ramped(handed, handed_age, _FADE * ca.fmax(ca.fabs(handed) / device.motor.largest_current, 0.01))
    step = slew(device, state) * ca.fmin(elapsed, period)
    return Ladder(
        plan=plan,
        barred=state.barred,
        plan_age=ca.if_else(planned, plan_age, math.inf),
        passive=state.passive,
        yielded=state.yielded,
        impaired=state.impaired,
        status=status,
        handed=handed,
        handed_age=handed_age,
        climbing=ca.if_else(planned, state.climbing - elapsed, _FADE),
        wanted=ca.if_else(
            planned, clip(plan[0] + state.yielded * (passive - plan[0]), last - step, last + step), passive + fading
        ),
    )
