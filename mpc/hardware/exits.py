"""Stopping every leg before a signal takes effect, and before the interpreter exits."""

import atexit
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import FrameType
from typing import Any, Protocol
from weakref import WeakSet

from mpc.hardware.errors import HardwareError

_LONGEST_DEFERRAL = 2.0  # s; longer than a failing stop takes, so that only a hung driver is interrupted
_REQUESTS_TO_END = "SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGBREAK"
_FATAL_UNLESS_HANDLED = "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGVTALRM", "SIGXCPU", "SIGPIPE", "SIGTTIN", "SIGTTOU"
_SIGNALS = [getattr(signal, name) for name in (*_REQUESTS_TO_END, *_FATAL_UNLESS_HANDLED) if hasattr(signal, name)]

log = logging.getLogger("mpc.hardware")


class Stoppable(Protocol):
    """What has to reach zero on the way out."""

    def latch(self, reason: str) -> None:
        """Refuse any further current."""

    def ramp_down(self) -> None:
        """Return once the current is zero."""


class _Deferral(threading.local):
    """Handlers run in the main thread, so they see only its deferrals."""

    def __init__(self) -> None:
        self.since: float | None = None
        self.pending: dict[int, Callable[[], None]] = {}  # by signal, so that repeats merge as the system merges them


_guarded: WeakSet[Stoppable] = WeakSet()
_deferral = _Deferral()


def guard(output: Stoppable) -> None:
    """Stop this output on every catchable way out, for as long as it exists."""
    _guarded.add(output)
    atexit.unregister(_at_exit)  # the last one registered runs first, ahead of those that close the drivers
    atexit.register(_at_exit)
    catch_signals()


def catch_signals() -> bool:
    """Put the stop in front of each signal's present handler. Only the main thread can.

    Returns:
        Whether the stop is in place.
    """
    if threading.current_thread() is not threading.main_thread():
        return any(isinstance(signal.getsignal(number), _Handler) for number in _SIGNALS)
    for number in _SIGNALS:
        previous = signal.getsignal(number)
        if isinstance(previous, _Handler):
            continue
        if previous == signal.SIG_DFL or (callable(previous) and number.name in _REQUESTS_TO_END):
            signal.signal(number, _Handler(previous))
    return True


@contextmanager
def signals_deferred() -> Iterator[None]:
    """Within this block a signal only latches the legs. The ramp and its usual effect follow the block."""
    if _deferral.since is not None:
        yield
        return
    try:
        _deferral.since = time.monotonic()
        yield
    finally:
        _deferral.since = None
        if _deferral.pending:
            with ExitStack() as handlers:  # each runs even if an earlier one raises
                while _deferral.pending:
                    handlers.callback(_deferral.pending.popitem()[1])


class _Handler:
    """Stops the legs, and then does what the signal would have done."""

    def __init__(self, previous: Any) -> None:
        self._previous = previous

    def __call__(self, number: int, frame: FrameType | None) -> None:
        _latch_all(f"the process got {signal.Signals(number).name}")
        since = _deferral.since
        if since is not None and time.monotonic() - since < _LONGEST_DEFERRAL:
            _deferral.pending[number] = partial(self, number, frame)
            return
        try:
            with signals_deferred():
                _ramp_all()
        finally:
            self._pass_on(number, frame)

    def _pass_on(self, number: int, frame: FrameType | None) -> None:
        if callable(self._previous):
            self._previous(number, frame)
        else:
            installed = signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
            signal.signal(number, installed)  # reached when a suspended process continues


def _latch_all(reason: str) -> None:
    for output in list(_guarded):
        output.latch(reason)


def _ramp_all() -> None:
    for output in list(_guarded):
        try:
            output.ramp_down()
        except HardwareError as error:
            log.critical("%s", error)


def _at_exit() -> None:
    with signals_deferred():
        _latch_all("the interpreter is exiting")
        _ramp_all()


if hasattr(os, "register_at_fork"):  # the end of a worker process says nothing about its parent's leg
    os.register_at_fork(after_in_child=_guarded.clear)
