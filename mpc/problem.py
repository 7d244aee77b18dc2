"""The tracking problem: the one statement of the cost and the limits that every optimizer solves."""

import math
from dataclasses import dataclass
from functools import lru_cache

import casadi as ca
import numpy as np

from dynamics_models import Device, History, Preview
from dynamics_models.compiled import clip, function, in_place
from dynamics_models.errors import require_non_negative, require_positive
from dynamics_models.gait.preview import ANGLE, LOAD, TORQUE
from dynamics_models.models.physics import slopes
from dynamics_models.signals import Array
from mpc.limits import Limits
from mpc.safety.ladder import Failure


@dataclass(frozen=True)
class Weights:
    """What a plan costs at each tick of the horizon: each weight multiplies a square.

    Attributes:
        torque: Torque error, 1/Nm².
        swing_angle: Angle error with no load on the foot, 1/rad².
        swing_load: Load at which that weight has faded to nothing, body weights.
        current: 1/A².
        current_change: Change of current from one tick to the next, 1/A².
        angle_limit: Angle beyond the soft limits, 1/rad².
        speed_limit: Ankle speed beyond what the motor may do, s²/rad².
        fade: Time constant, s, with which the tracking and current weights fall along the horizon, since
            later forecasts are less sure and later currents will be planned again.
    """

    torque: float = 1.0
    swing_angle: float = 2e4
    swing_load: float = 0.25
    current: float = 0.1
    current_change: float = 0.2
    angle_limit: float = 1e6
    speed_limit: float = 1e3
    fade: float = 0.06

    def __post_init__(self) -> None:
        require_non_negative(**vars(self))
        require_positive(
            swing_load=self.swing_load, fade=self.fade, current_plus_current_change=self.current + self.current_change
        )

    def fading(self, horizon: int, period: float) -> Array:
        """The factor on each tick's residuals: the root of that on its weights, which never falls below 2%."""
        return np.sqrt(np.maximum(np.exp(-np.arange(horizon) * period / self.fade), 0.02))


