"""The shell around the tick that MPC and the conventional controllers share: clocks, exceptions and plug-ins."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import cloudpickle

from dynamics_models import Adaptation, Estimates, History, Model, Preview
from dynamics_models.errors import require_between, require_type
from dynamics_models.estimation.forgetting import forget
from dynamics_models.gait.preview import ANGLE
from dynamics_models.models.history import Memory, Shape
from dynamics_models.records import Machine, array_of
from mpc.command import Command, Status
from mpc.limiter import Allowed
from mpc.limits import Limits
from mpc.observation import Observation, as_number
from mpc.references.reference import Reference
from mpc.rung import Failure, Late, Rung
from mpc.supervision.screen import Screen
from mpc.supervision.supervisor import Level, Needs, Supervisor
from mpc.supervision.wording import Wording
from mpc.tick import RUNGS, Design, Situation, Tick, stages

_STATUSES = tuple(Status)
_LEAST_TOLERANCE = 0.03, 0.06  # rad by which a forecast of the angle may miss: on a rigid drive, and behind a spring
_BOUND = "_state", "_rungs", "_serving", "history", "problem"  # views of the state, which a copy makes anew


class GuardedController(ABC):
    """A controller whose `step` never raises and never leaves its limits. Subclasses supply the top rungs.

    It can be copied with `copy.deepcopy` or pickled, and the copy goes on exactly as the original would.

    Attributes:
        model: Gives the device, the rate and the signals.
        reference: What to track.
        history: This run's memory.
        clock: Returns seconds; deadlines and solve times are measured on it.
    """

    def __init__(
        self,
        model: Model,
        reference: Reference,
        *,
        horizon: int,
        limits: Limits | None = None,
        adaptation: Adaptation | None = None,
        actuation_delay: float | None = None,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        limits = Limits() if limits is None else limits
        adaptation = Adaptation() if adaptation is None else adaptation
        require_type(Model, model=model)
        require_type(Reference, reference=reference)
        require_type(Limits, limits=limits)
        require_type(Adaptation, adaptation=adaptation)
        require_type(Callable, clock=clock)
        self.model = model
        self.reference = reference
        self.horizon = horizon
        self.clock = clock
        self.device = model.physics.device
        self.period = 1 / model.rate
        shape = model.shape(horizon, actuation_delay)
        if actuation_delay is not None:
            require_between(0.0, horizon / 2 * self.period, actuation_delay=actuation_delay)

        mass = reference.mass or model.physics.mass
        signals = tuple(dict.fromkeys([*shape.heard, *reference.signals]))
        law = self._first_law()
        self._design = Design(shape, Supervisor(signals, self._needs()), self._law, self._law_layout())
        heavier = {name: mass / model.physics.mass if name.startswith("grf") else 1.0 for name in model.info.ranges}
        ranges = {name: (low * heavier[name], high * heavier[name]) for name, (low, high) in model.info.ranges.items()}
        tolerance = max(_LEAST_TOLERANCE[self.device.series_stiffness is not None], 3 * model.info.angle_error)
        memory = Memory.first(shape, mass, adaptation)
        self._first = Tick.first(self._design, Screen.first(signals, ranges), memory, law, tolerance)
        self._machine = Machine(self._first, stages, self._design)
        self._limits = limits
        self._bind()
        self.reset()

    @staticmethod
    @abstractmethod
    def _law(shape: Shape, state: Any, now: Situation) -> Any:
        """The stage that poses this controller's problem, or computes its current."""

    @abstractmethod
    def _first_law(self) -> Any:
        """That stage's state before the first tick."""

    def _law_layout(self) -> tuple[str, ...]:
        return ()

    @abstractmethod
    def _needs(self) -> tuple[Needs, ...]:
        """Of the chosen law, and of at most one fallback."""

    @abstractmethod
    def _new_rungs(self) -> Sequence[Rung]:
        """Those one or two rungs, working on the present state."""

    def _bind(self) -> None:
        self._state = self._machine.state
        self.history = History(self._design.shape, self._state.memory)
        self._rungs = self._new_rungs()
        self._serving: Rung | None = None

    def __getstate__(self) -> dict[str, Any]:
        saved = {name: value for name, value in vars(self).items() if name not in _BOUND}
        # A reference's previewer may be a closure, which a plain copy would share and `pickle` refuse.
        return saved | {"_previewer": cloudpickle.dumps(self._previewer)}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved | {"_previewer": cloudpickle.loads(saved["_previewer"])})
        self._bind()

    def reset(self) -> None:
        """Start a new run from zero current, forgetting all but the limits and the winding's temperature."""
        winding = self._state.winding.flat  # type: ignore[attr-defined]
        heat = winding.copy()
        self._state.flat[:] = array_of(self._first)  # type: ignore[attr-defined]
        winding[:] = heat
        self.limits = self._limits
        self._previewer = self.reference.start(self.period, self.history.span)
        self._preview = Preview.of(self.history.span, 0.0)
        self._wording = Wording()
        self._serving = None

    def forget(self) -> None:
        """Drop what earlier strides taught, as after a change of shoe or ground. It is safe at any tick.

        The wearer becomes uncertain again, so the controller is cautious until it has relearned them.
        """
        forget(self._state.memory.estimator, self._first.memory.estimator)

    def hold(self, reason: str = "held by the caller") -> None:
        """Act as a passive foot from the next tick on, until `reset`."""
        self._wording.details["held"] = reason
        self._state.answers.trouble["held"] = 1.0

    def stop(self, reason: str = "stopped by the caller") -> None:
        """Ramp to zero over the coming calls of `step`, and stay there until `reset`."""
        self._wording.details["stopped"] = reason
        self._state.answers.trouble["stopped"] = 1.0

    @property
    def limits(self) -> Limits:
        """The limits in force. They can be replaced at any tick."""
        return self._limits

    @limits.setter
    def limits(self, limits: Limits) -> None:
        self._state.allowed = Allowed.of(limits, self.device)
        self._limits = limits

    @property
    def winding_temperature(self) -> float:
        """As last observed, and modelled from there, °C."""
        return self._state.winding.temperature

    @property
    def estimates(self) -> Estimates:
        """What has been learned of this leg and its wearer."""
        return self.history.estimates

    @property
    def delay(self) -> float:
        """The delay being compensated, s: `estimates.delay`."""
        return self._state.memory.estimator.filter.belief.mean.traits.delay

    @property
    def gain(self) -> float:
        """The factor, up to 1, on the torque's error. It is lower on a late or stiff leg, and while that is unsure."""
        return self._state.caution.torque

    @property
    def preview(self) -> Preview:
        """The reference's latest preview, which holds the gait phase."""
        return self._preview

    def step(
        self,
        observation: Observation,
        *,
        applied_current: float | None = None,
        sent_current: float | None = None,
        limits: Limits | None = None,
    ) -> Command:
        """Answer one observation. Call it at the model's rate or faster.

        Args:
            applied_current: The current that really flowed since the last call, A, if it is measured.
            sent_current: What was sent to the drive in place of the last command, A. It acts after the delay.
            limits: New limits, from this call on.
        """
        started = self.clock()
        state, run = self._state, self._machine.run
        if limits is not None:
            self.limits = limits
        state.call.flat[:] = (  # type: ignore[attr-defined]  # in the order of `Call`, and in one write for speed
            as_number(observation.time),
            as_number(sent_current),
            sent_current is not None,
            as_number(applied_current),
            applied_current is not None,
            *[as_number(getattr(observation, name, None)) for name in ("winding_temperature", *self._design.signals)],
        )
        run["sense"]()
        if state.pace.due:
            self._look_ahead()
            run["think"]()
            self._serve(started)
        run["act"]()

        rung = self._serving
        command = Command(state.current, state.target, _STATUSES[int(state.ladder.status)])
        command.target_angle = self.history.targets.item(1, ANGLE)
        if rung is not None:
            command.plan = rung.plan
            command.forecast = rung.outputs
        if command.status is not Status.OK:
            command.faults, command.reason = self._wording.of(self._design, state, observation)
        command.solve_time = self.clock() - started
        return command

    def _look_ahead(self) -> None:
        """The `preview` stage."""
        state = self._state
        values = state.screen.clean.flat.tolist()  # type: ignore[attr-defined]
        signals = {name: None if math.isnan(value) else value for name, value in zip(self._design.signals, values)}
        clean = Observation(state.pace.now, **signals)
        try:
            preview = self._previewer(clean, state.pace.elapsed)
            scalars = preview.stiffness + preview.damping + preview.phase + preview.phase_step + preview.priority
            if not math.isfinite(preview.table.sum() + scalars):
                raise ValueError("its target is not finite")
            self.history.show(preview)
        except Exception as error:  # a user's reference may raise anything
            self._wording.details["reference"] = f"{type(error).__name__}: {error}"
            state.answers.trouble["reference"] = 1.0
        else:
            self._preview = preview
            state.answers.trouble["reference"] = 0.0

    def _serve(self, started: float) -> None:
        """The `forecast` and `solve` stages, on the highest rung that is allowed and works."""
        state, answers = self._state, self._state.answers
        self._serving = None
        for level, (rung, barred) in enumerate(zip(self._rungs, state.ladder.barred.tolist())):
            if barred:
                continue
            try:
                rung.act(started if level == Level.FIRST else self.clock())
            except Late as late:  # there is no time left for another rung
                self._trip(f"{RUNGS[level]} late", str(late))
                break
            except Failure as failure:
                self._trip(f"{RUNGS[level]} failed", str(failure))
            except Exception as error:  # a user's model or optimizer may raise anything
                self._trip(f"{RUNGS[level]} failed", f"the model or optimizer raised {type(error).__name__}: {error}")
            else:
                self._serving = rung
                answers.served = level
                return
        answers.served = Level.PASSIVE

    def _trip(self, check: str, detail: str) -> None:
        self._wording.details[check] = detail
        self._state.answers.trouble[check] = 1.0
