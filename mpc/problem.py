"""The tracking problem: the one statement of the cost and the limits that every optimizer solves."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import casadi as ca
import numpy as np

from dynamics_models import Device
from dynamics_models.compiled import clip, function, in_place
from dynamics_models.errors import require_non_negative, require_positive
from dynamics_models.signals import Array
from mpc.rung import Failure
from mpc.tick import Tick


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
    swing_angle: float = 7e3
    swing_load: float = 0.25
    current: float = 0.04
    current_change: float = 0.15
    angle_limit: float = 1e6
    speed_limit: float = 1e3
    fade: float = 0.4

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
        floor: With `ceiling`, the part of `lower` and `upper` that bounds the currents themselves.
        soft_low: With `soft_high`, the bounds on `y @ soft`: angles, then speeds, each times its weight's root.
    """

    def __init__(self, tick: Tick, device: Device, period: float, weights: Weights) -> None:
        posed = self._posed = tick.law
        self.horizon = n = len(posed.fading)
        self.device = device
        self._period = period
        self._weights = weights
        self._ladder = tick.ladder
        self._allowed = tick.allowed
        self._preview = tick.memory.sensed.preview
        self._motion = tick.memory.features.present.motion
        self.differences = np.diff(np.eye(n), axis=0)
        self.mix: Array | None = None
        self.scales: Array = posed.scales
        self.targets: Array = posed.targets
        self.lower: Array = posed.lower
        self.upper: Array = posed.upper
        self.floor = self.lower[:n]
        self.ceiling = self.upper[:n]
        self._tracking = np.zeros((n + 1, 2 * n))
        identity, changes = np.eye(n), np.eye(n) - np.eye(n, k=1)
        self._effort = np.zeros((n + 1, 2 * n))
        self._effort[:-1] = np.hstack(
            [math.sqrt(weights.current_change) * changes, math.sqrt(weights.current) * identity]
        )
        self._effort *= np.tile(weights.fading(n, period), 2)
        self._effort_gram = self._effort @ self._effort.T

        self._stiff, self._damp = np.zeros((2, 2 * n, 2 * n))
        self._stiff[n:, :n], self._damp[n:, :n] = identity, changes / period
        self.soft = np.zeros((2 * n, 2 * n - 1))
        self.soft[n:, :n] = math.sqrt(weights.angle_limit) * identity
        self.soft[n:, n:] = math.sqrt(weights.speed_limit) * self.differences.T / period
        self.soft_low, self.soft_high = np.zeros((2, 2 * n - 1))
        self._set_soft_bounds((device.stops.low, device.stops.high))

        self._last_plan, self._guess = np.zeros((2, n))
        self._shift = in_place(_shift_function(n), [self._last_plan, self.lower, self.upper], [self._guess])

    def _set_soft_bounds(self, angles: tuple[float, float]) -> None:
        n, device = self.horizon, self.device
        self._angles = angles
        speed = device.motor.max_speed / float(device.ratio(0.0))
        self._travel = speed * self._period
        for bounds, angle, sign in zip((self.soft_low, self.soft_high), angles, (-1, 1)):
            bounds[:n] = angle * math.sqrt(self._weights.angle_limit)
            bounds[n:] = sign * speed * math.sqrt(self._weights.speed_limit)

    def update(self) -> None:
        """Take in the problem that the tick has just posed."""
        if (angles := (self._allowed.low_angle, self._allowed.high_angle)) != self._angles:
            self._set_soft_bounds(angles)
        self._effort_gram[0, -1] = self._effort_gram[-1, 0] = -self._weights.current_change * self._posed.last
        stiffness, damping = self._preview.stiffness, self._preview.damping
        self.mix = None
        if stiffness or damping:
            self.mix = stiffness * self._stiff + damping * self._damp
            self.mix.flat[:: len(self.mix) + 1] = 1.0

    @property
    def step(self) -> float:
        """The largest change of current in one tick, A."""
        return self._posed.step

    @property
    def ticks(self) -> int:
        """How many problems this run has posed. A solver that varies from tick to tick can vary by it."""
        return int(self._posed.ticks)

    @property
    def previous(self) -> Array | None:
        """The last tick's plan, if there is one to start from."""
        return self._ladder.plan if self._ladder.plan_age < math.inf else None

    @property
    def effort(self) -> Array:
        """The matrix of the cost on the currents and their changes."""
        self._effort[-1, 0] = -self._effort[0, 0] * self._posed.last
        return self._effort

    def guess(self) -> Array:
        """A feasible plan to start from: the last one moved on by a tick, or the last current held."""
        self._last_plan[:] = self._posed.last if self.previous is None else self.previous
        self._shift()
        return self._guess.copy()

    def project(self, plans: Array) -> Array:
        """Move plans, shape (batch, horizon), inside the hard limits, in place."""
        plans.clip(self.floor, self.ceiling, out=plans)
        for before, column in pairwise(plans.T):
            np.minimum(np.maximum(column, before - self.step, out=column), before + self.step, out=column)
        return plans

    def tracking(self, matrix: Array) -> Array:
        """For outputs [u, 1] @ matrix, the matrix that gives the scaled tracking errors."""
        self._tracking[:] = matrix if self.mix is None else matrix @ self.mix
        self._tracking[-1] -= self.targets
        return np.multiply(self._tracking, self.scales, self._tracking)

    def gram(self, matrix: Array) -> Array:
        """For outputs [u, 1] @ matrix, the Q that makes the cost within the soft limits [u, 1] Q [u, 1]' + constant."""
        gram = self.tracking(matrix).dot(self._tracking.T)
        gram += self._effort_gram
        return gram

    def quadratic(self, matrix: Array) -> tuple[Array, Array]:
        """The same as H and g in u'Hu + 2g'u."""
        gram = self.gram(matrix)
        gradient = gram[-1, :-1]
        if not gradient.dot(gradient) < 1e30:
            raise Failure("the forecast or the reference is not finite")
        return gram[:-1, :-1].copy(), gradient

    def within_soft_limits(self, outputs: Array) -> bool:
        """Whether one plan's outputs incur no soft-limit cost."""
        low, high, travel = *self._angles, self._travel
        angles = outputs.tolist()[self.horizon :]
        before = angles[0]
        for angle in angles:
            if not (low <= angle <= high and -travel <= angle - before <= travel):
                return False
            before = angle
        return True

    def cost(self, plans: Array, outputs: Array) -> Array:
        """The cost of each plan, shape (batch, horizon), given its outputs."""
        errors = ((outputs if self.mix is None else outputs @ self.mix) - self.targets) * self.scales
        effort = self.effort
        return (
            _squares(errors) + _squares(plans @ effort[:-1] + effort[-1]) + _squares(self.excess(outputs @ self.soft))
        )

    def affine_cost(self, matrix: Array, columns: Array) -> Array:
        """`cost` up to a constant, and faster, for outputs [u, 1] @ matrix and plans given as columns [u, 1]'."""
        soft = matrix.dot(self.soft).T.dot(columns).T
        return np.einsum("ij,ij->j", self.gram(matrix).dot(columns), columns) + _squares(self.excess(soft))

    def excess(self, values: Array) -> Array:
        """How far each of `outputs @ soft` lies beyond its bounds."""
        return values - np.minimum(np.maximum(values, self.soft_low), self.soft_high)

    def motor_speeds(self, outputs: Array) -> Array:
        """The rotor's mean speed (rad/s) during each tick of one plan."""
        angle = self._motion.foot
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
