"""What `Excited` and `Assisted` share: changing another controller's current, within the same limits."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from dynamics_models import Device
from dynamics_models.signals import DEFAULT_RATE
from mpc.command import Command, Steppable
from mpc.guarded import GuardedController
from mpc.limits import Limits
from mpc.observation import Observation
from mpc.safety.limiter import Limiter
from mpc.safety.pacer import Pacer, as_number


def guarded_within(controller: object) -> GuardedController | None:
    """The controller of this library at the heart of any wrappers, if there is one."""
    while not isinstance(controller, GuardedController) and hasattr(controller, "controller"):
        controller = controller.controller
    return controller if isinstance(controller, GuardedController) else None


class Wrapper(ABC):
    """Changes a controller's current, and tells it what was really applied.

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

    @abstractmethod
    def _changed(self, command: Command, observation: Observation, due: bool) -> float:
        """The current wanted in place of the command's, A. `due` says that a tick has come."""

    def step(self, observation: Observation, *, applied_current: float | None = None) -> Command:
        """Answer one observation."""
        limiter, pacer = self._limiter, self._pacer
        command = step_with(
            self.controller, observation, limiter.current if applied_current is None else applied_current
        )
        if self._followed and self._followed.limits is not limiter.limits:
            limiter.set_limits(self._followed.limits)
        command = replace(command, current=as_number(command.current))
        wanted = self._changed(command, observation, pacer.advance(observation.time))
        limiter.heat(limiter.current, pacer.interval)
        command.current = limiter.limit(wanted, pacer.interval)
        return command


def step_with(controller: Steppable, observation: Observation, applied_current: float) -> Command:
    """Step any controller, telling it the applied current if it can take that."""
    if isinstance(controller, GuardedController | Wrapper):
        return controller.step(observation, applied_current=applied_current)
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
