"""Writing a run to disk from another thread, so that a slow disk never delays a tick."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Self

from dynamics_models import AnkleMpcError, Device, InputError
from dynamics_models.files import PathLike, writable_file
from dynamics_models.gait.activity import ESTIMATED_GAIT
from dynamics_models.signals import DEFAULT_RATE, require_rate
from mpc.command import STATUS_CODES, Command, Steppable
from mpc.hardware.durable_file import DurableFile
from mpc.hardware.exits import log
from mpc.hardware.notes import Notes, notes_beside
from mpc.hardware.steps import INSIGHTS, Insight, Step
from mpc.limits import Limits
from mpc.observation import Observation, as_number

_WAKE = 0.05  # s between writes: few enough rows that formatting them holds the interpreter only briefly
_HEADER_AFTER = 6  # wakes that slow sensors have to show up before the columns are fixed
_SYNC_EVERY = 8  # writes between waits for the disk
_BACKLOG = 1_000_000  # rows kept while the disk is stalled
_OWN = "motor_current", "target_torque", "target_angle", "status", "step_time", "sync", "faults", *ESTIMATED_GAIT


class Recorder:
    """A CSV trial that grows by whole rows, so it opens even after the process is killed. Use it in a `with` block.

    Its columns are the signals that the first observations have, what was sent and asked for, the status and faults,
    and what the controller estimated; docs/watching.md lists them. A failed reading is a blank cell. Beside `walk.csv`
    goes `walk.notes.jsonl`, with the set-up and the reason for each change of status.

    Trouble with the disk never ends a run. It is logged as it happens, and shows in `error`. The rows are kept, and if
    the file is still incomplete at the end, `close` saves them in the system's temporary folder and raises.

    Args:
        path: It must not exist yet.
        rate: The controller's, Hz. Each target is logged at the moment that it was meant for, one tick on.
        signals: Get a column even if they are missing at first.
        on_error: Called with each new `error`, from the recorder's thread. `leg.stop` would end the run.
    """

    def __init__(
        self,
        path: PathLike,
        rate: float = DEFAULT_RATE,
        signals: Sequence[str] = (),
        *,
        on_error: Callable[[str], object] | None = None,
    ) -> None:
        require_rate(rate)
        self.path = writable_file(path)
        if taken := next((each for each in (self.path, notes_beside(self.path)) if os.path.lexists(each)), None):
            raise InputError(f"{taken} exists, and a recording never replaces a file")
        self._file = DurableFile(self.path)
        self._notes_file = DurableFile(notes_beside(self.path))
        self._notes = Notes()
        self._insight = Insight()
        self._period = 1 / rate
        self._rows: deque[Step] = deque(maxlen=_BACKLOG)
        self._promised = list(signals)
        self._names: list[str] = []
        self._own: tuple[str, ...] = _OWN
        self._ending = ""
        self._targets = deque([(-math.inf, 0.0, 0.0)] * 2, maxlen=2)
        self._closing = threading.Event()
        self._on_error = on_error
        self._loss = ""  # what is gone for good
        self._trouble = ""  # why the file lacks rows that are still held
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, cause: BaseException | None, traceback: object) -> None:
        self._ending = "" if cause is None else f"{type(cause).__name__}: {cause}"
        try:
            self.close()
        except AnkleMpcError as error:
            if kind is None:
                raise
            log.error("%s", error)  # raising would hide what ended the block, such as a stop

    @property
    def error(self) -> str:
        """Why the recording is incomplete; empty while it is whole."""
        return "; ".join(filter(None, (self._trouble, self._loss)))

    def record(
        self,
        observation: Observation,
        command: Command,
        current: float | None = None,
        sync: float = 0.0,
        *,
        controller: Steppable | None = None,
        limits: Limits | None = None,
        device: Device | None = None,
    ) -> None:
        """Queue one row.

        Args:
            current: What was really sent, A, if that differs from the command.
            controller: That gave the command, for its estimates and its set-up.
            limits: Any that applied beside the controller's own.
            device: The leg's description; by default the controller's.
        """
        self._rows.append(self._insight.step(controller, observation, command, current, sync, limits, device))

    def close(self) -> None:
        """Write what is left. Raises if anything was lost along the way."""
        if self._closing.is_set():
            return
        self._closing.set()
        self._thread.join()
        rescue = self._rescue() if self._trouble else ""
        self._file.close()
        self._notes_file.close()
        if self.error:
            raise AnkleMpcError(f"{self.path} is incomplete: {self.error}{rescue}")

    def _rescue(self) -> str:
        try:
            return f". Its rows were saved as {self._file.rescue()}"
        except OSError as error:
            return f". Its rows could not be saved elsewhere: {error}"

    def _work(self) -> None:
        wakes = 0
        last = False
        announced = ""
        while not last:
            last = self._closing.wait(_WAKE)
            wakes += 1
            try:
                self._write(wakes, last)
            except Exception as error:  # a user's controller may put anything in a command
                self._loss = f"{type(error).__name__}: {error}"
            if self.error and self.error != announced:
                self._announce()
            announced = self.error

    def _write(self, wakes: int, last: bool) -> None:
        if len(self._rows) == _BACKLOG:
            self._loss = "the disk stalled, and rows were dropped"
        due = self._rows and (self._names or last or wakes > _HEADER_AFTER)
        block = self._text().encode() if due else b""
        if last:
            self._notes.end(self._ending)
        notes = self._notes.taken().encode()
        trouble = self._file.append(block, sync=last or wakes % _SYNC_EVERY == 0)
        unnoted = self._notes_file.append(notes, sync=last)
        self._trouble = trouble or (unnoted and f"its notes: {unnoted}")

    def _announce(self) -> None:
        message = f"{self.path} is incomplete: {self.error}"
        log.error("%s", message)
        if self._on_error is not None:
            try:
                self._on_error(message)
            except Exception:  # the recording must outlive the user's callback
                log.exception("the recorder's on_error failed")

    def _text(self) -> str:
        steps = [self._rows.popleft() for _ in range(len(self._rows))]
        lines = []
        if not self._names:
            self._own += INSIGHTS * any(step.setup.controller is not None for step in steps)
            heard = [name for step in steps for name, value in vars(step.observation).items() if value is not None]
            self._names = [name for name in dict.fromkeys([*heard, *self._promised]) if name not in self._own]
            lines.append(",".join([*self._names, *self._own]))
        columns = {*self._names, *self._own}
        for step in steps:
            signals = vars(step.observation)
            command = step.command
            if late := [name for name, value in signals.items() if value is not None and name not in columns]:
                self._loss = f"{late[0]} began too late to get a column; name it in `signals`"
            own = (
                step.current,
                *self._target(as_number(signals["time"]), command),
                STATUS_CODES.get(command.status, 1),
                command.solve_time,
                step.sync,
                command.fault_bits,
                *command.gait.numbers,
                *step.insights,
            )
            values = map(as_number, (*map(signals.get, self._names), *own[: len(self._own)]))
            lines.append(",".join(f"{value:.16g}" if math.isfinite(value) else "" for value in values))
            self._notes.take(step)
        return "\n".join(lines) + "\n"

    def _target(self, now: float, command: Command) -> tuple[float, float]:
        """The targets meant for `now`, on the line between the last two that were given."""
        targets = self._targets
        given = (as_number(command.target_torque), as_number(command.target_angle))
        if given != targets[1][1:] or now >= targets[1][0]:
            targets.append((now + self._period, *given))
        (start, *before), (end, *after) = targets
        share = min(max((now - start) / (end - start), 0.0), 1.0) if -math.inf < start < end else 1.0
        return before[0] + share * (after[0] - before[0]), before[1] + share * (after[1] - before[1])
