"""What Python adds to the routine: deadlines on a clock, and users' code with its exceptions."""

import math
from collections.abc import Callable

from dynamics_models import Preview
from dynamics_models.native.flow import outside
from dynamics_models.native.trace import recording, tracing
from mpc.observation import Observation
from mpc.references.reference import Previewer
from mpc.routine import Action, Host, Whole, offering
from mpc.rung import Failure, Rung
from mpc.supervision.supervisor import Level
from mpc.tick import RUNGS, Design, Tick
from mpc.wording import Wording

_SEARCH_SHARE = 0.6  # of the deadline, after which an optimizer starts no further iteration


class PythonHost(Host):
    """It works on the live state, whether the routine is being traced or not.

    Attributes:
        clock: Returns seconds.
        started: When the present rung's time began; the first rung's begins with the call.
        previewer: Of a reference that stays in Python.
    """

    def __init__(self, design: Design, state: Whole, clock: Callable[[], float]) -> None:
        self._design = design
        self._tick = state.tick
        self._given = state.following.live.showing.given
        self.clock = clock
        self.started = 0.0
        self.previewer: Previewer | None = None
        self.wording = Wording({})

    def preview(self) -> Action:
        return outside(self._look_ahead)

    def _look_ahead(self) -> None:
        assert self.previewer
        tick = self._tick
        values = tick.screen.clean.flat.tolist()  # type: ignore[attr-defined]
        signals = {name: None if math.isnan(value) else value for name, value in zip(self._design.signals, values)}
        try:
            preview: Preview = self.previewer(Observation(tick.pace.now, **signals), tick.pace.elapsed)
            if not math.isfinite(preview.table.sum() + sum(preview.scalars)):
                raise ValueError("its target is not finite")
            preview.write_to(self._given)
        except Exception as error:  # a user's reference may raise anything
            self.trip("reference", f"{type(error).__name__}: {error}")
        else:
            tick.answers.trouble["reference"] = 0.0

    def serving(self, tick: Tick, level: Level, rung: Rung) -> Action:
        deadline = rung.deadline or math.inf
        answers = self._tick.answers

        def time_is_up() -> bool:
            return self.clock() >= self.started + _SEARCH_SHARE * deadline

        def start() -> None:
            self.started = self.clock()

        def judge() -> None:
            if (taken := self.clock() - self.started) > deadline and answers.served == level:
                answers.served = Level.PASSIVE
                self.trip(f"{RUNGS[level]} late", f" ({taken * 1000:.3g} ms of {deadline * 1000:.3g})")

        if tracing() and not rung.in_python:
            offer = offering(tick, level, rung, outside(time_is_up))
        else:
            with recording(None):
                guarded = self._guarded(level, rung, offering(self._tick, level, rung, time_is_up))
            offer = outside(guarded)
        if rung.deadline is None:
            return offer
        steps = [outside(start)] * (level > Level.FIRST) + [offer, outside(judge)]

        def serve() -> None:
            for step in steps:
                step()

        return serve

    def _guarded(self, level: Level, rung: Rung, offer: Action) -> Action:
        check = f"{RUNGS[level]} failed"
        answers = self._tick.answers

        def attempt() -> None:
            try:
                offer()
            except Failure as failure:
                self.trip(check, str(failure))
            except Exception as error:  # a user's model or optimizer may raise anything
                self.trip(check, f"the model or optimizer raised {type(error).__name__}: {error}")
            else:
                if answers.served != level:
                    self.trip(check, rung.failure)

        return attempt

    def trip(self, check: str, detail: str) -> None:
        """Tell the supervisor of some trouble, and keep its wording."""
        self.wording.details[check] = detail
        self._tick.answers.trouble[check] = 1.0
