"""What every hardware adapter shares: refusing the wrong model, the timed loop, and stopping smoothly."""

import gc
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Self, TypeVar

from dynamics_models import AnkleMpcError, Device, InputError, Model
from dynamics_models.errors import require_positive, require_type
from dynamics_models.signals import DEFAULT_RATE, require_rate
from mpc.command import Command, Status, Steppable
from mpc.guarded import GuardedController
from mpc.hardware.recorder import Recorder
from mpc.limits import Limits
from mpc.observation import Observation
from mpc.safety.limiter import Limiter
from mpc.safety.pacer import as_number
from mpc.wrapper import step_with

T = TypeVar("T")

_STOP_TIME, _STOP_STEP = 0.2, 0.005  # s
_RETRIES = 200  # failed writes before a stop gives up


class HardwareError(AnkleMpcError):
    """A sensor or the drive failed. The current has been ramped to zero, unless the message says otherwise."""


class Leg(ABC):
    """A prosthesis behind its drivers. As a context manager, it ramps to zero on the way out.

    Args:
        device: This very leg's description. There is no default.
        limits: Apply to every controller, on top of its own.
        clock: With `sleep`, the time source; a simulation passes its own.

    Attributes:
        current: The last one that the drive accepted, A.
        observation: The last one read.
    """

    def __init__(
        self,
        device: Device,
        limits: Limits | None = None,
        clock: Callable[[], float] = time.perf_counter,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        require_type(Device, device=device)
        self.device, self.clock, self.sleep = device, clock, sleep
        self._running = self._halt = False
        self._limiter = Limiter(limits or Limits(), device, 1 / DEFAULT_RATE)
        self._origin = self._last = clock()
        self._accepted: object = None
        self.current, self.observation = 0.0, Observation(0.0)

    @abstractmethod
    def read(self, now: float) -> Observation:
        """Read the sensors into this project's units and signs. It may raise."""

    @abstractmethod
    def write(self, current: float) -> None:
        """Send a current, A, dorsiflexion positive. It may raise."""

    def headroom(self) -> float:
        """The share of the current limits that the drive's own protection allows now."""
        return 1.0

    @property
    def limits(self) -> Limits:
        """The limits in force. They can be replaced at any time."""
        return self._limiter.limits

    @limits.setter
    def limits(self, limits: Limits) -> None:
        self._limiter.set_limits(limits)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def accept(self, controller: Steppable) -> None:
        """Raise unless every model in the controller was fitted to this leg. `step` does this for you."""
        for model in _models_in(controller):
            fitted = model.physics.device
            if model.physics.simulation_only:
                raise InputError(
                    "the shipped models are for simulation, and cannot drive hardware; train on this leg's logs"
                )
            if not fitted.is_same_design(self.device):
                raise InputError(
                    f"this {model.info.name} model is for another device ({fitted.name}) than this leg "
                    f"({self.device.name}): name, transmission, torque constant or series spring differ"
                )
        self._accepted = controller

    def step(self, controller: Steppable, recorder: Recorder | None = None, sync: float = 0.0) -> Command:
        """Read, control, write and record once. On any failure, ramp to zero and then raise."""
        try:
            if controller is not self._accepted:
                self.accept(controller)
            now, limiter = self.clock(), self._limiter
            interval, self._last = now - self._last, now
            self.observation = self._drive(self.read, now - self._origin)
            command = step_with(controller, self.observation, self.current)
            limiter.heat(self.current, interval)
            share = self.headroom()
            wanted = min(max(as_number(command.current), share * limiter.low), share * limiter.high)
            self._drive(self.write, current := limiter.limit(wanted, interval))
            self.current = current
        except BaseException:
            self._ramp_down()
            raise
        if recorder is not None:
            recorder.record(self.observation, command, self.current, sync)
        return command

    def _drive(self, call: Callable[[float], T], value: float) -> T:
        try:
            return call(value)
        except Exception as error:  # drivers raise anything
            raise HardwareError(f"the leg was stopped, because of {type(error).__name__}: {error}") from error

    def run(
        self,
        controller: Steppable,
        duration: float,
        *,
        rate: float = 200.0,
        recorder: Recorder | None = None,
        sync: Callable[[], float] = float,
    ) -> dict[Status, int]:
        """Step at `rate` Hz for `duration` s. The last current stays on, for the next controller or for `stop`.

        Args:
            sync: Reads a signal that the lab's other instruments record too, such as a trigger.

        Returns:
            How many steps had each status.
        """
        require_positive(duration=duration)
        require_rate(rate)
        counts = dict.fromkeys(Status, 0)
        self._running, self._halt = True, False
        gc.freeze()  # a full collection of a large program's objects would take many ticks
        try:
            due = started = self.clock()
            while due < started + duration - 1e-9 and not self._halt:
                counts[Status(self.step(controller, recorder, sync()).status)] += 1
                due = max(due + 1 / rate, self.clock())  # after a stall, no burst of steps to catch up
                self.sleep(max(due - self.clock(), 0.0))
            if self._halt:
                self._ramp_down()
        except BaseException:
            self._ramp_down()
            raise
        finally:
            self._running = False
            gc.unfreeze()
        return counts

    def stop(self) -> None:
        """Ramp the current to zero, in 0.2 s or as the rate limit allows. It needs no sensor.

        During `run`, as from a button's thread, it returns at once: the run ramps down and ends.
        """
        self._halt = True
        if not self._running:
            self._ramp_down()

    def _ramp_down(self) -> None:
        step, failures = min(abs(self.current) / _STOP_TIME, self._limiter.rate) * _STOP_STEP, 0
        while self.current or self._limiter.current:  # the two differ after a write that failed
            self.sleep(_STOP_STEP)
            lower = math.copysign(max(abs(self.current) - step, 0.0), self.current)
            try:
                self.write(lower)
            except Exception as error:  # keep trying: the next write may get through
                if (failures := failures + 1) >= _RETRIES:
                    raise HardwareError(
                        f"the drive does not answer, and may still hold {self.current:.1f} A: cut its power"
                    ) from error
            else:
                self._limiter.current = self.current = lower


def _models_in(controller: object) -> Iterator[Model]:
    if isinstance(controller, GuardedController):
        yield controller.model
    for name in ("controller", "base"):
        if hasattr(controller, name):
            yield from _models_in(getattr(controller, name))
