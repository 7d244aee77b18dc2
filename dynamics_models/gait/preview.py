"""The preview of the coming gait, which is both the controller's target and a model's expectation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dynamics_models.filters import smooth_cycle
from dynamics_models.gait.phase import PhaseTracker
from dynamics_models.gait.stride import Stride
from dynamics_models.signals import GRAVITY, Array

TORQUE, ANGLE, LOAD, USUAL = range(4)  # columns of a preview's table

_BINS = 8192  # fine enough that a strided slice can stand in for interpolation
_FADE = 0.1  # s over which the target passes between standing and walking
_STANDING_STIFFNESS = 3.5  # Nm/rad per kg of wearer, under full load
_STANDING_PRIORITY = 0.25  # so that the motor does not buzz to chase the observer's noise
_LONGEST_LEVER = 0.25  # m; push-off torque may not exceed the measured force on this lever
_FREE_TORQUE = 0.04  # Nm/kg that the target may ask for with no load, as the foot's own weight does


@dataclass(slots=True)
class Preview:
    """Targets for this tick (row 0) and each tick of the horizon.

    The torque wanted at a row is `torque - stiffness * (ankle angle - angle) - damping * ankle speed`.

    Attributes:
        table: Shape (horizon + 1, 4): target torque (Nm), angle (rad), expected load (body weights), and
            the usual torque (Nm), which the wearer is expected to apply if the ankle is at that angle.
        stiffness: Nm/rad.
        damping: Nm s/rad.
        phase: Gait phase from 0 to 1, while walking.
        phase_step: Cycles per tick; 0 unless the wearer is walking.
        priority: A factor on the torque error in the cost.
    """

    table: Array
    stiffness: float = 0.0
    damping: float = 0.0
    phase: float = 0.0
    phase_step: float = 0.0
    priority: float = 1.0

    @classmethod
    def of(
        cls,
        horizon: int,
        torque: ArrayLike,
        angle: ArrayLike = 0.0,
        load: ArrayLike = 1.0,
        *,
        usual: ArrayLike = 0.0,
        stiffness: float = 0.0,
        damping: float = 0.0,
    ) -> "Preview":
        """Build a preview from columns, each a number or `horizon + 1` values."""
        table = np.empty((horizon + 1, 4))
        table[:, TORQUE], table[:, ANGLE], table[:, LOAD], table[:, USUAL] = torque, angle, load, usual
        return cls(table, stiffness, damping)

    def target(self, angle: float, velocity: float) -> float:
        """The torque wanted at the next tick, Nm, at this ankle angle (rad) and speed (rad/s)."""
        table = self.table
        return table[1, TORQUE] - self.stiffness * (angle - table[1, ANGLE]) - self.damping * velocity


class StridePreviewer:
    """Follows one wearer through a mean stride, and gives a spring-like ankle whenever they are not walking."""

    def __init__(self, stride: Stride, mass: float, period: float, horizon: int, strength: float = 1.0) -> None:
        self.tracker = PhaseTracker(stride)
        self._mass, self._weight, self._period, self._horizon = mass, mass * GRAVITY, period, horizon
        curves = stride.torque * mass * strength, stride.angle, stride.load, stride.torque * mass
        cycle = np.column_stack([smooth_cycle(curve, 0.0, _BINS) for curve in curves])
        cycle[:, LOAD] = np.maximum(cycle[:, LOAD], 0)
        self._table = np.tile(cycle, (2 + int(2 * horizon * period), 1))
        self._table.flags.writeable = False
        self._share = 0.0  # of walking in the target
        self._load = 0.0

    def update(self, force: float | None, intact_force: float | None, elapsed: float) -> Preview:
        """Take in the ground forces (N, or None if missing) `elapsed` seconds after the last ones."""
        tracker, weight = self.tracker, self._weight
        load = None if force is None else force / weight
        tracker.update(load, None if intact_force is None else intact_force / weight, elapsed)
        if load is not None:
            self._load = load if load > 0 else 0.0
        phase, phase_step = tracker.phase, tracker.cadence * self._period
        first, step = int(phase * _BINS), int(phase_step * _BINS + 0.5)
        table = self._table[first : first + step * self._horizon + 1 : step]

        most = _FREE_TORQUE * self._mass + (0.0 if load is None else _LONGEST_LEVER * self._load * weight)
        if (push := -table.item(1, TORQUE)) > most:
            table = table * (most / push, 1.0, 1.0, 1.0)
        if tracker.walking and self._share == 1:
            return Preview(table, 0.0, 0.0, phase, phase_step)

        self._share = share = min(max(self._share + (elapsed if tracker.walking else -elapsed) / _FADE, 0.0), 1.0)
        standing = (1 - share) * self._load
        table = table * share
        table[:, LOAD] += standing
        return Preview(table, _STANDING_STIFFNESS * self._mass * standing, priority=max(share, _STANDING_PRIORITY))