class TrackingProblem:
    """Choose currents u, with forecast outputs y, to minimise

        |(y @ mix - targets) * scales|² + |[u, 1] @ effort|² + |excess of y @ soft beyond its bounds|²

    subject to lower <= [u, differences @ u] <= upper. The arrays change in place each tick.

    Attributes:
        mix: Turns outputs into what is tracked, for an impedance target; None stands for the identity.
        previous: The last tick's plan, if there is one to start from.
        soft_low: With `soft_high`, the bounds on `y @ soft`: angles, then speeds, each times its weight's root.
    """

    def __init__(self, history: History, device: Device, period: float, weights: Weights, limits: Limits) -> None:
        self.horizon = horizon = history.horizon
        self.device, self._period, self._weights = device, period, weights
        self.largest_current = max(device.motor.max_current, -device.motor.min_current)
        self.scales, self.targets = np.zeros(2 * horizon), np.zeros(2 * horizon)
        self.lower, self.upper = np.zeros(2 * horizon - 1), np.zeros(2 * horizon - 1)
        self.differences = np.diff(np.eye(horizon), axis=0)
        self.mix: Array | None = None
        self.previous: Array | None = None

        # [u, 1] @ residuals is every residual that is always present: tracking first, then effort.
        self.residuals = np.zeros((horizon + 1, 4 * horizon))
        self._tracking, self.effort = self.residuals[:, : 2 * horizon], self.residuals[:, 2 * horizon :]
        self._slope, self._offset = self.residuals[:-1], self.residuals[-1]
        self._slope_t, self._tracking_offset = self._slope.T, self._tracking[-1]
        self._change_root = math.sqrt(weights.current_change)
        identity, step = np.eye(horizon), np.eye(horizon) - np.eye(horizon, k=1)
        self.effort[:-1] = np.hstack([self._change_root * step, math.sqrt(weights.current) * identity])
        self.effort *= np.tile(weights.fading(horizon, period), 2)
        self._weighted_targets = np.zeros(2 * horizon)

        self._stiff, self._damp = np.zeros((2, 2 * horizon, 2 * horizon))
        self._stiff[horizon:, :horizon], self._damp[horizon:, :horizon] = identity, step / period
        self.soft = np.zeros((2 * horizon, 2 * horizon - 1))
        self.soft[horizon:, :horizon] = math.sqrt(weights.angle_limit) * identity
        self.soft[horizon:, horizon:] = math.sqrt(weights.speed_limit) * self.differences.T / period
        self.soft_low, self.soft_high = np.zeros((2, 2 * horizon - 1))
        self._set_soft_bounds(limits)

        self.floor, self.ceiling, self._angle = self.lower[:horizon], self.upper[:horizon], history["ankle_angle"]
        self._now, self._last_plan, self._guess = np.zeros(6), np.zeros(horizon), np.zeros(horizon)
        self._shift = in_place(_shift_function(horizon), [self._last_plan, self.lower, self.upper], [self._guess])
        stage = _stage_function(device, period, weights, history.channels, horizon, history.span)
        self._stage = in_place(
            stage,
            [history.window[-1], history.outlook, history.targets, self._now],
            [self.scales, self.targets, self._weighted_targets, self.lower, self.upper],
        )

    def _set_soft_bounds(self, limits: Limits) -> None:
        self._limits, horizon, device = limits, self.horizon, self.device
        self._angles = limits.angles(device)
        speed = device.motor.max_speed / float(device.ratio(0.0))
        self._stride = speed * self._period
        for bounds, angle, sign in zip((self.soft_low, self.soft_high), self._angles, (-1, 1)):
            bounds[:horizon] = angle * math.sqrt(self._weights.angle_limit)
            bounds[horizon:] = sign * speed * math.sqrt(self._weights.speed_limit)

    def update(self, preview: Preview, limits: Limits, last: float, low: float, high: float, rate: float) -> None:
        """Pose this tick's problem, after the history has taken the tick in.

        Args:
            last: The last current commanded, A.
            low: The lowest current allowed now, A.
            high: The highest.
            rate: The fastest change allowed now, A/s.
        """
        if limits is not self._limits:
            self._set_soft_bounds(limits)
        stiffness, damping = preview.stiffness, preview.damping
        self._now[:] = last, low, high, rate * self._period, stiffness, damping
        self._stage()
        self.effort[-1, 0] = -self._change_root * last
        self.mix = None
        if stiffness or damping:
            self.mix = stiffness * self._stiff + damping * self._damp
            self.mix.flat[:: len(self.mix) + 1] = 1.0

    def guess(self) -> Array:
        """A feasible plan to start from: the last one moved on by a tick, or the last current held."""
        self._last_plan[:] = self._now.item(0) if self.previous is None else self.previous
        self._shift()
        return self._guess.copy()

    def project(self, plans: Array) -> Array:
        """Move plans, shape (batch, horizon), inside the hard limits, in place."""
        step = self._now.item(3)
        np.minimum(np.maximum(plans, self.floor, out=plans), self.ceiling, out=plans)
        changes = self.differences.dot(plans.T)
        if changes.size and np.abs(changes, out=changes).item(changes.argmax()) > step:
            for before, column in zip(plans.T, plans.T[1:]):
                np.minimum(np.maximum(column, before - step, out=column), before + step, out=column)
        return plans

    def quadratic(self, matrix: Array) -> tuple[Array, Array]:
        """H and g such that, for outputs [u, 1] @ matrix, the cost within the soft limits is u'Hu + 2g'u + const."""
        np.multiply(matrix if self.mix is None else matrix @ self.mix, self.scales, self._tracking)
        self._tracking_offset -= self._weighted_targets
        gradient = self._slope.dot(self._offset)
        if not gradient.dot(gradient) < 1e30:
            raise Failure("the forecast or the reference is not finite")
        return self._slope.dot(self._slope_t), gradient

    def within_soft_limits(self, outputs: Array) -> bool:
        """Whether one plan's outputs incur no soft-limit cost."""
        angles = outputs.tolist()[self.horizon :]
        lowest, highest, stride = min(angles), max(angles), self._stride
        if lowest < self._angles[0] or highest > self._angles[1]:
            return False
        return highest - lowest <= stride or max(map(abs, map(float.__sub__, angles[1:], angles))) <= stride

    def cost(self, plans: Array, outputs: Array) -> Array:
        """The cost of each plan, shape (batch, horizon), given its outputs."""
        errors = ((outputs if self.mix is None else outputs @ self.mix) - self.targets) * self.scales
        return (
            _squares(errors)
            + _squares(plans @ self.effort[:-1] + self.effort[-1])
            + _squares(self.excess(outputs @ self.soft))
        )

    def excess(self, values: Array) -> Array:
        """How far each of `outputs @ soft` lies beyond its bounds."""
        return values - np.minimum(np.maximum(values, self.soft_low), self.soft_high)

    def motor_speeds(self, outputs: Array) -> Array:
        """The rotor's mean speed (rad/s) during each tick of one plan."""
        angle = self._angle.item(-1)
        return np.diff(outputs[self.horizon :], prepend=angle) / self._period * self.device.ratio(angle)


