"""What `Excited` and `Assisted` share: changing another controller's current, within the same limits."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from dynamics_models import Device
from dynamics_models.signals import DEFAULT_RATE
from mpc.command import Command, Status, Steppable
from mpc.guarded import GuardedController
from mpc.limits import Limits
from mpc.observation import Observation
from mpc.safety.limiter import Limiter
from mpc.safety.pacer import Pacer, as_number

_STOP_TIME = 0.15  # s


def guarded_within(controller: object) -> GuardedController | None:
    """The controller of this library at the heart of any wrappers, if there is one."""
    while not isinstance(controller, GuardedController) and hasattr(controller, "controller"):
        controller = controller.controller
    return controller if isinstance(controller, GuardedController) else None


class Wrapper(ABC):
    """Changes a controller's current, and tells it what was really sent.

    Args:
        device: The prosthesis; by default the controller's.
        limits: For the changed current; by default the controller's, as they change.
    """

    def __init__(self, controller: Steppable, device: Device | None = None, limits: Limits | None = None) -> None:
        self.controller, guarded = controller, guarded_within(controller)
        self.device = device or (guarded.device if guarded else Device())
        self.period = guarded.period if guarded else 1 / DEFAULT_RATE
        self._followed = guarded if limits is None else None
        self._limiter = Limiter(limits or (guarded.limits if guarded else Limits()), self.device, self.period)
        self._pacer = Pacer(self.period)
        self._stop_rate: float | None = None

    @abstractmethod
    def _changed(self, command: Command, observation: Observation, due: bool) -> float:
        """The current wanted in place of the command's, A. `due` says that a tick has come."""

    @property
    def limits(self) -> Limits:
        """The limits on the changed current. They can be replaced at any tick."""
        return self._limiter.limits

    @limits.setter
    def limits(self, limits: Limits) -> None:
        self._followed = None
        self._limiter.set_limits(limits)

    def stop(self) -> None:
        """Ramp the whole current to zero over the coming calls of `step`, and stay there until `reset`."""
        if self._stop_rate is None:
            self._stop_rate = max(abs(self._limiter.current), 1.0) / _STOP_TIME

    def reset(self) -> None:
        """Start a new run from zero current, and reset the controllers within."""
        self._pacer, self._stop_rate, self._limiter.current = Pacer(self.period), None, 0.0
        for inner in self.controller, getattr(self, "base", None):
            if isinstance(inner, GuardedController | Wrapper):
                inner.reset()

    def step(self, observation: Observation, *, sent_current: float | None = None) -> Command:
        """Answer one observation. `sent_current` is what the drive got in place of the last command, A."""
        limiter, pacer = self._limiter, self._pacer
        command = step_with(self.controller, observation, limiter.current if sent_current is None else sent_current)
        if self._followed and self._followed.limits is not limiter.limits:
            limiter.set_limits(self._followed.limits)
        command = replace(command, current=as_number(command.current))
        wanted = self._changed(command, observation, pacer.advance(observation.time))
        if self._stop_rate is not None:
            wanted = math.copysign(max(abs(limiter.current) - self._stop_rate * pacer.interval, 0.0), limiter.current)
            command.status, command.reason = Status.OFF, "stopped by the caller"
        limiter.heat(limiter.current, pacer.interval)
        command.current = limiter.limit(wanted, pacer.interval)
        return command


def step_with(controller: Steppable, observation: Observation, sent_current: float) -> Command:
    """Step any controller, telling it the current last sent if it can take that."""
    if isinstance(controller, GuardedController | Wrapper):
        return controller.step(observation, sent_current=sent_current)
    return controller.step(observation)


@contextmanager
def clock_stopped(outer: object) -> Iterator[None]:
    """Let no time pass on a controller's clock, so that a busy machine cannot make it miss a deadline."""
    if (controller := guarded_within(outer)) is None:
        yield
        return
    clock, controller.clock = controller.clock, float
    try:
        yield
    finally:
        controller.clock = clock
