"""Tidying a trace before it is written: fusing loops, and sharing scratch memory."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from dynamics_models.native.loops import real
from dynamics_models.native.trace import DOUBLE, SINGLE, Buffer, Formula, Line, Loop, Operation, Place

_ALIGNMENT = 8  # elements


def fused(operations: Sequence[Operation]) -> list[Operation]:
    """Without the loops whose result only one other loop reads: that one computes it on the way."""
    uses = Counter(place.buffer for operation in operations for place in operation.places)
    kept: dict[int, Operation] = {}
    waiting: dict[Buffer, int] = {}  # results that may still be fused, with the numbers of their loops
    for number, operation in enumerate(operations):
        if isinstance(operation, Line):
            waiting.clear()
            kept[number] = operation
            continue
        if isinstance(operation, Loop):
            for place in operation.formula.places():
                if place.buffer in waiting and (joint := _joint(kept[waiting[place.buffer]], operation, place)):
                    del kept[waiting.pop(place.buffer)]
                    operation = joint
        kept[number] = operation
        written = operation.places[0]
        waiting = {each: n for each, n in waiting.items() if not any(map(written.overlaps, kept[n].places[1:]))}
        buffer = written.buffer
        whole = buffer.area == "scratch" and written.index.size == buffer.size
        if isinstance(operation, Loop) and whole and uses[buffer] == 2:
            waiting[buffer] = number
    return list(kept.values())


def _joint(first: Operation, second: Loop, link: Place) -> Loop | None:
    """One loop for both, unless it would repeat work, skip about in memory, or overwrite what it has yet to read."""
    assert isinstance(first, Loop)
    if link.index.size > link.buffer.size:
        return None
    origin = np.argsort(first.target.index, axis=None)[link.index]
    inner = first.formula.replaced(lambda place: Place(place.buffer, np.asarray(place.index.ravel()[origin])))
    target = second.target
    if any(place.strides() is None or (place.overlaps(target) and not place.same(target)) for place in inner.places()):
        return None
    value = Formula(f"(({real(link.buffer.dtype)})({{}}))", (inner,))
    return Loop(target, second.formula.replaced(lambda place: value if place is link else place))


def allocated(operations: Sequence[Operation]) -> dict[np.dtype, int]:
    """Give each scratch buffer its offset, reusing the memory of those that are done with. Returns the sizes."""
    first: dict[Buffer, int] = {}
    last: dict[Buffer, int] = {}
    openings = []
    for number, operation in enumerate(operations):
        for buffer in (place.buffer for place in operation.places if place.buffer.area == "scratch"):
            first.setdefault(buffer, number)
            last[buffer] = number
        if isinstance(operation, Line) and operation.repeats > 0:
            openings.append(number)
        elif isinstance(operation, Line) and operation.repeats < 0:  # the next pass reads them again
            opening = openings.pop()
            last |= {buffer: number for buffer in first if first[buffer] <= opening <= last[buffer]}

    sizes = {DOUBLE: 1, SINGLE: 1}
    living: dict[np.dtype, list[Buffer]] = defaultdict(list)
    for buffer, born in first.items():
        others = sorted((each for each in living[buffer.dtype] if last[each] >= born), key=lambda each: each.offset)
        buffer.offset = 0
        for other in others:
            if buffer.offset + buffer.size <= other.offset:
                break
            buffer.offset = -(-(other.offset + other.size) // _ALIGNMENT) * _ALIGNMENT
        living[buffer.dtype] = [*others, buffer]
        sizes[buffer.dtype] = max(sizes[buffer.dtype], buffer.offset + buffer.size)
    return sizes
