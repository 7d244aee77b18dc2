"""What MPC and the conventional controllers share: a state, the routine that moves it on, and `step`."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import cloudpickle

from dynamics_models import Adaptation, Estimates, History, Model, Preview
from dynamics_models.errors import InputError, require_between, require_type
from dynamics_models.estimation.forgetting import forget
from dynamics_models.gait.profile import Profile
from dynamics_models.models.history import Memory, Shape
from dynamics_models.native.program import Program
from dynamics_models.records import array_of, view
from dynamics_models.signals import GAIT_SENSORS, Array
from mpc.command import Command, Status
from mpc.exchange import reader, writer
from mpc.host import PythonHost
from mpc.limiter import Allowed
from mpc.limits import Limits
from mpc.observation import Observation
from mpc.references.reference import Previewer, Reference
from mpc.routine import Routine
from mpc.rung import Rung
from mpc.supervision.screen import Screen
from mpc.supervision.supervisor import Needs, Supervisor
from mpc.tick import RUNGS, Design, Situation, Tick
from mpc.wording import Wording

_OK = Status.OK
_LEAST_TOLERANCE = 0.03, 0.06  # rad by which a forecast of the angle may miss: on a rigid drive, and behind a spring
_OTHER_WEARER = 1.25  # the factor in mass beyond which a new reference is for someone else
# These are tied to the array, so a copy makes them anew.
_BOUND = "_whole", "_state", "_host", "_program", "_write", "_read", "history", "problem"


class GuardedController(ABC):
    """A controller whose `step` never raises and never leaves its limits. Subclasses supply the top rungs.

    It can be copied with `copy.deepcopy` or pickled, and the copy goes on exactly as the original would.

    Attributes:
        model: Gives the device, the rate and the signals.
        history: This run's memory.
        routine: Its stages and their first state, as `export` takes them.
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
        self._reference = reference
        self._offer: deque[tuple[Array, Previewer | None]] = deque(maxlen=1)
        self.horizon = horizon
        self.device = model.physics.device
        self.period = 1 / model.rate
        shape = model.shape(horizon, actuation_delay)
        if actuation_delay is not None:
            require_between(0.0, horizon / 2 * self.period, actuation_delay=actuation_delay)

        mass = reference.mass or model.physics.mass
        signals = tuple(dict.fromkeys([*shape.heard, *GAIT_SENSORS, *reference.signals]))
        law = self._first_law()
        self._design = Design(shape, Supervisor(signals, self._needs()), self._law, self._law_layout())
        heavier = {name: mass / model.physics.mass if name.startswith("grf") else 1.0 for name in model.info.ranges}
        ranges = {name: (low * heavier[name], high * heavier[name]) for name, (low, high) in model.info.ranges.items()}
        tolerance = max(_LEAST_TOLERANCE[self.device.series_stiffness is not None], 3 * model.info.angle_error)
        memory = Memory.first(shape, mass, adaptation)
        first = Tick.first(self._design, Screen.first(signals, ranges), memory, law, tolerance)
        self.routine = Routine(self._design, first, reference.profile(mass), self._rungs())
        self._array = self.routine.first_array.copy()
        self._limits = limits
        self._bind()
        self.clock = clock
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
    def _rungs(self) -> Sequence[Rung]:
        """Those one or two rungs."""

    def _bind(self) -> None:
        self._whole = view(self.routine.first, self._array)
        self._state = self._whole.tick
        self.history = History(self._design.shape, self._state.memory)
        self._host = host = PythonHost(self._design, self._whole, time.perf_counter)
        self._program = Program(self._array, partial(self.routine.bind, host=host))
        self._write = writer(self.routine, self._array)
        self._read = reader(self.routine, self._array)

    def __getstate__(self) -> dict[str, Any]:
        saved = {name: value for name, value in vars(self).items() if name not in _BOUND}
        # A reference's previewer may be a closure, which a plain copy would share and `pickle` refuse.
        closures = cloudpickle.dumps((self._host.previewer, saved.pop("_offer")))
        return saved | {"_host": (self.clock, self._host.wording, closures)}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        self._bind()
        self.clock, self._host.wording, closures = saved["_host"]
        self._host.previewer, self._offer = cloudpickle.loads(closures)

    def reset(self) -> None:
        """Start a new run from zero current, forgetting all but the limits and the winding's temperature."""
        self._offer.clear()
        self.routine.restart(self._array)
        self.limits = self._limits
        self._host.previewer = self._previewer(self.reference, self.routine.profile)
        self._host.wording = Wording({f"{name} failed": rung.failure for name, rung in zip(RUNGS, self.routine.rungs)})

    @property
    def reference(self) -> Reference:
        """What to track. Another, for the same wearer, can be assigned at any time and from any thread.

        Nothing is built again. It takes over smoothly: at once, or in walking as soon as the foot is in the air.
        """
        return self._reference

    @reference.setter
    def reference(self, reference: Reference) -> None:
        require_type(Reference, reference=reference)
        mass = self.routine.first_tick.memory.wearing.mass
        if reference.mass and not 1 / _OTHER_WEARER < reference.mass / mass < _OTHER_WEARER:
            raise InputError(f"this controller is for {mass:g} kg, not {reference.mass:g}; build another")
        if new := set(reference.signals) - set(self._design.supervisor.rungs[-1].signals):
            raise InputError(f"this controller does not insist on {', '.join(sorted(new))}; build another")
        profile = reference.profile(mass)
        self._offer.append((array_of(profile), self._previewer(reference, profile)))
        self.routine = replace(self.routine, profile=profile)
        self._reference = reference

    def _previewer(self, reference: Reference, profile: Profile) -> Previewer | None:
        return reference.start(self.period, self.history.span) if profile.manner.given else None

    def _take_offer(self) -> None:
        following: Any = self._whole.following
        following.profile.flat[:], self._host.previewer = self._offer.pop()
        following.offered = 1.0
        self._state.answers.trouble["reference"] = 0.0

    def forget(self) -> None:
        """Drop what earlier strides taught, as after a change of shoe or ground. It is safe at any tick.

        The wearer becomes uncertain again, so the controller is cautious until it has relearned them.
        """
        forget(self._state.memory.estimator, self.routine.first_tick.memory.estimator)

    def hold(self, reason: str = "held by the caller") -> None:
        """Act as a passive foot from the next tick on, until `reset`."""
        self._host.trip("held", reason)

    def stop(self, reason: str = "stopped by the caller") -> None:
        """Ramp to zero over the coming calls of `step`, and stay there until `reset`."""
        self._host.trip("stopped", reason)

    @property
    def compiled(self) -> bool:
        """Whether the tick is native code, apart from what is `in_python`. If not, it is interpreted."""
        return self._program.compiled

    @property
    def in_python(self) -> tuple[str, ...]:
        """Which of "reference", "model" and "optimizer" cannot be compiled or exported."""
        return self.routine.in_python

    @property
    def clock(self) -> Callable[[], float]:
        """Returns seconds; deadlines and solve times are measured on it. It can be replaced."""
        return self._host.clock

    @clock.setter
    def clock(self, clock: Callable[[], float]) -> None:
        self._host.clock = clock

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
    def estimated_torque(self) -> float:
        """At the ankle now, Nm: `estimates.torque`, and quicker."""
        return self._state.memory.estimator.filter.belief.mean.moving.torque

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
        return Preview.copy_of(self._state.memory.sensed.preview)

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
        host = self._host
        host.started = started = host.clock()
        if limits is not None and limits is not self._limits:
            self.limits = limits
        if self._offer:
            self._take_offer()
        self._write(observation, sent_current, applied_current)
        self._program.run()
        command = self._read()
        if command.status is not _OK:
            command.faults, command.reason = host.wording.of(self._design, self._state, observation)
        command.solve_time = host.clock() - started
        return command
