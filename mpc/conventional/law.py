"""A conventional controller is one formula on the top rung of the shared ladder."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import casadi as ca
import numpy as np

from dynamics_models import Adaptation, AnalyticalModel, Device, Model, Physics
from dynamics_models.compiled import Expression
from dynamics_models.estimation.estimator import as_described
from dynamics_models.estimation.outlook import slopes
from dynamics_models.estimation.present import between_rows
from dynamics_models.gait.preview import ANGLE
from dynamics_models.models.history import Shape
from mpc.guarded import GuardedController
from mpc.limits import Limits
from mpc.references.reference import Reference
from mpc.rung import Offer, Rung
from mpc.supervision.supervisor import Needs
from mpc.tick import Situation, Tick

_PREVIEW = 0.08  # s
_SETTLE = 0.1  # s


class Moment:
    """The symbols that a law is written in. They are for the moment when its current will act, after the delay.

    Attributes:
        gains: By name, as attributes.
        memory: What the law carried over from the last tick, by name.
        angle: With `velocity` (of the drivetrain) and `torque`, as the estimator predicts them.
        inertia: Of rotor and foot, as estimated, kg m².
    """

    def __init__(
        self, shape: Shape, now: Situation, gains: Mapping[str, Expression], memory: Mapping[str, Any]
    ) -> None:
        self.device = shape.physics.device
        self.period = shape.period
        self.now = now
        self.gains = SimpleNamespace(**gains)
        self.memory = memory
        self.angle = now.ahead.foot
        self.velocity = now.ahead.rotor_speed
        self.torque = now.torque_ahead
        traits = now.estimator.belief.traits
        self.inertia = traits.inertia * self.device.rotor_inertia(self.angle) + self.device.foot_inertia
        self._delay = traits.delay

    def then(self, values: Expression, lead: Expression = 0.0) -> Expression:
        """A series over the preview's ticks, read at that moment or `lead` seconds after it."""
        rows = values if isinstance(values, list) else ca.vertsplit(values)
        return between_rows(rows, (self._delay + lead) / self.period)

    def wanted(self, column: int, lead: Expression = 0.0) -> Expression:
        """A column of the preview's table, likewise."""
        return self.then(self.now.preview.table[:, column], lead)

    def rates(self, values: Expression) -> list[Expression]:
        """The rate of change of such a series."""
        return slopes(values if isinstance(values, list) else ca.vertsplit(values), self.period)

    def spring(self, angle: Expression) -> Expression:
        """The torque (Nm) that an impedance target takes off the table's, at this angle."""
        preview = self.now.preview
        return preview.stiffness * (angle - self.wanted(ANGLE)) + preview.damping * self.velocity


@dataclass
class _LawState:
    gains: dict[str, Expression]
    memory: dict[str, Expression]
    current: Expression = 0.0


class Conventional(GuardedController):
    """Base of the controllers that compute a current directly. They read the same estimator as MPC.

    Args:
        model: A model whose fitted physics to use, or a bare `Physics` or `Device` from the datasheet.
    """

    def __init__(
        self,
        model: Model | Physics | Device,
        reference: Reference,
        limits: Limits | None = None,
        *,
        adaptation: Adaptation | None = None,
    ) -> None:
        physics = model.physics if isinstance(model, Model) else Physics(model) if isinstance(model, Device) else model
        if isinstance(model, Device) and reference.mass is None:  # with no wearer there is no ground force
            physics = Physics(model, signals=("ankle_angle", "motor_velocity"))
        horizon = max(round(_PREVIEW * physics.rate), 3)
        super().__init__(AnalyticalModel(physics), reference, horizon=horizon, limits=limits, adaptation=adaptation)

    @classmethod
    @abstractmethod
    def law(cls, moment: Moment) -> tuple[Expression, Mapping[str, Expression]]:
        """The motor torque wanted at the ankle (Nm), and the memory for the next tick."""

    def _gains(self) -> dict[str, float]:
        return {}

    def _memory(self) -> dict[str, Any]:
        return {}

    @classmethod
    def _law(cls, shape: Shape, state: _LawState, now: Situation) -> _LawState:
        moment = Moment(shape, now, state.gains, state.memory)
        device = shape.physics.device
        torque, memory = cls.law(moment)
        current = torque / device.torque_per_amp(moment.angle)
        current -= as_described(device, now.estimator, moment.angle, moment.velocity)
        return _LawState(state.gains, dict(memory), current / now.estimator.belief.traits.gain)

    def _first_law(self) -> _LawState:
        return _LawState(self._gains(), self._memory())

    def _law_layout(self) -> tuple[str, ...]:
        return *self._gains(), *self._memory()

    def _needs(self) -> tuple[Needs, ...]:
        return (Needs((*self.model.info.signals, *self.reference.signals), _SETTLE),)

    def _rungs(self) -> Sequence[Rung]:
        return [_Law()]


class _Law(Rung):
    failure = "the law's current is not finite"

    def bind(self, tick: Tick, time_is_up: Callable[[], bool]) -> Callable[[], Offer]:
        every = np.ones(len(tick.answers.plan))
        unknown = np.full(len(tick.answers.forecast), np.nan)
        return lambda: Offer(tick.law.current * every, unknown, np.abs(tick.law.current) < math.inf)
