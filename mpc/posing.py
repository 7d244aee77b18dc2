"""The stage that poses each tick's tracking problem: its weights, targets and bounds."""

from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression, clip
from dynamics_models.estimation.outlook import slopes
from dynamics_models.estimation.present import between_rows
from dynamics_models.gait.preview import ANGLE, LOAD, TORQUE
from dynamics_models.models.history import Shape
from mpc.problem import Weights
from mpc.tick import Situation

_STANCE_HOLD = 0.4  # share of the swing's hold on the angle that stays on in stance
_SUPPLY_MARGIN = 0.075, 1.8  # a share of the voltage, and standard deviations, by which the bound errs high: a
#                             supply that is never asked for more than is believed would never show that it has more


@dataclass
class Posed:
    """The stage's state. `TrackingProblem` describes the arrays after `fading`.

    Attributes:
        fading: The factor on each tick's residuals.
        roots: Of the `Weights` that have these names.
        swing_load: As in `Weights`.
        step: The largest change of current in one tick, A.
        last: The last command, A.
        ticks: How many problems have been posed.
    """

    fading: Expression
    roots: dict[str, Expression]
    swing_load: Expression
    scales: Expression
    targets: Expression
    lower: Expression
    upper: Expression
    soft_low: Expression
    soft_high: Expression
    step: Expression = 0.0
    last: Expression = 0.0
    ticks: Expression = 0.0

    @classmethod
    def first(cls, weights: Weights, horizon: int, period: float) -> Posed:
        """Before the first tick."""
        roots = {
            name: getattr(weights, name) ** 0.5 for name in ("torque", "swing_angle", "angle_limit", "speed_limit")
        }
        outputs = np.zeros(2 * horizon)
        bounds = np.ones(2 * horizon - 1)
        fading = weights.fading(horizon, period)
        return cls(fading, roots, weights.swing_load, outputs, outputs, -bounds, bounds, -bounds, bounds, step=1.0)


def posed(shape: Shape, state: Posed, now: Situation) -> Posed:
    """This tick's problem."""
    preview = now.preview
    table = now.preview.table
    period = shape.period
    coming = slice(1, shape.horizon + 1)
    swing = ca.fmax(1 - now.estimator.outlook[coming, LOAD] / state.swing_load, _STANCE_HOLD * (preview.phase_step > 0))
    scales = ca.vertcat(
        state.fading * state.roots["torque"] * preview.priority * now.caution.torque,
        state.fading * state.roots["swing_angle"] * swing * now.caution.swing,
    )
    torques = table[coming, TORQUE] + preview.stiffness * table[coming, ANGLE]
    torques[0] += preview.damping * now.estimator.motion.foot / period
    step = now.rate * period
    floors, ceilings = _current_bounds(shape, now, step)
    device = shape.physics.device
    fastest = state.roots["speed_limit"] * device.motor.max_speed / float(device.ratio(0.0))
    soft_low, soft_high = (
        ca.vertcat(ca.repmat(state.roots["angle_limit"] * angle, shape.horizon), ca.repmat(speed, shape.horizon - 1))
        for angle, speed in ((now.allowed.low_angle, -fastest), (now.allowed.high_angle, fastest))
    )
    return replace(
        state,
        soft_low=soft_low,
        soft_high=soft_high,
        scales=scales,
        targets=ca.vertcat(torques, table[coming, ANGLE]),
        lower=ca.vertcat(*floors, ca.repmat(-step, shape.horizon - 1)),
        upper=ca.vertcat(*ceilings, ca.repmat(step, shape.horizon - 1)),
        step=step,
        last=now.last,
        ticks=state.ticks + 1,
    )


def _current_bounds(shape: Shape, now: Situation, step: Expression) -> tuple[list[Expression], list[Expression]]:
    """The supply bounds each command at the speed now, changed as the preview's will have when it acts."""
    device = shape.physics.device
    belief = now.estimator.filter.belief
    motion = now.estimator.motion
    motor = device.motor
    traits = belief.mean.traits
    margin = _SUPPLY_MARGIN[0] + _SUPPLY_MARGIN[1] * belief.deviation(lambda mean: mean.traits.supply)
    volts = motor.voltage * ca.fmin(traits.supply + margin, ca.fmax(traits.supply, 1) + _SUPPLY_MARGIN[0])
    expected = slopes(ca.vertsplit(now.preview.table[:, ANGLE]), shape.period)
    reach = len(now.estimator.sent.values.nonzeros())
    floors = []
    ceilings = []
    for j in range(shape.horizon):
        speed = (
            motion.rotor_speed + between_rows(expected[j : j + reach], 0.5 + traits.delay / shape.period) - expected[0]
        )
        back_emf = traits.gain * motor.torque_constant * device.ratio(motion.rotor) * speed
        floors.append(clip((-volts - back_emf) / motor.resistance, now.low, 0))
        ceilings.append(clip((volts - back_emf) / motor.resistance, 0, now.high))
    for j in reversed(range(shape.horizon - 1)):  # leave time to reach each later bound
        floors[j] = ca.fmax(floors[j], floors[j + 1] - step)
        ceilings[j] = ca.fmin(ceilings[j], ceilings[j + 1] + step)
    # Rate outranks supply and derating, so some plan always fits.
    ends = [(now.last - (j + 1) * step, now.last + (j + 1) * step) for j in range(shape.horizon)]
    return [clip(bound, *end) for bound, end in zip(floors, ends)], [
        clip(bound, *end) for bound, end in zip(ceilings, ends)
    ]
