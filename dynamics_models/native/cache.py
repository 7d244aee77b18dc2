"""The user's cache of built files. An entry is whole and unchanged, or counts as absent."""

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

LOCATION = "ANKLE_MPC_CACHE"  # the environment variable that moves it


def digest(*parts: str | bytes) -> str:
    """A short name that stands for these contents."""
    total = hashlib.sha256()
    for part in parts:
        total.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return total.hexdigest()[:24]


def found(key: str) -> Path | None:
    """The file kept under `key`, if there is one."""
    return _whole_in(_folder() / key)


def kept(key: str, suffix: str, make: Callable[[Path], object]) -> Path:
    """That file, which `make` writes at the path that it is given if there is none. Other processes wait for it."""
    if path := found(key):
        return path
    try:
        return _made(_folder() / key, suffix, make)
    except OSError, NotImplementedError:  # read-only, full, without locks, or with a file in the way
        return _made(_scratch() / key, suffix, make)


def _made(folder: Path, suffix: str, make: Callable[[Path], object]) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"), tempfile.TemporaryDirectory(dir=folder) as workshop:
        if path := _whole_in(folder):
            return path
        draft = Path(workshop, f"draft{suffix}")
        make(draft)
        return draft.replace(folder / f"entry-{digest(draft.read_bytes())}{suffix}")


def _whole_in(folder: Path) -> Path | None:
    """A file's name holds its digest, since loading a damaged library can crash a process."""
    with suppress(OSError):
        return next((p for p in folder.glob("entry-*") if p.stem == f"entry-{digest(p.read_bytes())}"), None)
    return None


def _folder() -> Path:
    return Path(os.environ.get(LOCATION) or user_cache_path("ankle-mpc"))


@cache
def _scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="ankle-mpc-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
