"""Control flow and indexing that work alike on NumPy's arrays and on traced ones.

A block is written as a loop, `for _ in when(condition):`, so that it can run once, never, or once to be recorded. What
it computes leaves it only through the state or a `variable`.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from dynamics_models.native import loops
from dynamics_models.native.trace import DOUBLE, SINGLE, Line, recorder, tracing
from dynamics_models.native.traced import Traced, called, lifted
from dynamics_models.signals import Array

_BLOCK = 48


def variable(first: Any) -> Array:
    """A new array to assign into, as `array[...] = value`."""
    return lifted(first).copy() if tracing() else np.array(first, float)  # type: ignore[return-value]


def blank(shape: tuple[int, ...]) -> Array:
    """The same, with nothing in it yet."""
    return Traced.empty(shape) if tracing() else np.empty(shape)  # type: ignore[return-value]


def fill(array: Array, values: Array) -> None:
    """`array[:] = values`, for many fixed ones. Generated code keeps no zeros, and no more precision than they have."""
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        if tracing() and np.array_equal(block, block.clip(-1e38, 1e38).astype(SINGLE)):
            block = lifted(block, SINGLE) if block.any() else 0.0  # type: ignore[assignment]
        array[start : start + _BLOCK] = block


def when(condition: Any) -> Iterable[None]:
    """One pass if the condition holds, and otherwise none."""
    if isinstance(condition, Traced):
        return _block(Line("if ({} != 0) {{", [condition.place]), Line("}}"))
    return (None,) if condition else ()


def repeat(most: int, going: Any = 1.0) -> Iterator[Any]:
    """The numbers from 0 to `most` - 1, for as long as the variable `going` is not 0."""
    if not tracing():
        for number in range(most):
            if not going:
                return
            yield number
        return
    counter = Traced.empty(())
    head = f"for ({{0}} = 0; {{0}} < {most} && {{1}} != 0; {{0}}++) {{{{"
    places = [counter.place, lifted(going).place]
    for _ in _block(Line(head, places, repeats=1), Line("}}", places, repeats=-1)):
        yield counter


def _block(opening: Line, closing: Line) -> Iterator[None]:
    recorder().add(opening)
    yield
    recorder().add(closing)


def outside(function: Callable[[], Any]) -> Callable[[], Any]:
    """A function that stays in Python. Generated code returns to have it called, and goes on with its answer."""

    def pause() -> Traced:
        trace, answer = recorder(), Traced.empty(())
        trace.outside.append(function)
        number = len(trace.outside)
        trace.add(Line(f"return {number};\nafter_{number}: {{}} = answer;", [answer.place]))
        return answer

    return pause if tracing() else function


def pick(array: Any, index: Any) -> Any:
    """`array[index]` along the first axis, for numbers that are computed. They are held within the array."""
    if not isinstance(index, Traced):
        return array.take(np.fmin(np.fmax(index, 0), len(array) - 1).astype(int), 0)
    return _picked(array, index, 1).reshape((*index.shape, *array.shape[1:]))


def window(matrix: Array, first: Any, length: int) -> Array:
    """`length` columns of a matrix, from one whose number is computed."""
    if not isinstance(first, Traced):
        return matrix[:, int(first) : int(first) + length]
    return _picked(lifted(matrix).T, first, length).reshape(len(matrix), length)  # type: ignore[return-value]


def _picked(array: Any, index: Traced, length: int) -> Traced:
    rows = lifted(array, array.dtype).reshape(len(array), math.prod(array.shape[1:]))
    rows = rows if rows.place.strides() else rows.packed(rows.dtype)
    body = loops.picked(rows.place, index.size, length)
    return called(body, (index.size, rows.shape[1], length), rows.dtype, rows, index.packed(DOUBLE))


def ranked(values: Any, rank: int) -> Any:
    """The value that has `rank` others below it."""
    if not isinstance(values, Traced):
        return np.partition(values, rank)[rank]
    return called(loops.smallest(values.size, rank + 1), (rank + 1,), DOUBLE, values.packed(DOUBLE))[rank]


def wrapped(value: Any, period: float) -> Any:
    """`value % period`."""
    return value - period * np.floor(value / period)
