"""Parsing JSON and TOML from files that may be damaged, or made to exhaust memory."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

from dynamics_models.errors import InputError

MAX_TEXT_BYTES = 2**20
_MAX_DEPTH = 16  # levels of tables and lists; the library's own files have six
_STRINGS_AND_COMMENTS = re.compile(r""""(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|#.*""")


def from_json(content: bytes, source: object) -> dict[str, Any]:
    """The table in a JSON text."""
    return _table(json.loads, "JSON", content, source)


def from_toml(content: bytes, source: object) -> dict[str, Any]:
    """The table in a TOML text."""
    return _table(_parse_toml, "UTF-8 TOML", content, source)


def _parse_toml(content: bytes) -> dict[str, Any]:
    text = content.decode("utf-8-sig")
    # tomllib needs memory in the square of a dotted key's length.
    pieces = re.split(r"[,=\n]", _STRINGS_AND_COMMENTS.sub("", text))
    if any(piece.count(".") > _MAX_DEPTH for piece in pieces):
        raise RecursionError
    return tomllib.loads(text)


def _table(parse: Callable[[bytes], Any], language: str, content: bytes, source: object) -> dict[str, Any]:
    if len(content) > MAX_TEXT_BYTES:
        raise InputError(f"{source} is larger than the limit of {MAX_TEXT_BYTES // 2**20} MiB")
    try:
        data = parse(content)
        _require_shallow(data, _MAX_DEPTH)
    except RecursionError:
        raise InputError(f"{source} is nested more than {_MAX_DEPTH} levels deep") from None
    except ValueError as error:
        raise InputError(f"{source} is not {language}: {error}") from None
    if not isinstance(data, dict):
        raise InputError(f"{source} must hold keys with values, not {json.dumps(data)[:20]}")
    return data


def _require_shallow(data: Any, levels: int) -> None:
    if isinstance(data, dict | list):
        if not levels:
            raise RecursionError
        for item in data.values() if isinstance(data, dict) else data:
            _require_shallow(item, levels - 1)
