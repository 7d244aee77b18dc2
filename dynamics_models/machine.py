"""Stages, which are functions from a record to the next, at work on the record's flat array."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any

import casadi as ca

from dynamics_models.native.kernel import Kernel
from dynamics_models.native.recipe import Recipe, function_of
from dynamics_models.records import array_of, flattened, leaves, mapped, symbols, unflattened, view


def staged[R](state: R, first: R, stage: Callable[..., R], *constants: Hashable) -> Callable[[], None]:
    """The call that applies `stage(*constants, record)` to `state`, a view of a record shaped like `first`.

    The stage and its constants must fix that shape.
    """
    kernel = Kernel(Recipe((stage, *constants), partial(_changes, partial(stage, *constants), first)))
    array = state.flat  # type: ignore[attr-defined]
    places, evaluate = kernel.places, kernel.bind(array)

    def run() -> None:
        array[places] = evaluate()

    return run


def _changes[R](stage: Callable[[R], R], template: R) -> ca.Function:
    """From the flat array to a sparse column with the fields that the stage changes."""
    before = symbols(template)
    after = mapped(lambda _, new: new, before, stage(before))  # by name, in case a stage reorders a dictionary
    parts = [
        ca.SX(old.shape[0], old.shape[1]) if new is old else ca.densify(ca.reshape(ca.SX(new), old.shape))
        for old, new in zip(leaves(before), leaves(after))
    ]
    return ca.Function("stage", [flattened(before)], [flattened(dict(enumerate(parts)))], {"cse": True})


def shared[R](stage: Callable[..., R], constants: tuple[Hashable, ...], state: R, *inputs: Any) -> R:
    """`stage(*constants, state, *inputs)` as a function of its own, for records of numbers and vectors.

    It is then written and compiled once, however many larger stages contain it.
    """
    given = mapped(ca.SX, dict(enumerate([state, *inputs])))

    def make() -> ca.Function:
        before = symbols(given)
        after = flattened(mapped(lambda _, new: new, before[0], stage(*constants, *before.values())))
        return ca.Function("shared", [flattened(before)], [ca.densify(after)], {"cse": True, "never_inline": True})

    function = function_of(Recipe((stage, *constants, *(leaf.shape for leaf in leaves(given))), make))
    return unflattened(state, function(flattened(given)))


class Machine[R]:
    """A record with stages of its own. It can be copied and pickled.

    Args:
        first: The record to start from.
        stages: By name, as `staged` takes them.

    Attributes:
        state: A live view of the record.
        run: By name, the call that applies each stage to the state.
    """

    def __init__(self, first: R, stages: Mapping[str, Callable[..., R]], *constants: Hashable) -> None:
        self.__setstate__((first, stages, constants, array_of(first)))

    def __getstate__(self) -> tuple[object, ...]:
        return self._saved

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        self._saved = first, stages, constants, array = saved
        self.state: R = view(first, array)
        self.run = {name: staged(self.state, first, stage, *constants) for name, stage in stages.items()}
