"""ONNX operators in NumPy's terms, as opset 17 defines them. Each takes its inputs, then its attributes by name."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from dynamics_models.native.trace import Untraceable

Tensor = Any  # a NumPy array, or a traced one


def _sigmoid(x: Tensor) -> Tensor:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def _softmax(x: Tensor, *, axis: int = -1) -> Tensor:
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def _gemm(
    a: Tensor, b: Tensor, c: Tensor = 0.0, *, alpha: float = 1.0, beta: float = 1.0, transA: int = 0, transB: int = 0
) -> Tensor:
    product = (a.T if transA else a) @ (b.T if transB else b)
    return (product if alpha == 1 else alpha * product) + (c if beta == 1 else beta * c)


def _slice(x: Tensor, starts: Tensor, ends: Tensor, axes: Tensor = None, steps: Tensor = None) -> Tensor:
    key = [slice(None)] * x.ndim
    for n, axis in enumerate(range(len(starts)) if axes is None else axes):
        key[axis] = slice(int(starts[n]), int(ends[n]), 1 if steps is None else int(steps[n]))
    return x[tuple(key)]


def _split(x: Tensor, sizes: Tensor, *, axis: int = 0) -> tuple[Tensor, ...]:
    return tuple(_slice(x, [end - size], [end], [axis]) for size, end in zip(sizes, np.cumsum(sizes)))


def _reshape(x: Tensor, shape: Tensor, *, allowzero: int = 0) -> Tensor:
    return x.reshape([size or (0 if allowzero else x.shape[axis]) for axis, size in enumerate(shape)])


def _gru(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor,
    lengths: None,
    state: Tensor,
    *,
    hidden_size: int,
    linear_before_reset: int,
) -> tuple[Tensor, Tensor]:
    """One direction, as torch exports it."""
    if lengths is not None or not linear_before_reset:
        raise Untraceable("only torch's form of the GRU is translated")
    size, state, states = hidden_size, state[0], []
    for fed in x @ w[0].T + b[0, : 3 * size]:
        kept = state @ r[0].T + b[0, 3 * size :]
        gates = _sigmoid(fed[:, : 2 * size] + kept[:, : 2 * size])
        update, reset = gates[:, :size], gates[:, size:]
        state = (1 - update) * np.tanh(fed[:, 2 * size :] + reset * kept[:, 2 * size :]) + update * state
        states.append(state[None, None])
    return np.concatenate(states), state[None]


OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "MatMul": operator.matmul,
    "Gemm": _gemm,
    "GRU": _gru,
    "Relu": lambda x: np.maximum(x, 0),
    "Tanh": np.tanh,
    "Sigmoid": _sigmoid,
    "Softmax": _softmax,
    "ReduceSum": lambda x, axes, *, keepdims=1: x.sum(tuple(axes), keepdims=bool(keepdims)),
    "Identity": lambda x: x,
    "Constant": lambda *, value: value,
    "ConstantOfShape": lambda shape, *, value: np.full(shape, value.item(), value.dtype),
    "Shape": lambda x: np.array(x.shape),
    "Gather": lambda x, indices, *, axis=0: np.take(x, indices, axis),
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Slice": _slice,
    "Split": _split,
    "Reshape": _reshape,
    "Transpose": lambda x, *, perm: x.transpose(perm),
    "Squeeze": lambda x, axes: np.squeeze(x, tuple(axes)),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
}
