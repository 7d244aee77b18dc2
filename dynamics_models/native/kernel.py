"""A CasADi function on arrays: compiled, interpreted, or called from a traced routine."""

import ctypes
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache, partial

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from dynamics_models.compiled import in_place
from dynamics_models.native.listing import Lanes, Listing
from dynamics_models.native.recipe import Recipe, function_of, listing_of
from dynamics_models.native.toolchain import Unit, compiler
from dynamics_models.native.trace import Line, recorder, tracing
from dynamics_models.native.traced import Traced, lifted
from dynamics_models.signals import Array


class Kernel:
    """Each input is a vector, or has one row for each of many evaluations; then the output has such rows too.

    It is built when it is made, never when it is called. It holds buffers, so each run needs its own.

    Attributes:
        places: Of the output's entries in its column, which may be sparse.
    """

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._entry: Callable[..., None] | None = None
        builder = compiler()
        if builder or tracing():
            self._listing, units = listing_of(recipe, Lanes())
            self._sizes, places = self._listing.inputs, self._listing.places
            if builder and not tracing():
                library = builder.library([*units, _repeater(self._listing)])
                self._entry = library["repeated"] if library else None
        else:
            function = function_of(recipe)
            self._sizes = [function.nnz_in(index) for index in range(function.n_in())]
            places = function.sparsity_out(0).find()
        self.places = np.array(places)
        self._buffers = lru_cache(maxsize=8)(self._new_buffers)

    @classmethod
    def of(cls, make: Callable[..., ca.Function], *constants: Hashable) -> Kernel:
        """Of the function that `make` gives for these constants."""
        return cls(Recipe((make, *constants), partial(make, *constants)))

    def __call__(self, *inputs: ArrayLike) -> Array:
        """The output, as a new array."""
        if tracing():
            return self._traced(inputs)
        buffers, output, run = self._buffers(*[getattr(each, "shape", ())[:-1] for each in inputs])
        for buffer, each in zip(buffers, inputs):
            buffer[:] = each
        run()
        return output.copy()

    def bind(self, *inputs: Array) -> Callable[[], Array]:
        """Tie it to fixed arrays. The returned call gives the output, in an array that the next call overwrites."""
        if tracing():
            return partial(self._traced, inputs)
        output, run = self._tied(inputs)

        def evaluate() -> Array:
            run()
            return output

        return evaluate

    def _new_buffers(self, *rows: tuple[int, ...]) -> tuple[list[Array], Array, Callable[[], None]]:
        buffers = [np.zeros((*each, size)) for each, size in zip(rows, self._sizes, strict=True)]
        return buffers, *self._tied(buffers)

    def _tied(self, inputs: Sequence[Array]) -> tuple[Array, Callable[[], None]]:
        rows = np.broadcast_shapes(*(each.shape[:-1] for each in inputs))
        output = np.zeros((*rows, len(self.places)))
        for each, size in zip(inputs, self._sizes, strict=True):
            if each.shape not in ((size,), (*rows, size)) or each.dtype != float or not each.flags.c_contiguous:
                raise ValueError(f"expected rows of {size} contiguous doubles, not {each.dtype} of shape {each.shape}")
        if self._entry is None:
            function = function_of(self._recipe)
            if rows:
                shared = [index for index, each in enumerate(inputs) if each.ndim == 1]
                function = function.map("rows", "serial", rows[0], shared, [])
            return output, in_place(function, inputs, [output])
        arrays = *inputs, np.array(self._listing.constants), output, np.zeros(self._listing.work)
        steps = (ctypes.c_size_t * len(arrays))(*(each.shape[-1] * (each.ndim > 1) for each in arrays))
        pointers = (ctypes.c_void_p * len(arrays))(*(each.ctypes.data for each in arrays))
        run = partial(self._entry, ctypes.c_size_t(rows[0] if rows else 1), pointers, steps)
        run.alive = arrays  # type: ignore[attr-defined]  # the call itself holds only bare pointers to these
        return output, run

    def _traced(self, inputs: Sequence[ArrayLike]) -> Array:
        values = [lifted(each, float) for each in inputs]
        rows = np.broadcast_shapes(*(each.shape[:-1] for each in values))
        lanes = Lanes(rows[0], tuple(each.ndim > 1 for each in values)) if rows > (1,) else Lanes()
        listing, units = listing_of(self._recipe, lanes)
        values = [each.spread((*each.shape[:-1], size)).T.packed(float) for each, size in zip(values, self._sizes)]
        output, work = Traced.empty((len(self.places), *rows)), Traced.empty((listing.work,))
        read = [*values, lifted(np.array([*listing.constants, 0.0]))]
        text = f"{listing.name}({', '.join(['{}'] * (len(read) + 2))});"
        trace = recorder()
        trace.units |= dict.fromkeys(units)
        trace.declarations[listing.name] = listing.declaration
        trace.add(Line(text, [each.place for each in (*read, output, work)], by_address=True))
        return output.T  # type: ignore[return-value]


def _repeater(listing: Listing) -> Unit:
    arguments = ", ".join(f"arrays[{n}] + row * steps[{n}]" for n in range(len(listing.inputs) + 3))
    source = f"""#include <stddef.h>
{listing.declaration};
void repeated(size_t rows, double *const *arrays, const size_t *steps) {{
  for (size_t row = 0; row < rows; row++) {listing.name}({arguments});
}}
"""
    return Unit(f"{listing.name} repeated", lambda: source)
