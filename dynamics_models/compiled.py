"""CasADi expressions evaluated in place, which takes about a microsecond where a normal call takes forty."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import casadi as ca
import numpy as np

from dynamics_models.signals import Array

Expression = Any  # a CasADi SX matrix, or a plain number where one is expected


def function(inputs: Sequence[Expression], outputs: Sequence[Expression]) -> ca.Function:
    """Compile expressions, with dense outputs so that they can be written into arrays."""
    return ca.Function("f", list(inputs), [ca.densify(output) for output in outputs], {"cse": True})


def clip(value: Expression, low: Expression, high: Expression) -> Expression:
    """Bound an expression on both sides."""
    return ca.fmin(ca.fmax(value, low), high)


def is_finite(value: Expression) -> Expression:
    """1 for a number, and 0 for NaN or an infinity. `fmin` and `fmax` hide NaN, so ask this first."""
    return ca.fabs(value) < math.inf


def in_place(compiled: ca.Function, inputs: Sequence[Array], outputs: Sequence[Array]) -> Callable[[], None]:
    """Tie a function to fixed arrays: the returned call reads the inputs and overwrites the outputs.

    CasADi stores matrices by column, so a C-ordered array is the transpose of its symbol.
    """
    buffer, run = compiled.buffer()
    for index, array in enumerate(inputs):
        buffer.set_arg(index, _memory(array, compiled.nnz_in(index)))
    for index, array in enumerate(outputs):
        buffer.set_res(index, _memory(array, compiled.nnz_out(index)))
    run.alive = buffer, compiled, inputs, outputs  # the call itself holds only bare pointers to these
    return run


def _memory(array: Array, size: int) -> memoryview:
    if array.size != size or array.dtype != np.float64 or not array.flags.c_contiguous:
        raise ValueError(f"expected {size} contiguous doubles, not {array.dtype} of shape {array.shape}")
    return array.reshape(-1).data
