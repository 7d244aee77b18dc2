"""The one way to a drive: the latch, the ramp to zero, and the order of writes between threads."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from mpc.hardware.errors import LegStopped, StopFailed
from mpc.hardware.exits import signals_deferred
from mpc.hardware.report import DriveReport
from mpc.limiter import ramped

_STOP_TIME = 0.2  # s
_STOP_STEP = 0.005  # s between the writes of a ramp
_GIVE_UP_TIME = 1.0  # s from the start of a ramp
_CONFIRMATIONS = 2  # fresh reports of no current; the first may have been waiting since before the ramp
_HUNG_WRITE = 0.05  # s on the wall clock without progress, after which a ramp stops waiting for another thread
_LOCK_STEP = 0.01  # s between looks at that progress


class Ticket(NamedTuple):
    """How many stops and ramps there had been when work on a command began. A later one voids the command."""

    stops: int
    ramps: int


class Output:
    """Writes currents for any number of threads and signal handlers, so that a stop always has the last word.

    Args:
        write: Sends a current, A.
        poll: Asks the drive for its report; it returns None for a drive that gives none.
        noise: The reported current that counts as zero, A.

    Attributes:
        current: The last one that the drive accepted, A.
        live: Whether the drive may hold a current: from the first one sent until a ramp is confirmed.
        reason: Why it was last latched.
        written_at: The time of the last write, or of the end of the last ramp, on `clock`.
    """

    def __init__(
        self,
        write: Callable[[float], None],
        poll: Callable[[], DriveReport | None],
        noise: float,
        clock: Callable[[], float],
        sleep: Callable[[float], None],
    ) -> None:
        self._write = write
        self._poll = poll
        self._noise = noise
        self._sleep = sleep
        self.clock = clock
        self.current = 0.0
        self.live = False
        self.reason = ""
        self.written_at = clock()
        self._stops = self._stops_resumed = self._ramps = 0
        self._held = 0.0  # A that the drive was last known to hold
        self._lock = threading.Lock()
        self._writers: set[int] = set()
        self._progress_at = time.monotonic()

    @property
    def latched(self) -> bool:
        """Whether currents are refused."""
        return self._stops != self._stops_resumed

    @property
    def in_use(self) -> bool:
        """Whether some thread is writing or ramping."""
        return bool(self._writers)

    def ticket(self) -> Ticket:
        """Begin work on a command. Raises if the output is latched."""
        ticket = Ticket(self._stops, self._ramps)
        self.require_running(ticket)
        return ticket

    def require_running(self, ticket: Ticket) -> None:
        """Raise if the output is latched, or has been since the ticket was taken."""
        if self.latched or ticket.stops != self._stops:
            raise LegStopped(f"the leg is stopped, because {self.reason}; it takes no current until resume()")

    def latch(self, reason: str) -> None:
        """Refuse any further current. This takes no lock, so a signal handler may call it."""
        if not self.latched:
            self.reason = reason
        self._stops += 1

    def resume(self) -> None:
        """Finish the stops so far, and lift them. One that comes meanwhile holds."""
        stops = self._stops
        if self.latched:
            self.ramp_down()
        self._stops_resumed = stops

    def send(self, current: float, ticket: Ticket) -> None:
        """Write a current, A; or zero, if a ramp has come between the ticket and now."""
        with self._turn() as alone:
            self.require_running(ticket)
            if ticket.ramps != self._ramps or not alone:
                current = 0.0
            if current:
                self.live = True
            self._put(current)
        self.require_running(ticket)

    def ramp_down(self, duration: float = _STOP_TIME) -> None:
        """Ramp to zero in `duration` s, and wait for the drive to confirm it. Raises if it does not."""
        if threading.get_ident() in self._writers:
            return  # a signal handler has interrupted this thread's write, which must land before the ramp
        with self._turn():
            if self.live:
                try:
                    self._ramp(duration)
                finally:
                    self._ramps += 1
                    self.written_at = self.clock()

    def _ramp(self, duration: float) -> None:
        start = self.current
        self._held = self.current or self._held
        started = self.clock()
        elapsed = 0.0
        confirmations = 0
        failure: Exception | None = None
        interruption: BaseException | None = None
        while confirmations < _CONFIRMATIONS and elapsed < _GIVE_UP_TIME:
            # The clock sets the pace, so a thread that is kept waiting takes fewer steps and still ends on time.
            elapsed = max(elapsed, self.clock() - started) + _STOP_STEP
            self._progress_at = time.monotonic()
            try:
                try:
                    self._put(min(ramped(start, elapsed, duration), self.current, key=abs))
                    if not self.current:
                        confirmations = self._confirm(confirmations)
                except Exception as error:  # keep trying: the next write may get through
                    failure = error
                if confirmations < _CONFIRMATIONS:
                    self._sleep(_STOP_STEP)
            except BaseException as error:  # from a signal handler of the user's; it is raised after the ramp
                interruption = error
        if confirmations < _CONFIRMATIONS:
            held = self.current or self._held
            raise StopFailed(f"the drive does not answer, and may still hold {held:.1f} A: cut its power") from failure
        self.live = False
        if interruption is not None:
            raise interruption

    def _confirm(self, confirmations: int) -> int:
        """Ask the drive, and return how many reports running have shown no current."""
        report = self._poll()
        if report is None:
            return _CONFIRMATIONS
        if not report.fresh:
            return confirmations
        if report.current is None or abs(report.current) <= self._noise:
            return confirmations + 1
        self._held = report.current
        return 0

    def _put(self, current: float) -> None:
        ramps = self._ramps
        self._write(current)
        if current and ramps != self._ramps:  # this write hung, and landed after a ramp that went round it
            self.live = True
            current = 0.0
            self._write(current)
        self.current = current
        self.written_at = self.clock()

    @contextmanager
    def _turn(self) -> Iterator[bool]:
        """Wait for other threads' writes. Yields False if one of them hangs, and is still under way."""
        thread = threading.get_ident()
        alone = False
        with signals_deferred():
            try:
                self._writers.add(thread)
                while not (alone := self._lock.acquire(timeout=_LOCK_STEP)):
                    if time.monotonic() - self._progress_at > _HUNG_WRITE:
                        break
                if alone:
                    self._progress_at = time.monotonic()
                yield alone
            finally:
                if alone:
                    self._lock.release()
                self._writers.discard(thread)
