"""Traced routines as one C file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from textwrap import indent
from typing import Any

import numpy as np

from dynamics_models.native.cache import digest
from dynamics_models.native.loops import looped, real
from dynamics_models.native.passes import allocated, fused
from dynamics_models.native.toolchain import Unit
from dynamics_models.native.trace import DOUBLE, SINGLE, Buffer, Call, Loop, Operation, Place, Trace, recording
from dynamics_models.native.traced import Traced

Routine = Callable[[Any], Callable[[], None]]  # ties a function of no arguments to a state

FRAME = """typedef struct {
  double *state, *scratch;
  float *scratchf;
  const double *constants;
  const float *constantsf;
} Frame;
"""


def declaration(name: str) -> str:
    """Of a routine. It returns 0 when it is done, or the number of a pause, with which it is called to go on."""
    return f"int {name}(const Frame *frame, int pause, int answer)"


@dataclass(frozen=True)
class Source:
    """Routines that share their memory.

    Attributes:
        text: It relies on `FRAME`.
        scratch: By type, how much the routines need.
    """

    names: list[str]
    text: str
    trace: Trace
    scratch: dict[np.dtype, int]

    @classmethod
    def of(cls, size: int, routines: Mapping[str, Routine]) -> Source:
        """Trace routines over a flat state of `size` doubles."""
        trace, functions, entries = Trace(), dict[str, str](), []
        scratch = {DOUBLE: 1, SINGLE: 1}
        for name, routine in routines.items():
            trace.operations, earlier = [], len(trace.outside)
            with recording(trace):
                routine(Traced.whole(Buffer("state", DOUBLE, size), (size,)))()
            operations = fused(trace.operations)
            scratch = {dtype: max(needed, scratch[dtype]) for dtype, needed in allocated(operations).items()}
            lines = [f"if (pause == {n + 1}) goto after_{n + 1};" for n in range(earlier, len(trace.outside))]
            lines += [_statement(operation, functions) for operation in operations]
            entries.append(f"{declaration(name)} {{\n{_OPENING}{indent(chr(10).join(lines), '  ')}\n  return 0;\n}}\n")
        declared = [f"{each};\n" for each in trace.declarations.values()]
        defined = [f"static __attribute__((noinline)) void {name}{text}" for text, name in functions.items()]
        return cls(list(routines), "".join(declared + defined + entries), trace, scratch)

    @property
    def units(self) -> list[Unit]:
        """All that must be linked."""
        return [*self.trace.units, Unit(digest(self.text), lambda: FRAME + self.text, loops=True)]


_OPENING = """  double *const state = frame->state, *const scratch = frame->scratch;
  float *const scratchf = frame->scratchf;
  const double *const constants = frame->constants;
  const float *const constantsf = frame->constantsf;
  (void)state, (void)scratch, (void)scratchf, (void)constants, (void)constantsf, (void)pause, (void)answer;
"""


def _statement(operation: Operation, functions: dict[str, str]) -> str:
    """Operations that differ only in their addresses share one of the `functions`."""
    if isinstance(operation, Loop):
        operation = looped(operation)
    elements = [_element(place) for place in operation.places]
    addresses = [f"&{element}" for element in elements]
    if not isinstance(operation, Call):
        return operation.text.format(*(addresses if operation.by_address else elements))
    pointers = (f"{'const ' * (n > 0)}{real(p.buffer.dtype)} *restrict p{n}" for n, p in enumerate(operation.places))
    text = f"({', '.join(pointers)}) {{\n{indent(operation.body.rstrip(), '  ')}\n}}\n"
    return f"{functions.setdefault(text, f'loop_{len(functions)}')}({', '.join(addresses)});"


def _element(place: Place) -> str:
    buffer = place.buffer
    return f"{buffer.area}{'f' * (buffer.dtype == SINGLE)}[{buffer.offset + place.index.item(0)}]"
