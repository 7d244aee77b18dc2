"""The preview of the coming gait, which is both the controller's target and a model's expectation."""

from dataclasses import dataclass, fields
from operator import attrgetter

import numpy as np
from numpy.typing import ArrayLike

from dynamics_models.compiled import Expression, clip
from dynamics_models.signals import Array

TORQUE, ANGLE, LOAD, USUAL = range(4)  # columns of a preview's table
NO_LOWEST = -10.0  # rad
_RUNAWAY = 0.15  # rad below `Preview.lowest` at which a push-off has clearly run away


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
        habitual: Whether the wearer moves as they usually do, so that earlier strides apply and this one adds to
            them. It is 0 on stairs, and in a stride that falters.
        weighs: Whether its load can stand in for a load cell.
        passive: The share, from 0 to 1, of a passive foot's current in the command.
        lowest: The angle (rad) below which a push-off may have nothing left to push against.
    """

    table: Array
    stiffness: float = 0.0
    damping: float = 0.0
    phase: float = 0.0
    phase_step: float = 0.0
    priority: float = 1.0
    habitual: float = 1.0
    weighs: float = 0.0
    passive: float = 0.0
    lowest: float = NO_LOWEST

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
    ) -> Preview:
        """Build a preview from columns, each a number or `horizon + 1` values."""
        table = np.empty((horizon + 1, 4))
        table[:, TORQUE], table[:, ANGLE], table[:, LOAD], table[:, USUAL] = torque, angle, load, usual
        return cls(table, stiffness, damping)

    @classmethod
    def copy_of(cls, live: Preview) -> Preview:
        """One that keeps what a view of a state shows now."""
        return cls(live.table.copy(), *live.flat[live.table.size :].tolist())  # type: ignore[attr-defined]

    @property
    def foresees(self) -> Expression:
        """Whether the wearer walks, and as they usually do, so that the table foresees their motion."""
        return (self.phase_step > 0) * self.habitual

    @property
    def scalars(self) -> tuple[float, ...]:
        """Every field but the table."""
        return _SCALARS(self)

    def write_to(self, live: Preview) -> None:
        """Put it into a view of a state."""
        live.table[:] = self.table
        live.flat[live.table.size :] = self.scalars  # type: ignore[attr-defined]

    def target(self, angle: float, velocity: float) -> float:
        """The torque wanted at the next tick, Nm, at this ankle angle (rad) and speed (rad/s)."""
        table = self.table
        return table[1, TORQUE] - self.stiffness * (angle - table[1, ANGLE]) - self.damping * velocity


def run_away(lowest: Expression, angle: Expression) -> Expression:
    """From 0 to 1 as the ankle falls below a preview's `lowest`."""
    return clip((lowest - angle) / _RUNAWAY, 0, 1)


_SCALARS = attrgetter(*(each.name for each in fields(Preview)[1:]))
