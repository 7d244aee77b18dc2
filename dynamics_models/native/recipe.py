"""How to make a CasADi function, with a key under which its listing is found again without making it."""

import json
import sys
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from types import FunctionType, MethodType

import casadi as ca

from dynamics_models.native.cache import digest, kept
from dynamics_models.native.listing import Lanes, Listing, listed
from dynamics_models.native.toolchain import Unit

_OURS = "dynamics_models", "mpc", "simulation"  # packages whose source is all that their functions depend on
_IMPORTED = time.time() - 1.0  # s; a little early, for the modules that came before this one


@dataclass(frozen=True)
class Recipe:
    """Equal keys must make equal functions.

    Attributes:
        make: Gives an SX function with one output column.
    """

    key: tuple[Hashable, ...]
    make: Callable[[], ca.Function] = field(compare=False)


@lru_cache(maxsize=128)
def function_of(recipe: Recipe) -> ca.Function:
    """Made once."""
    return recipe.make()


@lru_cache(maxsize=128)
def listing_of(recipe: Recipe, lanes: Lanes) -> tuple[Listing, list[Unit]]:
    """Its C. A recipe that names a user's code is made anew in each process, as that code may have changed."""
    try:
        key = digest(_described((recipe.key, lanes)), ca.__version__)
    except _Foreign:
        listing = _listed(recipe, lanes)[0]
    else:
        path = kept(key, ".json", lambda path: path.write_text(json.dumps(vars(_listed(recipe, lanes)[0]))))
        listing = Listing(**json.loads(path.read_text()))

    def source(name: str) -> str:
        return _listed(recipe, lanes)[1][name]

    return listing, [Unit(name, partial(source, name), lanes.count > 1) for name in listing.names]


@lru_cache(maxsize=16)
def _listed(recipe: Recipe, lanes: Lanes) -> tuple[Listing, dict[str, str]]:
    return listed(function_of(recipe), lanes)


class _Foreign(Exception):
    pass


def _described(value: object) -> str:
    if value is None or isinstance(value, str | int | float):
        return repr(value)
    if isinstance(value, tuple):
        return f"({','.join(map(_described, value))})"
    if isinstance(value, MethodType):
        return _described((value.__self__, value.__func__))
    if isinstance(value, type | FunctionType):
        package = value.__module__.partition(".")[0]
        if package not in _OURS or "<" in value.__qualname__ or not _release(package):
            raise _Foreign
        return f"{value.__module__}.{value.__qualname__}@{_release(package)}"
    if is_dataclass(value):
        return _described((type(value), *(getattr(value, each.name) for each in fields(value))))
    raise _Foreign


@cache
def _release(package: str) -> str:
    """The digest of a package's source; empty if it has changed since it may have been imported."""
    files = sorted(Path(sys.modules[package].__path__[0]).rglob("*.py"))
    if max((path.stat().st_mtime for path in files), default=_IMPORTED) >= _IMPORTED:
        return ""
    return digest(*(path.read_bytes() for path in files))
