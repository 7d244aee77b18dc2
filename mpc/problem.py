"""The tracking problem: the one statement of the cost and the limits that every optimizer solves."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import casadi as ca
import numpy as np

from dynamics_models import Device
from dynamics_models.compiled import clip, function
from dynamics_models.errors import require_non_negative, require_positive
from dynamics_models.native.flow import blank, variable, when
from dynamics_models.native.kernel import Kernel
from dynamics_models.signals import Array
from mpc.caution import nimbleness
from mpc.tick import Tick


@dataclass(frozen=True)
class Weights:
    """What a plan costs at each tick of the horizon: each weight multiplies a square.

    Attributes:
        torque: Torque error, 1/Nm².
        swing_angle: Angle error with no load on the foot, 1/rad².
        swing_load: Load at which that weight has faded to nothing, body weights.
        current: 1/A².
        current_change: Change of current from one tick to the next, 1/A². On a device that one ampere accelerates n
            times as hard as the paper's, it counts n² times, so that a light rotor does not chatter.
        angle_limit: Angle beyond the soft limits, 1/rad². On such a device it is divided by n², for the same reason.
        speed_limit: Ankle speed beyond what the motor may do, s²/rad².
        fade: Time constant, s, with which the tracking and current weights fall along the horizon, since
            later forecasts are less sure and later currents will be planned again.
    """

    torque: float = 1.0
    swing_angle: float = 5e3
    swing_load: float = 0.25
    current: float = 0.04
    current_change: float = 0.1
    angle_limit: float = 1e6
    speed_limit: float = 1e3
    fade: float = 0.4

    def __post_init__(self) -> None:
        require_non_negative(**vars(self))
        require_positive(
            swing_load=self.swing_load, fade=self.fade, current_plus_current_change=self.current + self.current_change
        )

    def on(self, device: Device) -> Weights:
        """As they count on this device."""
        factor = max(nimbleness(device), 1.0) ** 2
        return replace(self, current_change=self.current_change * factor, angle_limit=self.angle_limit / factor)

    def fading(self, horizon: int, period: float) -> Array:
        """The factor on each tick's residuals: the root of that on its weights, which never falls below 2%."""
        return np.sqrt(np.maximum(np.exp(-np.arange(horizon) * period / self.fade), 0.02))


