"""An array that records what NumPy is asked to do with it."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from dynamics_models.native import loops
from dynamics_models.native.trace import DOUBLE, SINGLE, Buffer, Call, Formula, Loop, Place, Untraceable, recorder

# `#` becomes "f" for floats. A truth is the number 0 or 1.
_UFUNCS = {
    np.add: "{} + {}",
    np.subtract: "{} - {}",
    np.multiply: "{} * {}",
    np.divide: "{} / {}",
    np.negative: "-{}",
    np.absolute: "fabs#({})",
    np.sign: "signum#({})",
    np.square: "square#({})",
    np.sqrt: "sqrt#({})",
    np.exp: "exp#({})",
    np.floor: "floor#({})",
    np.tanh: "hyperbolic#({})",
    np.maximum: "maximum#({}, {})",
    np.minimum: "minimum#({}, {})",
    np.less: "{} < {} ? 1.0# : 0.0#",
    np.less_equal: "{} <= {} ? 1.0# : 0.0#",
    np.greater: "{} > {} ? 1.0# : 0.0#",
    np.greater_equal: "{} >= {} ? 1.0# : 0.0#",
    np.equal: "{} == {} ? 1.0# : 0.0#",
    np.not_equal: "{} != {} ? 1.0# : 0.0#",
    np.logical_not: "{} == 0 ? 1.0# : 0.0#",
    np.bitwise_and: "{} * {}",
    np.bitwise_or: "maximum#({}, {})",
}
_SPARSE = 0.75  # share of a constant's columns that are not zero, below which a product skips the rest
_REARRANGING = np.reshape, np.transpose, np.squeeze, np.expand_dims, np.broadcast_to, np.take, np.diagonal, np.moveaxis


class Traced(NDArrayOperatorsMixin):
    """It has a fixed shape, holds doubles or floats, and makes views and copies where NumPy would."""

    def __init__(self, buffer: Buffer, index: Any) -> None:
        self.place = Place(buffer, np.asarray(index))
        self.dtype = buffer.dtype
        self.shape: tuple[int, ...] = self.place.index.shape
        self.ndim = len(self.shape)
        self.size = self.place.index.size

    @classmethod
    def whole(cls, buffer: Buffer, shape: Sequence[int]) -> Traced:
        """A buffer, row by row."""
        return cls(buffer, np.arange(buffer.size).reshape(shape))

    @classmethod
    def empty(cls, shape: Sequence[int], dtype: DTypeLike = float, like: Traced | None = None) -> Traced:
        """New scratch memory, with its axes in the same order in memory as `like`'s."""
        order = loops.memory_order(like.place) if like is not None else range(len(shape))
        buffer = Buffer("scratch", np.dtype(dtype), math.prod(shape))
        return cls.whole(buffer, [shape[axis] for axis in order]).transpose(np.argsort(order))

    def _viewed(self, index: Any) -> Traced:
        viewed = Traced(self.place.buffer, index)
        return viewed if np.may_share_memory(index, self.place.index) or not viewed.size else viewed.copy()

    def __getitem__(self, key: Any) -> Traced:
        return self._viewed(self.place.index[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        target = Traced(self.place.buffer, self.place.index[key])
        source = lifted(value, self.dtype).spread(target.shape)
        if target.size and not source.place.same(target.place):
            source = source.copy() if source.place.overlaps(target.place) else source
            recorder().add(Loop(target.place, Formula("{}", (source.place,))))

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Traced]:
        return (self[row] for row in range(len(self)))

    def __bool__(self) -> NoReturn:
        raise Untraceable("a traced value is not known yet; branch with `when` or `np.where`")

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise Untraceable("a traced array has no values yet")

    @property
    def data(self) -> Traced:
        """What a record's view reads and writes single numbers through."""
        return self

    @property
    def T(self) -> Traced:
        return self.transpose()

    def transpose(self, *axes: Any) -> Traced:
        return self._viewed(self.place.index.transpose(*axes))

    def reshape(self, *shape: Any) -> Traced:
        return self._viewed(self.place.index.reshape(*shape))

    def spread(self, shape: Sequence[int]) -> Traced:
        """Broadcast."""
        return Traced(self.place.buffer, np.broadcast_to(self.place.index, shape))

    def astype(self, dtype: DTypeLike) -> Traced:
        return _each("{}", [self], np.dtype(dtype))

    def copy(self) -> Traced:
        return self.astype(self.dtype)

    def packed(self, dtype: DTypeLike) -> Traced:
        """Itself if it is of this type and lies row by row without gaps; or else such a copy."""
        if self.dtype == dtype and (np.diff(self.place.index.ravel()) == 1).all():
            return self
        result = Traced.empty(self.shape, dtype)
        result[...] = self
        return result

    def sum(self, axis: Any = None, keepdims: bool = False) -> Traced:
        return self._reduced(np.add, 0.0, axis, keepdims)

    def max(self, axis: Any = None, keepdims: bool = False, initial: float = -math.inf) -> Traced:
        return self._reduced(np.maximum, initial, axis, keepdims)

    def min(self, axis: Any = None, keepdims: bool = False) -> Traced:
        return self._reduced(np.minimum, math.inf, axis, keepdims)

    def argmin(self) -> Traced:
        return called(loops.least(self.size), (), DOUBLE, self.packed(DOUBLE))

    def argmax(self) -> Traced:
        return (-self).argmin()

    def _reduced(self, ufunc: np.ufunc, initial: float, axis: Any, keepdims: bool) -> Traced:
        axes = range(self.ndim) if axis is None else np.atleast_1d(axis) % self.ndim
        result = Traced.empty([1 if each in axes else size for each, size in enumerate(self.shape)], self.dtype)
        result[...] = initial
        if self.size:
            total = result.spread(self.shape).place
            recorder().add(Loop(total, Formula(_typed(_UFUNCS[ufunc], self.dtype), (total, self.place))))
        return result if keepdims else result._viewed(result.place.index.squeeze(tuple(axes)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
        if method != "__call__" or options or (ufunc not in _UFUNCS and ufunc is not np.matmul):
            raise Untraceable(f"numpy.{ufunc.__name__} cannot be traced")
        dtype = _common(inputs)
        result = _product(inputs[0], inputs[1], dtype) if ufunc is np.matmul else _each(_UFUNCS[ufunc], inputs, dtype)
        if out is None:
            return result
        out[0][...] = result
        return out[0]

    def __array_function__(self, function: Callable[..., Any], _: object, arguments: Any, options: Any) -> Any:
        if function in _REARRANGING and arguments[0] is self:
            return self._viewed(function(self.place.index, *arguments[1:], **options))
        if function is np.where:
            return _each("{} != 0 ? {} : {}", arguments, _common(arguments[1:]))
        if function is np.concatenate:
            return _joined(*arguments, **options)
        raise Untraceable(f"numpy.{function.__name__} cannot be traced")


def lifted(value: Any, dtype: DTypeLike = float) -> Traced:
    """A traced array as it is, and anything else as a constant of this type."""
    if isinstance(value, Traced):
        return value
    values = np.asarray(value, dtype)
    return Traced.whole(recorder().constant(values), values.shape)


def called(body: str, shape: Sequence[int], dtype: np.dtype, *inputs: Traced) -> Traced:
    """The new array that one of `loops`' functions makes of these."""
    result = Traced.empty(shape, dtype)
    recorder().add(Call(body, [each.place for each in (result, *inputs)]))
    return result


def _common(values: Sequence[Any]) -> np.dtype:
    kinds = {each.dtype for each in values if isinstance(each, Traced | np.ndarray)}
    return SINGLE if SINGLE in kinds and DOUBLE not in kinds else DOUBLE


def _typed(text: str, dtype: np.dtype) -> str:
    return text.replace("#", "f" * (dtype == SINGLE))


def _each(text: str, values: Sequence[Any], dtype: np.dtype) -> Traced:
    operands = [lifted(value, dtype) for value in values]
    shape = np.broadcast_shapes(*(each.shape for each in operands))
    if not math.prod(shape):
        return Traced.empty(shape, dtype)
    like = next((each for each in operands if each.shape == shape and each.place.buffer.area != "constants"), None)
    result = Traced.empty(shape, dtype, like)
    recorder().add(Loop(result.place, Formula(_typed(text, dtype), tuple(e.spread(shape).place for e in operands))))
    return result


def _joined(parts: Sequence[Any], axis: int = 0) -> Traced:
    dtype = _common(parts)
    result = Traced.empty(np.concatenate([np.empty(part.shape, bool) for part in parts], axis).shape, dtype)
    ends = np.cumsum([part.shape[axis] for part in parts])
    for part, index in zip(parts, np.split(result.place.index, ends[:-1], axis)):
        Traced(result.place.buffer, index)[...] = part
    return result


def _product(left: Any, right: Any, dtype: np.dtype) -> Traced:
    if right.ndim > 2:
        raise Untraceable("a stack of matrix products cannot be traced")
    shape = *left.shape[:-1], *right.shape[1:]
    inner = right.shape[0]
    left = left.reshape(math.prod(left.shape[:-1]), inner)
    right = right.reshape(inner, math.prod(right.shape[1:]))
    if not math.prod(shape):
        return Traced.empty(shape, dtype)
    if isinstance(right, np.ndarray) and (used := right.any(0)).mean() < _SPARSE:  # as under a causal mask
        result = Traced.empty((len(left), len(used)), dtype)
        result[...] = 0.0
        result[:, used] = _product(left, right[:, used], dtype)
        return result.reshape(shape)
    if len(left) > 2 * right.shape[1]:  # the long side makes the better vectors
        return _product(right.T, left.T, dtype).T.reshape(shape)
    left, right = lifted(left, dtype), lifted(right, dtype)
    if left.dtype != dtype or left.place.strides() is None:
        left = left.packed(dtype)
    strides = right.place.strides()
    if right.dtype != dtype or strides is None or (len(left) > 1 and strides[1] > 1):
        right = right.packed(dtype)
    return called(loops.product(left.place, right.place), (len(left), right.shape[1]), dtype, left, right).reshape(
        shape
    )
