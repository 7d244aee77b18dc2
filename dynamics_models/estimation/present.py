"""The estimator's belief in the forms that models and control laws read."""

from dataclasses import dataclass, field, replace

import casadi as ca

from dynamics_models.compiled import Expression
from dynamics_models.device import Device
from dynamics_models.device.stepping import Motion, stepped
from dynamics_models.estimation.estimator import Estimator, as_described
from dynamics_models.estimation.outlook import expectations
from dynamics_models.estimation.process import Expected, Impedance
from dynamics_models.estimation.tuning import TUNING
from dynamics_models.records import mapped

_SHORTEST = 0.001  # s of look-ahead, so that its steps have a length
_STEPS = 3  # across the delay


@dataclass(frozen=True)
class Present:
    """Where a forecast starts.

    Attributes:
        residual: The ankle torque less the expected one, Nm.
        residual_rate: Nm/s.
        wearer: To plan with.
        inertia: A factor on the rotor's.
    """

    motion: Motion = field(default_factory=Motion)
    residual: Expression = 0.0
    residual_rate: Expression = 0.0
    wearer: Impedance = field(default_factory=Impedance)
    inertia: Expression = 0.0


def present_of(period: float, state: Estimator, fixed: Impedance | None = None) -> Present:
    """For the estimated wearer, or for a `fixed` one."""
    belief = state.filter.belief
    wearer = Impedance.of(belief.mean.traits)
    if fixed is not None:
        wearer = replace(fixed, resonance=wearer.resonance)
    expected = expectations(state.outlook[:3, :], period)[0].yielding(wearer).under(state.motion)
    moving = belief.mean.moving
    return Present(state.motion, moving.torque - expected, moving.torque_rate, wearer, belief.mean.traits.inertia)


def between_rows(rows: list[Expression], place: Expression) -> Expression:
    """Linear interpolation at a fractional row number, holding the last row."""
    place = ca.fmin(place, len(rows) - 1)
    return sum(row * ca.fmax(1 - ca.fabs(place - index), 0) for index, row in enumerate(rows))


def once_acting(device: Device, period: float, state: Estimator) -> tuple[Motion, Expression]:
    """The motion and the ankle torque (Nm) at the moment when a command given now begins to act."""
    present, traits = present_of(period, state), state.belief.traits
    delay, motion = ca.fmax(traits.delay, _SHORTEST), state.motion
    expected = expectations(state.outlook, period)
    then: Expected = mapped(lambda *rows: between_rows(list(rows), delay / period), *expected)
    residual = present.residual * ca.fmin(
        (then.load + TUNING.sway.load_floor) / (expected[0].load + TUNING.sway.load_floor), 1
    )
    wearer = expected[0].yielding(present.wearer, present.residual), then.yielding(present.wearer, residual)
    extra = as_described(device, state, motion.foot, motion.rotor_speed)
    currents = [traits.gain * command + extra for command in state.sent.means(0, delay, _STEPS)]
    motion = stepped(device, device.ratio(motion.rotor), traits.inertia, motion, currents, wearer, delay)[-1]
    return motion, wearer[1].under(motion)


def command_map(device: Device, period: float, state: Estimator, horizon: int) -> Expression:
    """The matrix that turns coming commands [u, 1] into [currents, 1] for the described device.

    It accounts for the delay, the commands that are still on their way, the motor's gain and wear.
    """
    traits, motion = state.belief.traits, state.motion
    expected, late = expectations(state.outlook, period), traits.delay / period
    pending = state.sent.values.nonzeros()
    shares = [traits.gain * ca.fmax(1 - ca.fabs(late - age), 0) for age in range(len(pending) - 1)]
    matrix = ca.SX(horizon + 1, horizon + 1)
    for tick in range(horizon):
        for command in range(max(tick + 1 - len(shares), 0), tick + 1):
            matrix[command, tick] = shares[tick - command]
        first, last = expected[tick : tick + 2]
        angle = motion.foot + (first.angle + last.angle) / 2 - expected[0].angle
        speed = motion.rotor_speed + (first.velocity + last.velocity) / 2 - expected[0].velocity
        on_their_way = sum(share * current for share, current in zip(shares[tick + 1 :], pending))
        matrix[horizon, tick] = on_their_way + as_described(device, state, angle, speed)
    matrix[horizon, horizon] = 1
    return matrix
