"""One call of a controller, from its inputs in the state to its command there. Every way of running it starts here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dynamics_models.gait.following import Following, following
from dynamics_models.gait.profile import Profile
from dynamics_models.machine import staged
from dynamics_models.native.flow import fill, variable, when
from dynamics_models.records import array_of, view
from dynamics_models.signals import GAIT_SIGNALS, IMU, Array
from mpc.rung import Rung
from mpc.supervision.supervisor import Level
from mpc.tick import RUNGS, Design, Tick, acted, sensed, thought

Action = Callable[[], None]


@dataclass
class Whole:
    """A controller's one state."""

    tick: Tick
    following: Following


@dataclass(frozen=True, eq=False)
class Routine:
    """The stages of one controller, in their order. It holds no per-run state.

    Attributes:
        profile: Of its reference. It is only data, so routines that differ in it alone share their code.
    """

    design: Design
    first_tick: Tick
    profile: Profile
    rungs: Sequence[Rung]

    @cached_property
    def first(self) -> Whole:
        """The state before the first call."""
        return Whole(self.first_tick, Following.first(self.profile, self.design.shape.period, self.design.shape.span))

    @property
    def in_python(self) -> tuple[str, ...]:
        """The parts that cannot be compiled."""
        return ("reference",) * bool(self.profile.manner.given) + tuple(
            p for rung in self.rungs for p in rung.in_python
        )

    def bind(self, array: Array, host: Host) -> Action:
        """The call that moves a flat state on."""
        state = view(self.first, array)
        tick = state.tick
        answers = state.tick.answers
        sense, think, act = (staged(tick, self.first_tick, stage, self.design) for stage in (sensed, thought, acted))
        preview = self._preview(state, host)
        rungs = [host.serving(tick, Level(level), rung) for level, rung in enumerate(self.rungs)]

        def run() -> None:
            sense()
            for _ in when(tick.pace.due):
                preview()
                think()
                answers.served = Level.PASSIVE
                for level, serve in enumerate(rungs):
                    # After a late rung there is no time for another.
                    needed = (answers.served == Level.PASSIVE) & (answers.trouble["first late"] == 0)
                    for _ in when(needed & (tick.ladder.barred[level] == 0)):
                        serve()
            act()

        return run

    @cached_property
    def whole_places(self) -> Any:
        """A `Whole` whose every number is that number's place in the flat state."""
        return view(self.first, np.arange(len(self.first_array)))

    @property
    def places(self) -> Any:
        """Its `Tick`."""
        return self.whole_places.tick

    @cached_property
    def first_array(self) -> Array:
        """The flat state before the first call. It must not be changed."""
        return array_of(self.first)

    def restart(self, array: Array, *also_kept: Array) -> None:
        """Put a flat state back to the first, but for the limits, the winding's heat, and any other places given."""
        places = np.concatenate([self.places.allowed.flat, self.places.winding.flat, *also_kept])
        kept = variable(array[places])
        fill(array, self.first_array)
        array[places] = kept

    def __reduce__(self) -> tuple[object, ...]:
        return Routine, (self.design, self.first_tick, self.profile, self.rungs)

    def _preview(self, state: Any, host: Host) -> Action:
        tick = state.tick
        live = state.following.live
        ask = host.preview()
        follow = following(state.following, self.first.following)

        def preview() -> None:
            for _ in when(state.following.profile.manner.given):
                ask()
            for name in GAIT_SIGNALS:
                live.gait.raw[name] = tick.screen.clean[name]
            live.gait.had_imu = np.maximum(*(tick.screen.sensors[name].heard for name in IMU))
            live.gait.elapsed = tick.pace.elapsed
            follow()
            tick.memory.sensed.preview.flat[:] = live.showing.preview.flat

        return preview


class Host:
    """What surrounds the routine. This one has no clock and no Python, as in exported code."""

    def preview(self) -> Action:
        """The call that runs a reference which stays in Python."""
        return lambda: None

    def serving(self, tick: Tick, level: Level, rung: Rung) -> Action:
        """The call that has a rung answer, and takes its offer if that is sound."""
        return offering(tick, level, rung, lambda: False)


def offering(tick: Tick, level: Level, rung: Rung, time_is_up: Callable[[], bool]) -> Action:
    """The call that writes a rung's offer into the answers, or its failure."""
    answers = tick.answers
    answer = rung.bind(tick, time_is_up)

    def offer() -> None:
        plan, forecast, sound = answer()
        answers.trouble[f"{RUNGS[level]} failed"] = np.where(sound, 0.0, 1.0)
        for _ in when(sound):
            answers.plan[:] = plan
            answers.forecast[:] = forecast
            answers.served = level

    return offer
