"""A conventional controller is one formula on the top rung of the shared ladder."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import casadi as ca
import numpy as np

from dynamics_models import Adaptation, AnalyticalModel, Device, Model, Physics, Preview
from dynamics_models.compiled import Expression, function, in_place
from dynamics_models.gait.preview import ANGLE
from mpc.guarded import GuardedController
from mpc.limits import Limits
from mpc.references.reference import Reference
from mpc.safety.ladder import Failure, Rung

_PREVIEW = 0.06  # s


class Tick:
    """The symbols that a law is written in.

    Attributes:
        now: The history's newest row, by channel.
        table: The preview's table, with a column for each tick.
        outlook: The history's outlook, likewise.
        stiffness: The preview's, Nm/rad.
        damping: The preview's, Nm s/rad.
        gain: A factor for any torque feedback, which falls if the loop rings.
        memory: Two numbers that the law carried over from the last tick.
    """

    def __init__(self, channels: Sequence[str], span: int) -> None:
        self.row = ca.SX.sym("row", len(channels))
        self.now = dict(zip(channels, ca.vertsplit(self.row)))
        self.table, self.outlook = ca.SX.sym("table", 4, span + 1), ca.SX.sym("outlook", 3, span + 1)
        self.stiffness, self.damping, self.memory = ca.SX.sym("stiffness"), ca.SX.sym("damping"), ca.SX.sym("memory", 2)
        self.gain = ca.SX.sym("gain")

    def spring(self, angle: Expression) -> Expression:
        """The torque (Nm) that an impedance target takes off the table's, at this angle and the speed now."""
        return self.stiffness * (angle - self.table[ANGLE, 0]) + self.damping * self.now["velocity"]


class Conventional(GuardedController):
    """Base of the controllers that compute a current directly.

    Args:
        model: A model whose fitted physics to use, or a bare `Physics` or `Device` from the datasheet.
    """

    observes = False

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

    @abstractmethod
    def law(self, tick: Tick) -> tuple[Expression, Expression]:
        """The current (A), and the memory for the next tick."""

    def _rungs(self) -> Sequence[Rung]:
        return [_Law(self)]


class _Law(Rung):
    def __init__(self, controller: Conventional) -> None:
        super().__init__([*controller.model.info.signals, *controller.reference.signals], 0.1)
        history = controller.history
        tick = Tick(history.channels, history.span)
        extra = ca.vertcat(tick.stiffness, tick.damping, tick.gain, tick.memory)
        compiled = function([tick.row, tick.table, tick.outlook, extra], [ca.vertcat(*controller.law(tick))])
        self._controller, self._extra, self._result = controller, np.zeros(5), np.zeros(3)
        self._law = in_place(
            compiled, [history.window[-1], history.targets, history.outlook, self._extra], [self._result]
        )

    def act(self, preview: Preview, applied: float, continuing: bool) -> float:
        memory = self._result.tolist()[1:] if continuing else (0.0, 0.0)
        self._extra[:] = (preview.stiffness, preview.damping, self._controller.gain, *memory)
        self._law()
        current, controller = self._result.item(0), self._controller
        if not math.isfinite(current):
            raise Failure("the reference is not finite")
        if (drift := controller.path.drift) is not None:
            current = (current - drift.offsets.item(0)) / drift.scale
        last, step = controller.limiter.current, controller.ladder.slew * controller.period
        return min(max(current, last - step), last + step)