def _squares(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)


@lru_cache(maxsize=32)
def _shift_function(horizon: int) -> ca.Function:
    """A plan moved on by one tick and brought inside the new bounds."""
    plan, lower, upper = (
        ca.SX.sym("plan", horizon),
        ca.SX.sym("lower", 2 * horizon - 1),
        ca.SX.sym("upper", 2 * horizon - 1),
    )
    shifted = [clip(plan[min(j + 1, horizon - 1)], lower[j], upper[j]) for j in range(horizon)]
    for j in range(1, horizon):
        shifted[j] = clip(shifted[j], shifted[j - 1] + lower[horizon], shifted[j - 1] + upper[horizon])
    return function([plan, lower, upper], [ca.vertcat(*shifted)])


@lru_cache(maxsize=32)
def _stage_function(
    device: Device, period: float, weights: Weights, channels: tuple[str, ...], horizon: int, span: int
) -> ca.Function:
    """Each tick's weights, targets and bounds."""
    row, outlook = ca.SX.sym("row", len(channels)), ca.SX.sym("outlook", 3, span + 1)
    table, now = ca.SX.sym("table", 4, span + 1), ca.SX.sym("now", 6)
    last, low, high, step, stiffness, damping = ca.vertsplit(now)
    angle, velocity = (row[channels.index(name)] for name in ("ankle_angle", "velocity"))
    coming = slice(1, horizon + 1)

    swing = ca.fmax(1 - outlook[LOAD, coming].T / weights.swing_load, 0)
    fading = ca.DM(weights.fading(horizon, period))
    scales = ca.vertcat(fading * math.sqrt(weights.torque), fading * swing * math.sqrt(weights.swing_angle))
    torques = table[TORQUE, coming].T + stiffness * table[ANGLE, coming].T
    torques[0] += damping * angle / period
    targets = ca.vertcat(torques, table[ANGLE, coming].T)

    # The supply bounds the current at the speed now, changed as the preview's speed changes.
    expected = slopes(ca.horzsplit(table[ANGLE, :]), period)
    floors, ceilings = [], []
    for j in range(horizon):
        speed = (velocity + (expected[j] + expected[j + 1]) / 2 - expected[0]) * device.ratio(angle)
        floor, ceiling = device.motor.supply_window(speed)
        floors.append(clip(floor, low, 0))
        ceilings.append(clip(ceiling, 0, high))
    for j in reversed(range(horizon - 1)):  # leave time to reach each later bound
        floors[j], ceilings[j] = ca.fmax(floors[j], floors[j + 1] - step), ca.fmin(ceilings[j], ceilings[j + 1] + step)
    # Rate outranks supply and derating, so some plan always fits.
    reach = [(last - (j + 1) * step, last + (j + 1) * step) for j in range(horizon)]
    lower = ca.vertcat(*(clip(bound, *ends) for bound, ends in zip(floors, reach)), ca.repmat(-step, horizon - 1))
    upper = ca.vertcat(*(clip(bound, *ends) for bound, ends in zip(ceilings, reach)), ca.repmat(step, horizon - 1))
    return function([row, outlook, table, now], [scales, targets, scales * targets, lower, upper])
