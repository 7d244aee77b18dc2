"""Following a wearer through a mean stride."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression, clip
from dynamics_models.filters import smooth_cycle
from dynamics_models.gait.phase import Match, Tracker, match_table, tracked
from dynamics_models.gait.preview import LOAD, TORQUE, Preview
from dynamics_models.gait.previewer import Previewing, PreviewStage
from dynamics_models.gait.stride import Stride
from dynamics_models.machine import staged
from dynamics_models.native.flow import pick, wrapped
from dynamics_models.signals import FEET, GRAVITY, Array

_BINS = 400  # fine enough that straight lines between them leave the angle's acceleration smooth
_FADE = 0.1  # s over which the target passes between standing and walking
_STANDING_STIFFNESS = 3.5  # Nm/rad per kg of wearer, under full load
_STANDING_PRIORITY = 0.25  # so that the motor does not buzz to chase the observer's noise
_LONGEST_LEVER = 0.25  # m; push-off torque may not exceed the measured force on this lever
_FREE_TORQUE = 0.04  # Nm/kg that the target may ask for with no load, as the foot's own weight does


@dataclass
class Following:
    """The stage's own state.

    Attributes:
        mass: The wearer's, kg.
        period: Of a tick, s.
        matches: For each foot, at the predicted phase.
        coming: The mean stride at each tick of the preview, as its table has it.
        share: Of walking in the target.
        load: As last measured, body weights.
    """

    mass: Expression
    period: Expression
    tracker: Tracker
    matches: dict[str, Match]
    coming: Expression
    share: Expression = 0.0
    load: Expression = 0.0


class StrideFollower(PreviewStage):
    """Previews a mean stride at the wearer's phase, and gives a spring-like ankle whenever they are not walking."""

    def __init__(self, stride: Stride, mass: float, period: float, horizon: int, strength: float = 1.0) -> None:
        curves = stride.torque * mass * strength, stride.angle, stride.load, stride.torque * mass
        self._cycle = np.column_stack([smooth_cycle(curve, 0.0, _BINS) for curve in curves])
        self._cycle[:, LOAD] = np.maximum(self._cycle[:, LOAD], 0)
        self._matches = match_table(stride)
        matches = {name: Match() for name in FEET}
        own = Following(mass, period, Tracker.first(stride), matches, np.zeros((horizon + 1, len(curves))))
        self.first = Previewing.first(own, horizon)

    def bind(self, state: Previewing) -> Callable[[], None]:
        own, tracker = state.own, state.own.tracker
        ticks = np.arange(len(own.coming), dtype=float)
        track, show = (staged(state, self.first, stage, len(ticks)) for stage in (_tracked, _shown))
        once = np.ones(1)
        matches, cycle = _around(self._matches), _around(self._cycle)

        def advance() -> None:
            own.matches.flat[:] = matches(tracker.phase + tracker.cadence * state.elapsed * once)[0]
            track()
            own.coming[:] = cycle(tracker.phase + tracker.cadence * own.period * ticks)
            show()

        return advance


def _around(table: Array) -> Callable[[Array], Array]:
    """From phases to the rows of a table over one cycle, along straight lines."""
    closed = np.vstack([table, table[:1]], dtype=np.float32)  # half the flash of doubles

    both = np.array([[0.0], [1.0]])

    def rows(phases: Array) -> Array:
        place = wrapped(phases, 1.0) * len(table)
        below = np.floor(place)
        before, after = pick(closed, below + both).astype(float)
        return before + (place - below)[:, None] * (after - before)

    return rows


def _tracked(rows: int, state: Previewing) -> Previewing:
    own = state.own
    tracker = tracked(own.tracker, own.matches, state.loads(own.mass * GRAVITY), state.elapsed)
    return replace(state, own=replace(own, tracker=tracker))


def _shown(rows: int, state: Previewing) -> Previewing:
    own, tracker, weight = state.own, state.own.tracker, state.own.mass * GRAVITY
    measured = state.loads(weight)["grf_prosthesis"]
    load = ca.if_else(measured.believed, ca.fmax(measured.value, 0), own.load)
    most = _FREE_TORQUE * own.mass + measured.believed * _LONGEST_LEVER * load * weight
    share = clip(own.share + ca.if_else(tracker.walking, 1, -1) * state.elapsed / _FADE, 0, 1)
    standing = (1 - share) * load
    table = share * own.coming
    table[:, TORQUE] *= most / ca.fmax(-own.coming[1, TORQUE], most)
    table[:, LOAD] += standing
    steady = tracker.walking * (own.share == 1)
    preview = Preview(
        table,
        stiffness=_STANDING_STIFFNESS * own.mass * standing,
        phase=steady * tracker.phase,
        phase_step=steady * tracker.cadence * own.period,
        priority=ca.fmax(share, _STANDING_PRIORITY),
    )
    return replace(state, own=replace(own, share=share, load=load), preview=preview)
