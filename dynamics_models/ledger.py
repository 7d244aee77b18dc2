"""Keeping a command's results off the files that it reads.

Every reader passes through `existing_file` and every writer through `writable_file`, which report here. So no
command lists its inputs: it reserves its results first, and the first read of one of them is refused.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from dynamics_models.errors import InputError

_Identity = tuple[int, int] | str  # device and inode; or the real path, of a file that is not there yet


@dataclass
class _Ledger:
    inputs: dict[_Identity, Path] = field(default_factory=dict)
    results: dict[_Identity, Path] = field(default_factory=dict)


_LEDGER: ContextVar[_Ledger | None] = ContextVar("ledger", default=None)


@contextmanager
def inputs_protected() -> Iterator[None]:
    """Within the block no file may be both read and written, under any name or link. Elsewhere nothing is noted."""
    token = _LEDGER.set(_Ledger())
    try:
        yield
    finally:
        _LEDGER.reset(token)


def note_input(path: Path) -> None:
    """Record that a file is about to be read. Raises if a result is to go there."""
    if (ledger := _LEDGER.get()) is not None:
        identity = _identity(path)
        ledger.inputs[identity] = path
        _require_apart(ledger, identity)


def note_result(path: Path, *, new: bool) -> None:
    """Record that a file is to be written. Raises if it was read, or if it is `new` and yet was noted before."""
    if (ledger := _LEDGER.get()) is not None:
        identity = _identity(path)
        if new and identity in ledger.results:
            raise InputError(f"{path} and {ledger.results[identity]} are one file; give each result its own name")
        ledger.results[identity] = path
        _require_apart(ledger, identity)


def _require_apart(ledger: _Ledger, identity: _Identity) -> None:
    if identity in ledger.inputs and identity in ledger.results:
        source = ledger.inputs[identity]
        result = ledger.results[identity]
        alias = "" if source == result else f", as {source}"
        raise InputError(f"{result} is also an input{alias}; choose another name for the result")


def _identity(path: Path) -> _Identity:
    if path.exists() and (status := path.stat()).st_ino:  # some network drives number every file 0
        return status.st_dev, status.st_ino
    return os.path.realpath(path)
