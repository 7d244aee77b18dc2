"""What every hardware adapter shares: refusing the wrong model, the timed loop, heat, and stopping."""

import gc
import math
import threading
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Self

from dynamics_models import Device, InputError
from dynamics_models.errors import require_between, require_positive, require_type
from dynamics_models.signals import DEFAULT_RATE, require_rate
from mpc.command import Command, Status, Steppable
from mpc.guarded import GuardedController
from mpc.hardware.errors import HardwareError, StopFailed
from mpc.hardware.exits import catch_signals, guard
from mpc.hardware.output import Output, Ticket
from mpc.hardware.recorder import Recorder
from mpc.hardware.report import DriveMonitor, DriveReport, current_noise
from mpc.hardware.steps import Step
from mpc.hardware.subscription import subscribed
from mpc.hardware.watchdog import Watchdog
from mpc.limiter import Limiter
from mpc.limits import Limits
from mpc.observation import Observation, as_number
from mpc.wrappers.wrapper import Wrapper, all_guarded, step_with

DEFAULT_PATIENCE = 0.1  # s
_HAND_OVER = 0.1  # s in which a held controller's current fades into the passive foot's
_SIGNAL_CHECK = 0.1  # s between looks for signal handlers that the program has put in place of the leg's


class Leg(ABC):
    """A prosthesis behind its drivers. As a context manager, it ramps to zero on the way out.

    A signal that ends or suspends the process stops every leg first, and so does the interpreter's exit.

    Args:
        device: This very leg's description. There is no default.
        limits: Apply to every controller, on top of its own.
        clock: With `sleep`, the time source; a simulation passes its own.
        patience: Seconds that a current may stand without a new one, before a watchdog ramps it to zero.

    Attributes:
        observation: The last one read.
        report: The drive's last report, which `read` sets if the drive gives any. Each step checks it.
        motor_offset: The motor's angle at the ankle less the encoder's, with a series spring at rest, rad. It is None
            until `check_unloaded` has measured it.
    """

    def __init__(
        self,
        device: Device,
        limits: Limits | None = None,
        clock: Callable[[], float] = time.perf_counter,
        sleep: Callable[[float], None] = time.sleep,
        patience: float = DEFAULT_PATIENCE,
    ) -> None:
        require_type(Device, device=device)
        require_between(0.01, 10.0, patience=patience)
        self.device = device
        self.clock = clock
        self.sleep = sleep
        self.observation = Observation(0.0)
        self.report: DriveReport | None = None
        self.motor_offset: float | None = None
        self._limiter = Limiter(limits or Limits(), device, 1 / DEFAULT_RATE)
        self._monitor = DriveMonitor(device.motor)
        self._origin = self._last = clock()
        self._signals_checked_at = -math.inf
        self._accepted: object = None
        self._output = Output(
            write=lambda current: self._drive(self.write, current),
            poll=lambda: self.poll(),
            noise=current_noise(device.motor),
            clock=lambda: self.clock(),
            sleep=lambda seconds: self.sleep(seconds),
        )
        self._watchdog = Watchdog(self._output, patience)
        guard(self._output)

    @abstractmethod
    def read(self, now: float) -> Observation:
        """Read the sensors into this project's units and signs. It may raise."""

    @abstractmethod
    def write(self, current: float) -> None:
        """Send a current, A, dorsiflexion positive. It may raise, and a stop may call it from another thread."""

    def poll(self) -> DriveReport | None:
        """Ask the drive alone for its report, by which a stop is confirmed. Without one, a write is trusted."""
        return None

    def headroom(self) -> float:
        """The share of the current limits that the drive's own protection allows now."""
        return 1.0

    def apparent_offset(self) -> float | None:
        """The `motor_offset` (rad) at which the last reading would show no torque; None if there is no such thing."""
        return None

    @property
    def current(self) -> float:
        """The last one that the drive accepted, A."""
        return self._output.current

    @property
    def stopped(self) -> bool:
        """Whether the leg refuses current until `resume`."""
        return self._output.latched

    @property
    def winding_temperature(self) -> float:
        """At the last step, °C: as `read` gave it, or else as modelled over this leg's life."""
        return self._limiter.winding_temperature

    @property
    def limits(self) -> Limits:
        """The limits in force. They can be replaced at any time."""
        return self._limiter.limits

    @limits.setter
    def limits(self, limits: Limits) -> None:
        self._limiter.set_limits(limits)

    def __enter__(self) -> Self:
        self._catch_signals()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._watchdog.attended:
            self._output.latch("its `with` block ended while another thread was running it")
        self._ramp_down_after(error)

    def accept(self, controller: Steppable) -> None:
        """Raise unless every model in the controller was fitted to this leg. `step` does this for you."""
        for guarded in all_guarded(controller):
            model = guarded.model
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
        """Read, control, write and record once. On any failure, ramp to zero and then raise.

        Raises:
            LegStopped: If the leg is stopped, before or during the step.
            HardwareError: If the drive or a sensor has failed.
        """
        with self._driving() as ticket:
            if controller is not self._accepted:
                self.accept(controller)
            now = self.clock()
            interval = now - self._last
            self._last = now
            if not self._output.live or now - self._signals_checked_at > _SIGNAL_CHECK:
                self._catch_signals()
            self._limiter.heat(self.current, interval)
            self.observation = self._observe(now)
            command = step_with(controller, self.observation, self.current)
            self._output.send(self._limited(as_number(command.current), interval), ticket)
            if recorder is not None:
                recorder.record(
                    self.observation,
                    command,
                    self.current,
                    sync,
                    controller=controller,
                    limits=self.limits,
                    device=self.device,
                )
        return command

    def run(
        self,
        controller: Steppable,
        duration: float,
        *,
        rate: float = 200.0,
        recorder: Recorder | None = None,
        sync: Callable[[], float] = float,
        subscriber: Callable[[Step], object] | None = None,
    ) -> dict[Status, int]:
        """Step at `rate` Hz for `duration` s. The last current stays on for `patience`, for the next controller.

        Args:
            sync: Reads a signal that the lab's other instruments record too, such as a trigger.
            subscriber: Is given each `Step`, in order, from another thread. The loop never waits for it: if it falls
                1000 steps behind, it misses the oldest.

        Returns:
            How many steps had each status.

        Raises:
            LegStopped: If the leg is stopped, before or during the run.
            HardwareError: If the drive or a sensor has failed.
        """
        counts = dict.fromkeys(Status, 0)
        with self._driving() as ticket:
            require_positive(duration=duration)
            require_rate(rate)
            self._catch_signals()
            with _collections_kept_short(), subscribed(subscriber) as offer:
                due = started = self.clock()
                while due < started + duration - 1e-9:
                    trigger = sync()
                    self._output.require_running(ticket)
                    command = self.step(controller, recorder, trigger)
                    counts[Status(command.status)] += 1
                    offer(controller, self.observation, command, self.current, trigger, self.limits, self.device)
                    due = max(due + 1 / rate, self.clock())  # after a stall, no burst of steps to catch up
                    self.sleep(max(due - self.clock(), 0.0))
            self._output.require_running(ticket)
        return counts

    def hold_during[T](
        self, controller: GuardedController | Wrapper, work: Callable[[], T], *, rate: float = 200.0
    ) -> T:
        """Keep the wearer on a passive foot while `work` runs in another thread, and return what it returns.

        The controller is held, until its `reset`, and stepped at `rate` Hz. As after `run`, the last current stays on
        for `patience`, even if `work` raises. A simulated clock moves on by 0.1 s, however long the work takes.

        Raises:
            LegStopped: If the leg is stopped, before or during the work. That is left to end in the background.
            HardwareError: If the drive or a sensor has failed; likewise.
        """
        with self._driving() as ticket:
            if not any(all_guarded(controller)):
                raise InputError("only this library's controllers can hold the wearer, with or without wrappers")
            controller.hold()
            self.run(controller, _HAND_OVER, rate=rate)
            with _collections_kept_short():
                due = self.clock() + 1 / rate
                outcome = _in_background(work)
                # The wait is on the wall clock, not `sleep`, so that a simulated clock stands still.
                while not wait([outcome], max(due - self.clock(), 0.0)).done:
                    self._output.require_running(ticket)
                    if self.clock() >= due:
                        self.step(controller)
                        due = max(due + 1 / rate, self.clock())
            self._output.require_running(ticket)
        return outcome.result()

    def stop(self, reason: str = "stop() was called") -> None:
        """Ramp to zero, and refuse current until `resume`. Any thread or signal handler may call it.

        Raises:
            StopFailed: If the drive does not confirm that it is at zero.
        """
        self._output.latch(reason)
        self.ramp_down()

    def resume(self) -> None:
        """Allow current again after a stop. A run that was stopped stays ended."""
        self._output.resume()

    def require_running(self) -> None:
        """Raise `LegStopped` if the leg is stopped."""
        self._output.ticket()

    def ramp_down(self) -> None:
        """Ramp to zero in 0.2 s whatever the rate limit, without latching. It needs no sensor.

        Raises:
            StopFailed: If the drive does not confirm that it is at zero.
        """
        self._output.ramp_down()

    @contextmanager
    def _driving(self) -> Iterator[Ticket]:
        """Work under the watchdog, and ramp to zero if the work fails."""
        try:
            with self._watchdog.watching():
                yield self._output.ticket()
        except BaseException as error:
            self._ramp_down_after(error)
            raise

    def _ramp_down_after(self, cause: BaseException | None) -> None:
        """If the ramp fails too, say both, once."""
        try:
            self.ramp_down()
        except StopFailed as failure:
            if cause is None:
                raise
            if not isinstance(cause, StopFailed):
                raise StopFailed(f"{failure}. Before that, {type(cause).__name__}: {cause}") from cause

    def _observe(self, now: float) -> Observation:
        observation = self._drive(self.read, now - self._origin)
        if self.report is not None:
            self._monitor.check(self.report, self.current, now)
        case = None if self.report is None else self.report.case_temperature
        self._limiter.heat(0.0, 0.0, observation.winding_temperature, case)
        return observation.replace(winding_temperature=self.winding_temperature)

    def _limited(self, wanted: float, interval: float) -> float:
        if not self.current:  # a ramp may have got there without the limiter
            self._limiter.current = 0.0
        share = self.headroom()
        low, high = self.limits.currents(self.device)
        return self._limiter.limit(min(max(wanted, share * low), share * high), interval)

    def _catch_signals(self) -> None:
        self._signals_checked_at = self.clock()
        if not catch_signals():
            warnings.warn("a signal would leave the current on: create the leg in the main thread", stacklevel=1)

    def _drive[T](self, call: Callable[[float], T], value: float) -> T:
        try:
            return call(value)
        except HardwareError:
            raise
        except Exception as error:  # drivers raise anything
            raise HardwareError(f"the leg was stopped, because of {type(error).__name__}: {error}") from error


@contextmanager
def _collections_kept_short() -> Iterator[None]:
    """A full collection of a large program's objects would take many ticks."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _in_background[T](work: Callable[[], T]) -> Future[T]:
    """An executor's thread would keep the process alive, where the work may be waiting for a key."""
    outcome: Future[T] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:  # the caller raises it, be it a `SystemExit`
            outcome.set_exception(error)

    threading.Thread(target=attempt, name="work while held", daemon=True).start()
    return outcome
