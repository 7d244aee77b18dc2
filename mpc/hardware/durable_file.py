"""A growing file that notices when it is lost, and keeps what the disk would not take."""

import os
import shutil
import tempfile
from pathlib import Path

_CHUNK = 1 << 20  # bytes a write, so that a long backlog is not copied whole at each failed try


class DurableFile:
    """A new file that grows by whole blocks. A block that the disk refuses is kept, and tried again with the next.

    Raises:
        FileExistsError: If something is at `path` already.
    """

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._file = path.open("xb+", buffering=0)
        self._size = 0
        self._unwritten = bytearray()
        self._unsynced = ""

    def append(self, block: bytes, sync: bool) -> str:
        """Add a block, and wait for the disk if `sync`. Returns why the file is incomplete; empty if it is whole."""
        self._unwritten += block
        try:
            self._flush()
            if sync:
                self._sync()
            if not (self._path.exists() and os.path.samestat(self._path.stat(), os.fstat(self._file.fileno()))):
                return "the file or its folder was removed"
        except OSError as error:
            return f"{type(error).__name__}: {error}"
        return self._unsynced

    def rescue(self) -> Path:
        """Copy everything, written or not, to the system's temporary folder. A removed file can still be read."""
        with tempfile.NamedTemporaryFile(prefix=f"{self._path.stem}-", suffix=self._path.suffix, delete=False) as copy:
            try:
                self._file.seek(0)
                shutil.copyfileobj(self._file, copy)
                copy.write(self._unwritten)
                copy.flush()
            except OSError:
                Path(copy.name).unlink()
                raise
        return Path(copy.name)

    def close(self) -> None:
        """Let go of the file."""
        self._file.close()

    def _sync(self) -> None:
        try:
            os.fsync(self._file.fileno())
        except OSError as error:  # the system reports a lost write only once, so a later success proves nothing
            self._unsynced = f"{type(error).__name__}: {error}"

    def _flush(self) -> None:
        written = 0
        try:
            while written < len(self._unwritten):  # a nearly full disk takes part of a write without complaint
                written += self._file.write(self._unwritten[written : written + _CHUNK])
        except OSError:
            self._file.seek(self._size)
            self._file.truncate()
            raise
        self._size += written
        self._unwritten = bytearray()
