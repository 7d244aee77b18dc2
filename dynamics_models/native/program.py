"""A routine on a state: compiled where there is a compiler, and otherwise called as it is."""

import ctypes
from collections.abc import Callable

import numpy as np

from dynamics_models.native.source import Routine, Source
from dynamics_models.native.toolchain import compiler
from dynamics_models.native.trace import DOUBLE, SINGLE
from dynamics_models.signals import Array

_LINE = 64  # bytes; vectors that straddle two lines of the processor's cache are slow


class Program:
    """It is built when it is made, never when it runs.

    Args:
        state: Contiguous doubles, which `run` updates.
        routine: Given that array or a traced one, it returns the function that updates it.

    Attributes:
        compiled: Whether `run` is native code, apart from what the routine leaves `outside`.
    """

    def __init__(self, state: Array, routine: Routine) -> None:
        self.state = state
        self._routine = routine
        native = self._native()
        self.compiled = native is not None
        self.run = native or routine(state)

    def _native(self) -> Callable[[], None] | None:
        if not (builder := compiler()):
            return None
        source = Source.of(self.state.size, {"routine": self._routine})
        if not (library := builder.library(source.units)):
            return None
        scratch = [_aligned(np.zeros(source.scratch[dtype], dtype)) for dtype in (DOUBLE, SINGLE)]
        arrays = self.state, *scratch, *(_aligned(source.trace.table(dtype)) for dtype in (DOUBLE, SINGLE))
        frame = (ctypes.c_void_p * len(arrays))(*(each.ctypes.data for each in arrays))
        entry, outside = library["routine"], source.trace.outside

        def run() -> None:
            pause = entry(frame, 0, 0)
            while pause:
                pause = entry(frame, pause, 1 if outside[pause - 1]() else 0)

        run.alive = arrays  # type: ignore[attr-defined]  # the frame holds only bare pointers to these
        return run


def _aligned(values: np.ndarray) -> np.ndarray:
    spare = np.empty(values.size + _LINE, values.dtype)
    first = -spare.ctypes.data % _LINE // values.itemsize
    spare[first : first + values.size] = values
    return spare[first : first + values.size]
