"""Running a user's ONNX graph on a batch of windows, in whichever order it keeps its axes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import onnxruntime as ort

from dynamics_models.errors import InputError
from dynamics_models.signals import Array

_MOST_LEAK = 0.05  # a quantised graph scales its values by the whole batch's, which leaks a little
_NO_LEAK = 1e-5
_ORDERS = (0, 1, 2), (1, 0, 2), (0, 2, 1)  # of batch, time and signals: batch first, time first, signals before time
_TYPES = {"float16": np.float16, "double": np.float64, "int32": np.int32, "int64": np.int64, "bool": np.bool_}
_LARGEST_BATCH = 1024


@dataclass(frozen=True)
class Axes:
    """How a graph takes windows and returns torques.

    Attributes:
        order: Its input's axes, as places in (batch, time, signals).
        time_first: Whether an output for every row has time before the batch.
    """

    order: tuple[int, int, int]
    time_first: bool

    def run(self, session: ort.InferenceSession, windows: Array) -> Array:
        """The last output for each window of shape (batch, time, signals). Further inputs get zeros."""
        source, *states = session.get_inputs()
        fixed = source.shape[self.order.index(0)] if len(source.shape) > self.order.index(0) else None
        # A graph may have its batch size baked in, and many break at a batch of one.
        size = fixed if isinstance(fixed, int) else min(max(len(windows), 2), _LARGEST_BATCH)
        feed: dict[str, Array] = {
            each.name: np.zeros([n if isinstance(n, int) else size for n in each.shape], _type(each)) for each in states
        }
        outputs = []
        for first in range(0, len(windows), size):
            batch = windows.take(np.arange(first, first + size), axis=0, mode="clip").transpose(self.order)
            batch = np.ascontiguousarray(batch, _type(source))
            feed[source.name] = batch.reshape(size, -1) if len(source.shape) == 2 else batch
            output = session.run(None, feed)[0]
            steps = output.reshape(-1, size).T if self.time_first else output.reshape(size, -1)
            if steps.shape[1] not in (1, windows.shape[1]):
                raise InputError(
                    f"the network returns {steps.shape[1]} values for a window; it must return one, or one a row"
                )
            outputs.append(steps[:, -1])
        return np.concatenate(outputs, dtype=float)[: len(windows)]


def find_axes(session: ort.InferenceSession, window: int, signals: int) -> Axes:
    """The first order in which the graph runs and keeps the windows of a batch apart."""
    flat = len(session.get_inputs()[0].shape) == 2 if session.get_inputs() else False
    leaks: dict[Axes, float] = {}
    errors = []
    for order, time_first in product(_ORDERS[:1] if flat else _ORDERS, (False, True)):
        axes = Axes(order, time_first)
        try:
            leaks[axes] = leak(partial(axes.run, session), window, signals)
        except Exception as error:  # onnxruntime's errors share no narrower base
            errors.append(error)
            continue
        if leaks[axes] < _NO_LEAK:
            return axes
    if not leaks:
        cause = next((error for error in errors if isinstance(error, InputError)), errors[0])
        raise InputError(f"the network does not map windows of shape (batch, {window}, {signals}) to torques: {cause}")
    if min(leaks.values()) > _MOST_LEAK:
        raise InputError(
            "the network's torque for a window changes with the rest of its batch, or at random; export it in "
            "evaluation mode, with the batch first"
        )
    return min(leaks, key=leaks.__getitem__)


def leak(run: Callable[[Array], Array], window: int, signals: int, batch: int = 4) -> float:
    """How much a window's result moves when the others in its batch change, over how much it moves when all do."""
    one, other = np.random.default_rng(0).uniform(-1, 1, (2, batch, window, signals))
    before, after = run(one), run(other)
    kept = np.eye(batch, dtype=bool)[:, :, None, None]
    among_others = np.array([run(np.where(kept[row], one, other))[row] for row in range(batch)])
    moved, leaked = (np.nansum(np.abs(result - before)) for result in (after, among_others))
    return float(leaked / moved) if moved else 0.0


def _type(source: ort.NodeArg) -> type:
    return _TYPES.get(source.type.removeprefix("tensor(").removesuffix(")"), np.float32)
