"""The C of array operations. Every size and stride is a constant, so that the compiler can vectorise them."""

import numpy as np

from dynamics_models.native.trace import SINGLE, Call, Formula, Line, Loop, Place

_BLOCK = 320  # bytes of a product's row that are summed at once; they fit in vector registers


def real(dtype: np.dtype) -> str:
    """A type's name."""
    return "float" if dtype == SINGLE else "double"


def memory_order(place: Place) -> list[int]:
    """The axes, from the one with the longest steps to the one with the shortest."""
    strides = place.strides() if place.index.size else None
    axes = range(place.index.ndim)
    return list(axes) if strides is None else sorted(axes, key=lambda axis: -abs(strides[axis] or np.inf))


def looped(loop: Loop) -> Call | Line:
    """Nested loops, or one statement for a single element."""
    places = [loop.target]
    for place in loop.formula.places():
        if not any(map(place.same, places)):
            places.append(place)

    def assignment(elements: list[str]) -> str:
        value = loop.formula.written(lambda place: next(e for e, p in zip(elements, places) if place.same(p)))
        return f"{elements[0]} = ({real(loop.target.buffer.dtype)})({value});"

    shape = loop.target.index.shape
    if loop.target.index.size == 1:
        return Line(assignment([f"{{{number}}}" for number in range(len(places))]), places)
    widest = max(places, key=lambda place: np.count_nonzero(place.strides() or 0))
    axes = [axis for axis in memory_order(widest) if shape[axis] > 1]
    if len(axes) > 1 and all(_flattened(place, axes).strides() for place in places):
        flat = Formula("{}", (loop.formula.replaced(lambda place: _flattened(place, axes)),))
        return looped(Loop(_flattened(loop.target, axes), flat))

    tables, elements = "", []
    for number, place in enumerate(places):
        strides = place.strides()
        if strides is None:
            offsets = ", ".join(map(str, (place.index.ravel() - place.index.item(0)).tolist()))
            kind = "short" if place.buffer.size < 2**15 else "long"
            tables += f"static const {kind} t{number}[] = {{{offsets}}};\n"
            rows = np.arange(place.index.size).reshape(shape)
            elements.append(f"p{number}[t{number}[{_position(Place(place.buffer, rows), axes)}]]")
        else:
            elements.append(f"p{number}[{_position(place, axes)}]")
    nest = "".join(f"for (int i{axis} = 0; i{axis} < {shape[axis]}; i{axis}++)\n  " for axis in axes)
    return Call(tables + nest + assignment(elements), places)


def _flattened(place: Place, axes: list[int]) -> Place:
    return Place(place.buffer, np.moveaxis(place.index, axes, range(len(axes))).ravel())


def _position(place: Place, axes: list[int]) -> str:
    strides = place.strides() or ()
    return " + ".join(f"{strides[axis]} * i{axis}" for axis in axes if strides[axis]) or "0"


def product(left: Place, right: Place) -> str:
    """p0 = p1 @ p2."""
    (rows, inner), columns = left.index.shape, right.index.shape[1]
    (down, along), (deep, across) = left.strides() or (), right.strides() or ()
    dtype = left.buffer.dtype
    most = _BLOCK // dtype.itemsize
    width = columns if columns <= most else most * 4 // 5
    whole = columns // width * width

    def blocks(first: int, last: int, size: int) -> str:
        return f"""for (int block = {first}; block < {last}; block += {size})
  for (int row = 0; row < {rows}; row++) {{
    {real(dtype)} sums[{size}] = {{0}};
    for (int k = 0; k < {inner}; k++)
      for (int j = 0; j < {size}; j++)
        sums[j] += p1[{down} * row + {along} * k] * p2[{deep} * k + {across} * (block + j)];
    for (int j = 0; j < {size}; j++) p0[{columns} * row + block + j] = sums[j];
  }}
"""

    return blocks(0, whole, width) + (blocks(whole, columns, columns - whole) if whole < columns else "")


def least(size: int) -> str:
    """p0 = where p1 is least."""
    return f"""int best = 0;
double lowest = p1[0];
for (int i = 1; i < {size}; i++) {{
  best = p1[i] < lowest ? i : best;
  lowest = p1[i] < lowest ? p1[i] : lowest;
}}
p0[0] = best;"""


def smallest(size: int, count: int) -> str:
    """p0 = the `count` least of p1, in order."""
    return f"""for (int j = 0; j < {count}; j++) p0[j] = HUGE_VAL;
for (int i = 0; i < {size}; i++)
  if (p1[i] < p0[{count - 1}]) {{
    int j = {count - 1};
    for (; j > 0 && p1[i] < p0[j - 1]; j--) p0[j] = p0[j - 1];
    p0[j] = p1[i];
  }}"""


def picked(rows: Place, count: int, length: int) -> str:
    """p0 = `length` rows of the matrix p1 from each of the `count` row numbers in p2, column by column."""
    height, width = rows.index.shape
    down, across = rows.strides() or ()
    return f"""for (int i = 0; i < {count}; i++) {{
  const int first = bounded(p2[i], {height - length});
  for (int j = 0; j < {width}; j++)
    for (int k = 0; k < {length}; k++) p0[{length} * ({width} * i + j) + k] = p1[{down} * (first + k) + {across} * j];
}}"""
