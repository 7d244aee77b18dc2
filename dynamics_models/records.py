"""Records: nested dataclasses whose fields are numbers or arrays, and which live in one flat array.

The same record holds initial values, or CasADi expressions while a stage is being written, or is a live view of the
flat array that the compiled stages work on. So values are always reached by name, and a copy of that array is a copy
of the whole state.
"""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from itertools import count
from numbers import Real
from typing import Any

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression
from dynamics_models.signals import Array

_SERIALS = count()


def _parts(record: Any) -> dict[str, Any] | None:
    if is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in fields(record)}
    return record if isinstance(record, dict) else None


def leaves(record: Any) -> Iterator[Any]:
    """Every number, array or expression in a record, in the flat array's order."""
    if (parts := _parts(record)) is None:
        yield record
    else:
        for part in parts.values():
            yield from leaves(part)


def mapped[R](change: Callable[..., Any], record: R, *others: R) -> R:
    """A record of the same shape, with `change` applied to each leaf and its counterparts in the others."""
    if (parts := _parts(record)) is None:
        return change(record, *others)
    theirs: list[Any] = [_parts(other) for other in others]
    changed = {name: mapped(change, part, *(other[name] for other in theirs)) for name, part in parts.items()}
    return changed if isinstance(record, dict) else type(record)(**changed)  # type: ignore[return-value]


def select[R](condition: Expression, chosen: R, otherwise: R) -> R:
    """One record or the other. Both are evaluated, but a NaN in the one not chosen goes no further."""
    return mapped(lambda a, b: a if a is b else ca.if_else(condition, ca.SX(a), ca.SX(b)), chosen, otherwise)


def symbols[R](template: R) -> R:
    """A record of new symbols, shaped like `template`.

    Each has a name of its own: in eliminating common subexpressions, CasADi can mistake one symbol for its namesake.
    """
    return mapped(lambda leaf: ca.SX.sym(f"x{next(_SERIALS)}", *getattr(leaf, "shape", ())), template)


def flattened(record: Any) -> Expression:
    """A record of expressions as one column, with matrices row by row."""
    return ca.vertcat(*(ca.vec(ca.SX(leaf).T) for leaf in leaves(record)))


def unflattened[R](template: R, column: Expression) -> R:
    """The inverse of `flattened`, for a record of numbers and vectors."""
    sizes = [ca.SX(leaf).numel() for leaf in leaves(template)]
    pieces = iter(ca.vertsplit(column, np.cumsum([0, *sizes]).tolist()))
    return mapped(lambda leaf: next(pieces), template)


def array_of(record: Any) -> Array:
    """A record of numbers as a new flat array."""
    return np.concatenate([np.ravel(leaf) for leaf in leaves(record)], dtype=float)


def view[R](template: R, array: Array) -> R:
    """An object with the template's field names that reads and writes `array`. Its `flat` is that array."""
    return _viewed(template, array, 0)[0]


def _viewed[R](template: R, array: Array, start: int) -> tuple[R, int]:
    """The view of a record that starts there, and where it ends."""
    members: dict[str, Any] = {"__slots__": ()}  # no slots, so a misspelt field cannot be assigned
    end = start
    for name, part in (_parts(template) or {}).items():
        first = end
        if isinstance(part, Real):
            end += 1
            members[name] = _number(array.data, first)
        elif isinstance(part, np.ndarray):
            end += part.size
            members[name] = _whole(array[first:end].reshape(part.shape), array[first:end])
        else:
            inner, end = _viewed(part, array, first)
            members[name] = _whole(inner, inner.flat)
    members["flat"] = array[start:end]
    members["__getitem__"] = lambda self, name: getattr(self, name)
    members["__setitem__"] = lambda self, name, value: setattr(self, name, value)
    return type(type(template).__name__, (), members)(), end


def _whole(shown: Any, array: Array) -> property:
    def write(self: object, value: Any) -> None:
        array[:] = array_of(value)

    return property(lambda self: shown, write)


def _number(memory: Any, index: int) -> property:
    def write(self: object, value: float) -> None:
        memory[index] = value

    return property(lambda self: memory[index], write)
