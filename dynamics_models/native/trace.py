"""The record of a routine's operations, in the order in which it ran them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dynamics_models.native.toolchain import Unit

DOUBLE: np.dtype = np.dtype(np.float64)
SINGLE: np.dtype = np.dtype(np.float32)


class Untraceable(TypeError):
    """The routine does something that has no counterpart in the generated code."""


@dataclass(eq=False)
class Buffer:
    """Some numbers in the state, the constants or the scratch memory, from `offset` on."""

    area: Literal["state", "constants", "scratch"]
    dtype: np.dtype
    size: int
    offset: int = 0


@dataclass(frozen=True, eq=False)
class Place:
    """An array within a buffer. `index` has the array's shape, and says where each of its elements lies."""

    buffer: Buffer
    index: NDArray[np.intp]

    def same(self, other: Place) -> bool:
        """Whether each element is the other's."""
        return self.buffer is other.buffer and np.array_equal(self.index, other.index)

    def overlaps(self, other: Place) -> bool:
        """Whether they share any element."""
        return self.buffer is other.buffer and bool(np.isin(self.index, other.index).any())

    def strides(self) -> tuple[int, ...] | None:
        """The step along each axis, if the elements are evenly spaced."""
        index = self.index
        first = index.item(0)
        steps = [
            index.item(*(int(axis == each) for each in range(index.ndim))) - first if size > 1 else 0
            for axis, size in enumerate(index.shape)
        ]
        axes: tuple[np.ndarray, ...] = np.indices(index.shape, sparse=True)
        even = first + sum(step * along for step, along in zip(steps, axes))
        return tuple(steps) if (index == even).all() else None


@dataclass(frozen=True)
class Formula:
    """C text, with `{}` for each operand."""

    text: str
    operands: tuple[Formula | Place, ...]

    def places(self) -> list[Place]:
        """All that it reads."""
        return [p for each in self.operands for p in (each.places() if isinstance(each, Formula) else [each])]

    def replaced(self, change: Callable[[Place], Formula | Place]) -> Formula:
        """With each place changed."""
        operands = (each.replaced(change) if isinstance(each, Formula) else change(each) for each in self.operands)
        return Formula(self.text, tuple(operands))

    def written(self, name: Callable[[Place], str]) -> str:
        """As C."""
        return self.text.format(
            *(each.written(name) if isinstance(each, Formula) else name(each) for each in self.operands)
        )


@dataclass
class Loop:
    """Each element of `target` gets the formula's value. A reduction repeats its target's elements, and reads them."""

    target: Place
    formula: Formula

    @property
    def places(self) -> list[Place]:
        """The one that it writes, and those that it reads."""
        return [self.target, *self.formula.places()]


@dataclass
class Call:
    """A C function with this body, whose pointers p0, p1... are to these places. It writes only the first."""

    body: str
    places: list[Place]


@dataclass
class Line:
    """C text, with `{}` for the value or the address of each place. No operation moves past it.

    Attributes:
        repeats: 1 if it opens a loop, and -1 if it closes one.
    """

    text: str
    places: list[Place] = field(default_factory=list)
    by_address: bool = False
    repeats: int = 0


Operation = Loop | Call | Line


@dataclass
class Trace:
    """One or more routines over one state.

    Attributes:
        constants: By type, the arrays that the code reads, end to end. No value is written into the code itself.
        units: Of the kernels that it calls, with `declarations` by name.
        outside: The Python functions for which it pauses.
    """

    operations: list[Operation] = field(default_factory=list)
    constants: dict[np.dtype, list[np.ndarray]] = field(default_factory=lambda: {DOUBLE: [], SINGLE: []})
    units: dict[Unit, None] = field(default_factory=dict)
    declarations: dict[str, str] = field(default_factory=dict)
    outside: list[Callable[[], object]] = field(default_factory=list)
    _known: dict[tuple[np.dtype, bytes], Buffer] = field(default_factory=dict)

    def add(self, operation: Operation) -> None:
        """Append it."""
        self.operations.append(operation)

    def constant(self, values: np.ndarray) -> Buffer:
        """A buffer with these values, row by row. Equal scalars stay apart, so the code does not depend on them."""
        key = values.dtype, values.tobytes()
        if values.size == 1 or key not in self._known:
            earlier = self.constants[values.dtype]
            self._known[key] = Buffer("constants", values.dtype, values.size, sum(map(len, earlier)))
            earlier.append(values.flatten())
        return self._known[key]

    def table(self, dtype: np.dtype) -> np.ndarray:
        """All the constants of one type."""
        return np.concatenate([*self.constants[dtype], np.zeros(1, dtype)])


_TRACE: ContextVar[Trace | None] = ContextVar("trace", default=None)
tracing = _TRACE.get


@contextmanager
def recording(trace: Trace | None) -> Iterator[None]:
    """Record into this trace; or, with None, run code as it is for a while."""
    token = _TRACE.set(trace)
    try:
        yield
    finally:
        _TRACE.reset(token)


def recorder() -> Trace:
    """The trace that is being recorded."""
    if (trace := tracing()) is None:
        raise Untraceable("a traced array was used outside its trace")
    return trace
