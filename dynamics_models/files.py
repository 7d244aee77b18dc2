"""Writing files whole or not at all, and turning stored settings into frozen dataclasses."""

import os
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from dynamics_models.errors import InputError

T = TypeVar("T")
PathLike = str | os.PathLike[str]


class Strict:
    """Base of dataclasses that are read from files, where a misspelt key must be an error."""

    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}  # noqa: RUF012


def existing_file(path: PathLike) -> Path:
    """Return `path`, or raise if no file is there."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    return Path(path)


def writable_file(path: PathLike, *inputs: PathLike | None) -> Path:
    """Return `path` if a result can go there without replacing one of `inputs`. Call it before long work."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    if any(source is not None and Path(source).resolve() == path.resolve() for source in inputs):
        raise InputError(f"{path} is also an input; choose another name for the result")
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


def parse(kind: type[T], data: Any, source: PathLike) -> T:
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
    """Read a TOML file."""
    try:
        return tomllib.loads(existing_file(path).read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{path} is not UTF-8 TOML: {error}") from None


def figure_file(path: PathLike) -> Path:
    """Like `writable_file`, for a picture."""
    if Path(path).suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{path}: a figure's name must end in .png, .pdf or .svg")
    return writable_file(path)
