"""The library's exceptions, and the checks that raise them."""

import importlib.util
import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any


class AnkleMpcError(Exception):
    """Root of every error that this library raises on purpose."""


class InputError(AnkleMpcError, ValueError):
    """A setting, file or recording cannot be used. The message names the cause."""


class AuthorityError(InputError):
    """A model's response to current cannot be trusted for control."""


class MissingExtraError(AnkleMpcError, ImportError):
    """An optional dependency is not installed."""


def choose[T](kind: str, name: str, choices: Mapping[str, T]) -> T:
    """Look up `name`, or raise an error that lists the valid names."""
    if name not in choices:
        raise InputError(f"unknown {kind} {name!r}; choose from {', '.join(choices)}")
    return choices[name]


def require_module(module: str, remedy: str) -> None:
    """Raise, saying what to do, unless `module` can be imported."""
    if importlib.util.find_spec(module) is None:
        raise MissingExtraError(f"this needs {module}: {remedy}")


def require_extra(module: str, extra: str) -> None:
    """The same for a module that one of this package's extras brings."""
    require_module(module, f"install the {extra!r} extra (pip install '.[{extra}]')")


def require_type(kind: Any, /, **values: object) -> None:
    """Raise unless every value is an instance of `kind`."""
    for name, value in values.items():
        if not isinstance(value, kind):
            raise InputError(f"{name} must be a {kind.__name__} object, not {value!r}")


def require_between(low: float, high: float, /, **values: float) -> None:
    """Raise unless every value is a finite number from `low` to `high`."""
    for name, value in values.items():
        if not (isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high):
            span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
            raise InputError(f"{name} must be a finite number {span}, not {value!r}")


def require_non_negative(**values: float) -> None:
    """Raise unless every value is finite and zero or more."""
    require_between(0.0, math.inf, **values)


def require_positive(**values: float) -> None:
    """Raise unless every value is finite and above zero."""
    for name, value in values.items():
        if not (isinstance(value, Real) and 0 < float(value) < math.inf):
            raise InputError(f"{name} must be a finite number above 0, not {value!r}")


def require_count(low: int, high: int, /, **values: int) -> None:
    """Raise unless every value is a whole number from `low` to `high`."""
    for name, value in values.items():
        if not (isinstance(value, Integral) and low <= int(value) <= high):
            raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
