"""Writing files whole or not at all, and turning stored settings into frozen dataclasses."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dynamics_models.errors import InputError
from dynamics_models.ledger import note_input, note_result
from dynamics_models.plain_data import MAX_TEXT_BYTES, from_json, from_toml

PathLike = str | os.PathLike[str]


class Strict:
    """Base of dataclasses that are read from files, where a misspelt key must be an error."""

    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}  # noqa: RUF012


def existing_file(path: PathLike) -> Path:
    """Return `path`, or raise if no file is there. Everything that reads a file calls it first."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    note_input(Path(path))
    return Path(path)


def read_bytes(path: PathLike, limit: int) -> bytes:
    """A file's content, if it is at most `limit` bytes."""
    path = existing_file(path)
    if path.stat().st_size > limit:
        raise InputError(f"{path} is larger than the limit of {limit // 2**20} MiB")
    return path.read_bytes()


def reserve(*paths: PathLike | None) -> None:
    """Name a command's results before any work, so that a bad name or a clash with an input is refused early."""
    for path in paths:
        if path is not None:
            note_result(Path(path), new=True)
            writable_file(path)


def writable_file(path: PathLike) -> Path:
    """Return `path` if a result can go there. Everything that writes a file calls it first."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    note_result(path, new=False)
    return path


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block finishes."""
    path = writable_file(path)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def parse[T](kind: type[T], data: Any, source: PathLike) -> T:
    """Build the dataclass `kind` from plain data, naming `source` and the key on failure."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(kind).validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        cause = "unknown key" if first["type"] == "unexpected_keyword_argument" else first["msg"]
        where = ".".join(map(str, first["loc"]))
        parts = [str(source), where, cause.removeprefix("Value error, ")]
        raise InputError(": ".join(filter(None, parts))) from None


def read_toml(path: PathLike) -> dict[str, Any]:
    """Read a TOML file. An empty one is what a failed save leaves, so it does not stand for the defaults."""
    if not (content := read_bytes(path, MAX_TEXT_BYTES)).strip():
        raise InputError(f"{path} is empty")
    return from_toml(content, path)


def read_json(path: PathLike) -> dict[str, Any]:
    """Read a JSON file that holds one table."""
    return from_json(read_bytes(path, MAX_TEXT_BYTES), path)


def figure_file(path: PathLike) -> Path:
    """Return `path` if its ending is that of a picture."""
    if Path(path).suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{path}: a figure's name must end in .png, .pdf or .svg")
    return Path(path)