class TrackingProblem:
    """Choose currents u, with forecast outputs y, to minimise

        |(y @ mix - targets) * scales|² + |[u, 1] @ effort|² + |excess of y @ soft beyond its bounds|²

    subject to lower <= [u, differences @ u] <= upper. The arrays change in place each tick.

    Attributes:
        floor: With `ceiling`, the part of `lower` and `upper` that bounds the currents themselves.
        soft_low: With `soft_high`, the bounds on `y @ soft`: angles, then speeds, each times its weight's root.
    """

    def __init__(self, tick: Tick, device: Device, period: float, weights: Weights) -> None:
        weights = weights.on(device)
        posed = self._posed = tick.law
        self.horizon = n = len(posed.fading)
        self.device = device
        self._period = period
        self._ladder = tick.ladder
        self._preview = tick.memory.sensed.preview
        self._motion = tick.memory.features.present.motion
        self.differences = np.diff(np.eye(n), axis=0)
        self.scales: Array = posed.scales
        self.targets: Array = posed.targets
        self.lower: Array = posed.lower
        self.upper: Array = posed.upper
        self.soft_low: Array = posed.soft_low
        self.soft_high: Array = posed.soft_high
        self.floor = self.lower[:n]
        self.ceiling = self.upper[:n]

        identity = np.eye(n)
        changes = np.eye(n) - np.eye(n, k=1)
        self._effort = np.zeros((n + 1, 2 * n))
        change = math.sqrt(weights.current_change)
        self._effort[:-1] = np.hstack([change * changes, math.sqrt(weights.current) * identity])
        self._effort *= np.tile(weights.fading(n, period), 2)
        self._effort_gram = self._effort @ self._effort.T
        self.soft = np.zeros((2 * n, 2 * n - 1))
        self.soft[n:, :n] = math.sqrt(weights.angle_limit) * identity
        self.soft[n:, n:] = math.sqrt(weights.speed_limit) * self.differences.T / period
        self._shifted = Kernel.of(_shift_function, n)

    @property
    def step(self) -> float:
        """The largest change of current in one tick, A."""
        return self._posed.step

    @property
    def ticks(self) -> float:
        """How many problems this run has posed. A solver that varies from tick to tick can vary by it."""
        return self._posed.ticks

    @property
    def previous(self) -> Array | None:
        """The last tick's plan, if there is one to start from."""
        return self._ladder.plan if self._ladder.plan_age < math.inf else None

    @property
    def mix(self) -> Array:
        """Turns outputs into what is tracked. It is the identity, but for an impedance target."""
        every = np.arange(2 * self.horizon)
        ticks = np.arange(self.horizon)
        angles = self.horizon + ticks
        damping = self._preview.damping / self._period
        mix = blank((len(every), len(every)))
        mix[:] = 0.0
        mix[every, every] = 1.0
        mix[angles, ticks] = self._preview.stiffness + damping
        mix[angles[:-1], ticks[1:]] = -damping
        return mix

    @property
    def effort(self) -> Array:
        """The matrix of the cost on the currents and their changes."""
        effort = variable(self._effort)
        effort[-1, 0] = -self._effort[0, 0] * self._posed.last
        return effort

    def guess(self) -> Array:
        """A feasible plan to start from: the last one moved on by a tick, or the last current held."""
        plan = np.where(self._ladder.plan_age < math.inf, self._ladder.plan, self._posed.last)
        return self._shifted(plan, self.lower, self.upper)

    def project(self, plans: Array) -> Array:
        """Move plans, shape (batch, horizon), inside the hard limits, in place."""
        plans[:] = np.minimum(np.maximum(plans, self.floor), self.ceiling)
        for before, column in pairwise(plans.T):
            column[:] = np.minimum(np.maximum(column, before - self.step), before + self.step)
        return plans

    def tracking(self, matrix: Array) -> Array:
        """For outputs [u, 1] @ matrix, the matrix that gives the scaled tracking errors."""
        errors = self._tracked(matrix)
        errors[-1] -= self.targets
        return errors * self.scales

    def residuals(self, matrix: Array) -> Array:
        """For such outputs, the R that makes the cost within the soft limits |[u, 1] @ R|²."""
        return np.concatenate([self.tracking(matrix), self.effort], 1)

    def _tracked(self, outputs: Array) -> Array:
        tracked = variable(outputs)
        for _ in when((self._preview.stiffness != 0) | (self._preview.damping != 0)):
            tracked[:] = outputs @ self.mix
        return tracked

    def gram(self, matrix: Array) -> Array:
        """R R' of `residuals` but for its last entry, and faster, since the effort's part hardly changes."""
        tracking = self.tracking(matrix)
        gram = tracking @ tracking.T + self._effort_gram
        gram[0, -1] = gram[-1, 0] = gram[0, -1] - self._effort[0, 0] ** 2 * self._posed.last
        return gram

    def quadratic(self, matrix: Array) -> tuple[Array, Array]:
        """That as H and g in u'Hu + 2g'u, the form that most solvers take."""
        gram = self.gram(matrix)
        return gram[:-1, :-1].copy(), gram[-1, :-1]

    def cost(self, plans: Array, outputs: Array) -> Array:
        """The cost of each plan, shape (batch, horizon), given its outputs."""
        errors = (self._tracked(outputs) - self.targets) * self.scales
        effort = self.effort
        soft = self.excess(outputs[:, self.horizon :] @ self.soft[self.horizon :])
        return _squares(errors) + _squares(plans @ effort[:-1] + effort[-1]) + _squares(soft)

    def affine_cost(self, matrix: Array, columns: Array) -> Array:
        """`cost` up to a constant, and faster, for outputs [u, 1] @ matrix and plans given as columns [u, 1]'."""
        soft = ((matrix @ self.soft).T @ columns).T
        return (self.gram(matrix) @ columns * columns).sum(0) + _squares(self.excess(soft))

    def excess(self, values: Array) -> Array:
        """How far each of `outputs @ soft` lies beyond its bounds."""
        return values - np.minimum(np.maximum(values, self.soft_low), self.soft_high)

    def motor_speeds(self, outputs: Array) -> Array:
        """The rotor's mean speed (rad/s) during each tick of one plan."""
        angle = self._motion.foot
        return np.diff(outputs[self.horizon :], prepend=angle) / self._period * self.device.ratio(angle)


def _squares(rows: Array) -> Array:
    return np.square(rows).sum(1)


def _shift_function(horizon: int) -> ca.Function:
    """A plan moved on by one tick and brought inside the new bounds."""
    plan = ca.SX.sym("plan", horizon)
    lower = ca.SX.sym("lower", 2 * horizon - 1)
    upper = ca.SX.sym("upper", 2 * horizon - 1)
    shifted = [clip(plan[min(j + 1, horizon - 1)], lower[j], upper[j]) for j in range(horizon)]
    for j in range(1, horizon):
        shifted[j] = clip(shifted[j], shifted[j - 1] + lower[horizon], shifted[j - 1] + upper[horizon])
    return function([plan, lower, upper], [ca.vertcat(*shifted)])
