"""A small quadratic program by Goldfarb and Idnani's dual active-set method, in a form that can be traced.

It starts from the unconstrained optimum and brings in the most violated constraint, dropping any whose multiplier
would change sign on the way. Each such exchange is one pivot of a dense tableau.
"""

from typing import Any

import numpy as np

from dynamics_models.native.flow import pick, repeat, variable, when
from dynamics_models.signals import Array

_TOLERANCE = 1e-7  # on a constraint, scaled so that its unit costs one
_DEPENDENT = 1e-10  # pivot below which a constraint follows from the active ones
_EXCHANGES = 3  # for each constraint, after which the search gives up


def by_pivoting(gram: Array, rows: Array, low: Array, high: Array, soft: int) -> Array:
    """The u with the least [u, 1] gram [u, 1]' for which low <= [u, 1] @ rows <= high; NaN if none was found.

    Args:
        rows: Its first columns must be u itself.
        soft: How many of the last constraints may be broken, each at the cost of the square of its excess.
    """
    size = len(gram) - 1
    scale = np.concatenate([1 / np.sqrt(np.diagonal(gram)[:-1]), np.ones(1)])
    inverse = variable(gram * scale * scale[:, None])
    for index in repeat(size):
        _exchange(inverse, index)
    inverse = inverse[:-1] * scale * scale[:-1, None]  # the Hessian's inverse, beside the unconstrained optimum
    best = variable(inverse[:, -1])
    values = best @ rows[:-1] + rows[-1]
    for _ in when(((values < low) | (values > high)).sum()):
        coupling = rows[:-1].T @ (inverse[:, :-1] @ rows[:-1])
        yielding = np.arange(len(low) - soft, len(low))
        coupling[yielding, yielding] += 1.0
        unit = 1 / np.sqrt(np.diagonal(coupling))
        best[:] = (_constrained(-coupling * unit * unit[:, None], values * unit, low * unit, high * unit) / unit)[:size]
    return best


def _constrained(tableau: Array, values: Array, low: Array, high: Array) -> Array:
    """The constraints' values at the optimum, from those without multipliers and their change with each."""
    numbers = np.arange(len(values), dtype=float)
    tableau = variable(tableau)
    values = variable(values)  # for an active constraint, its multiplier instead
    side = variable(np.zeros(len(values)))  # 1 if active at its upper bound, and -1 at its lower
    entering, gap, multiplier, going = (variable(0.0) for _ in range(4))

    def choose() -> None:
        excess = np.where(side == 0, values - np.minimum(np.maximum(values, low), high), 0.0)
        entering[...] = np.abs(excess).argmax()
        gap[...] = pick(excess, entering)
        multiplier[...] = 0.0
        going[...] = np.abs(gap) > _TOLERANCE

    choose()
    for _ in repeat(_EXCHANGES * len(values), going):
        sign = np.sign(gap)
        direction = sign * pick(tableau.T, entering)
        closing = -sign * pick(direction, entering)
        room = _length(side * values, -side * direction)
        leaving = room.argmin()
        whole = _length(np.abs(gap), closing)
        part = pick(room, leaving)
        length = np.minimum(whole, part)
        arrives = whole <= part
        multiplier += sign * length
        gap -= sign * length * closing
        pivot = np.where(arrives, entering, leaving)
        exchanged = np.where(arrives, multiplier, np.where(side > 0, high, low))
        values[:] = np.where(numbers == pivot, exchanged, values + length * direction)
        side[:] = np.where(numbers == pivot, arrives * sign, side)
        _exchange(tableau, pivot)
        for _ in when(arrives):
            choose()
    failed = (going != 0) | np.logical_not(np.abs(values).sum() < np.inf)
    return np.where(failed, np.nan, np.where(side == 0, values, np.where(side > 0, high, low)))


def _length(distance: Any, pace: Any) -> Any:
    """Of the step that covers a distance; infinite if it makes no headway."""
    return np.where(pace > _DEPENDENT, distance / np.maximum(pace, _DEPENDENT), np.inf)


def _exchange(tableau: Array, index: Any) -> None:
    """In y = tableau @ x, swap the roles of one y and its x."""
    unit = np.arange(len(tableau), dtype=float) == index
    row = pick(tableau, index)
    column = pick(tableau.T, index)
    tableau -= (column + unit)[:, None] * ((row - unit) / pick(row, index))
