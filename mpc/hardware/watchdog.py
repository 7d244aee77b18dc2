"""A thread that takes the current to zero when the loop that should renew it does not."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from mpc.hardware.errors import HardwareError
from mpc.hardware.exits import log
from mpc.hardware.output import Output

_WAKE = 0.01  # s between looks
_LONGEST_WAKE = 0.025  # s that one look can count for
_LINGER = 1.0  # s that the thread outlives the last step, so that a loop does not start one each tick
_RAMP_TIME = 0.15  # s; shorter than a stop's, since the patience has been spent already


class Watchdog:
    """Ramps to zero when a current has stood for too long, on the wall clock and on the leg's clock alike.

    A simulated clock stands still while the host is busy, so that never sets it off. Nor does a stall of the whole
    process: time counts only as far as this thread was awake to see it, which gives the loop its chance to go on.

    A hang inside a step or a run latches the leg. A pause between them does not, as the next step starts afresh.

    Args:
        patience: s.
    """

    def __init__(self, output: Output, patience: float) -> None:
        self._output = output
        self._patience = patience
        self._callers: list[None] = []  # appending and popping are atomic, where counting is not
        self._thread: threading.Thread | None = None
        self._leaving = False
        self._called_at = 0.0

    @property
    def attended(self) -> bool:
        """Whether a step or a run is under way."""
        return bool(self._callers)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Mark a step or a run. The thread runs from then until the drive is known to be at zero."""
        self._callers.append(None)
        try:
            self._called_at = time.monotonic()
            self._start()
            yield
        finally:
            self._callers.pop()

    def _start(self) -> None:
        while self._leaving and self._thread is not None and self._thread.is_alive():
            self._thread.join(_WAKE)  # it either sees this caller and stays, or ends
        if self._thread is None or not self._thread.is_alive():
            self._leaving = False
            self._thread = threading.Thread(target=self._watch, name="leg watchdog", daemon=True)
            self._thread.start()

    def _needed(self) -> bool:
        if self.attended or self._output.live or time.monotonic() - self._called_at < _LINGER:
            return True
        self._leaving = True  # announced before the last look, so that a new caller cannot be missed
        self._leaving = not (self.attended or self._output.live)
        return not self._leaving

    def _watch(self) -> None:
        output = self._output
        written_at = output.written_at
        looked_at = time.monotonic()
        waited = 0.0
        while self._needed():
            time.sleep(_WAKE)
            now = time.monotonic()
            waited += min(now - looked_at, _LONGEST_WAKE)
            looked_at = now
            if output.written_at != written_at or not output.live:
                written_at = output.written_at
                waited = 0.0
            if min(waited, output.clock() - written_at) > self._patience:
                self._time_out()
            elif output.latched and output.current and not output.in_use:  # the stop's thread is busy elsewhere
                self._ramp_down()

    def _time_out(self) -> None:
        flowing = bool(self._output.current)
        if flowing and self.attended:
            self._output.latch(f"the controller or a driver hung for over {self._patience:g} s")
        self._ramp_down()
        if flowing:
            log.warning("no new current came for %g s, so the leg was ramped to zero", self._patience)

    def _ramp_down(self) -> None:
        try:
            self._output.ramp_down(_RAMP_TIME)
        except HardwareError as error:  # the output stays live, so this is tried again
            log.critical("%s", error)
            time.sleep(self._patience)
