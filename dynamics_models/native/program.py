"""A routine on a state: compiled where there is a compiler, and otherwise called as it is."""

import ctypes
from collections.abc import Callable, Hashable

import numpy as np

from dynamics_models.native.source import Routine, Source
from dynamics_models.native.toolchain import compiler
from dynamics_models.native.trace import DOUBLE, SINGLE
from dynamics_models.signals import Array

_LINE = 64  # bytes; vectors that straddle two lines of the processor's cache are slow
_TRACED: dict[Hashable, Source] = {}


class Program:
    """It is built when it is made, never when it runs.

    Args:
        state: Contiguous doubles, which `run` updates.
        routine: Given that array or a traced one, it returns the function that updates it.
        key: Routines with equal keys are traced only once. They must leave nothing `outside`.

    Attributes:
        compiled: Whether `run` is native code, apart from what the routine leaves `outside`.
    """

    def __init__(self, state: Array, routine: Routine, key: Hashable = None) -> None:
        self.state = state
        self._routine = routine
        native = self._native(key)
        self.compiled = native is not None
        self.run = native or routine(state)

    def _native(self, key: Hashable) -> Callable[[], None] | None:
        if not (builder := compiler()):
            return None
        source = _TRACED.get(key) or Source.of(self.state.size, {"routine": self._routine})
        if key is not None:
            _TRACED[key] = source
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
