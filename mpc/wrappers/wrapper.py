"""What `Excited` and `Assisted` share: changing another controller's current, within the same limits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from dynamics_models import Device, InputError
from dynamics_models.signals import DEFAULT_RATE
from mpc.command import Command, Fault, Status, Steppable
from mpc.guarded import GuardedController
from mpc.limiter import Limiter, ramped
from mpc.limits import Limits
from mpc.observation import Observation, as_number
from mpc.references.reference import Reference
from mpc.supervision.pace import Pacer

_STOP_TIME = 0.15  # s
_PLAUSIBLE = 2.0  # times the motor's largest current that a reported one may be

Ask = Callable[[Steppable], Command]


def guarded_within(controller: object) -> GuardedController | None:
    """The controller of this library at the heart of any wrappers, if there is one."""
    while not isinstance(controller, GuardedController) and hasattr(controller, "controller"):
        controller = controller.controller
    return controller if isinstance(controller, GuardedController) else None


def all_guarded(controller: object) -> Iterator[GuardedController]:
    """Every controller of this library within any wrappers, their bases included."""
    if isinstance(controller, GuardedController):
        yield controller
    for name in ("controller", "base"):
        if hasattr(controller, name):
            yield from all_guarded(getattr(controller, name))


class Wrapper(ABC):
    """Changes a controller's current, and tells it what was really sent.

    Args:
        device: The prosthesis; by default the controller's.
        limits: For the changed current; by default the controller's, as they change.
    """

    def __init__(self, controller: Steppable, device: Device | None = None, limits: Limits | None = None) -> None:
        self.controller = controller
        guarded = guarded_within(controller)
        self.device = device or (guarded.device if guarded else Device())
        self.period = guarded.period if guarded else 1 / DEFAULT_RATE
        self._followed = guarded if limits is None else None
        self._limiter = Limiter(limits or (guarded.limits if guarded else Limits()), self.device, self.period)
        self._pacer = Pacer(self.period)
        self._stopped_from: float | None = None
        self._stop_reason = ""
        self._stopped_at = 0.0
        self._take_over_heat()

    @abstractmethod
    def _command(self, ask: Ask, observation: Observation, due: bool) -> Command:
        """The command wanted. `ask` steps a controller within, and `due` says that a tick has come."""

    @property
    def limits(self) -> Limits:
        """The limits on the changed current. They can be replaced at any tick."""
        return self._limiter.limits

    @limits.setter
    def limits(self, limits: Limits) -> None:
        self._followed = None
        self._limiter.set_limits(limits)

    @property
    def reference(self) -> Reference | None:
        """That of the controller within. One that is assigned reaches all this library's controllers within."""
        return getattr(self.controller, "reference", None)

    @reference.setter
    def reference(self, reference: Reference) -> None:
        if not guarded_within(self.controller):
            raise InputError("only this library's controllers can be given a reference through a wrapper")
        for guarded in all_guarded(self):
            guarded.reference = reference

    @property
    def winding_temperature(self) -> float:
        """As last observed, and modelled from there, °C."""
        return self._limiter.winding_temperature

    def stop(self, reason: str = "stopped by the caller") -> None:
        """Ramp the whole current to zero over the coming calls of `step`, and stay there until `reset`."""
        if self._stopped_from is None:
            self._stop_reason = reason
            self._stopped_at = self._pacer.state.now
            self._stopped_from = self._limiter.current

    def hold(self, reason: str = "held by the caller") -> None:
        """Have every controller within act as a passive foot, until `reset`."""
        for guarded in all_guarded(self):
            guarded.hold(reason)

    def reset(self) -> None:
        """Start a new run from zero current, and reset the controllers within."""
        self._pacer = Pacer(self.period)
        self._stopped_from = None
        self._limiter.current = 0.0
        for inner in self.controller, getattr(self, "base", None):
            if callable(reset := getattr(inner, "reset", None)):
                reset()

    def step(
        self,
        observation: Observation,
        *,
        applied_current: float | None = None,
        sent_current: float | None = None,
        limits: Limits | None = None,
    ) -> Command:
        """Answer one observation. The options reach this library's controllers within, too.

        Args:
            applied_current: The current that really flowed since the last call, A, if it is measured.
            sent_current: What was sent to the drive in place of the last command, A.
            limits: New limits, from this call on.
        """
        limiter = self._limiter
        pace = self._pacer.state
        sent = limiter.current if sent_current is None else sent_current
        if not pace.next_tick:  # a first call takes over what is flowing
            limiter.current = self._flowed(sent_current)
        due = self._pacer.advance(observation.time)
        limiter.heat(
            self._flowed(applied_current, sent), pace.interval, getattr(observation, "winding_temperature", None)
        )
        if limits is not None:
            limiter.set_limits(limits)
        elif self._followed and self._followed.limits is not limiter.limits:
            limiter.set_limits(self._followed.limits)

        def ask(inner: Steppable) -> Command:
            answer = step_with(inner, observation, sent, applied_current=applied_current, limits=limits)
            return replace(answer, current=as_number(answer.current))

        command = self._command(ask, observation, due)
        if self._stopped_from is not None:
            command.current = ramped(self._stopped_from, pace.now - self._stopped_at, _STOP_TIME)
            command.faults = frozenset({Fault.STOPPED})
            command.status = Status.OFF
            command.reason = self._stop_reason
        command.current = limiter.limit(command.current, pace.interval)
        return command

    def _flowed(self, *reported: float | None) -> float:
        """The first plausible one of these currents, or else the last command, A."""
        for current in reported:
            if current is not None and abs(as_number(current)) <= _PLAUSIBLE * self.device.motor.largest_current:
                return float(current)
        return self._limiter.current

    def _take_over_heat(self) -> None:
        """Start from the hottest winding that a controller within knows of."""
        for guarded in all_guarded(self):
            if guarded.winding_temperature > self.winding_temperature:
                self._limiter.heat(0.0, 0.0, guarded.winding_temperature)


def step_with(
    controller: Steppable,
    observation: Observation,
    sent_current: float,
    *,
    applied_current: float | None = None,
    limits: Limits | None = None,
) -> Command:
    """Step any controller, with the options of `Controller.step` if it can take them."""
    if isinstance(controller, GuardedController | Wrapper):
        return controller.step(observation, applied_current=applied_current, sent_current=sent_current, limits=limits)
    return controller.step(observation)


@contextmanager
def clock_stopped(outer: object) -> Iterator[None]:
    """Let no time pass on a controller's clock, so that a busy machine cannot make it miss a deadline."""
    clocks = [(controller, controller.clock) for controller in all_guarded(outer)]
    for controller, _ in clocks:
        controller.clock = float
    try:
        yield
    finally:
        for controller, clock in clocks:
            controller.clock = clock
