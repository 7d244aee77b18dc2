"""Running an ONNX graph on one thread."""

from collections.abc import Callable
from functools import partial

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray
from onnxruntime.capi import _pybind_state as native

from dynamics_models.errors import InputError

Floats = NDArray[np.float32]


def open_graph(graph: bytes, batch: int | None = None) -> ort.InferenceSession:
    """Load a graph. Fixing its "batch" dimension lets the runtime fold away all shape arithmetic."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    if batch is not None:
        options.add_free_dimension_override_by_name("batch", batch)
    try:
        return ort.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise InputError(f"the ONNX graph cannot be loaded: {error}") from None


def bind_graph(session: ort.InferenceSession) -> tuple[Floats, Floats, Callable[[], None]]:
    """Tie a graph of fixed shapes to two arrays. Returns its input, its output, and the call that runs it.

    On a CPU, the runtime's plain `run` costs a third more than this, and its IO binding twice as much.
    """
    (source,), (result,) = session.get_inputs(), session.get_outputs()
    inputs, outputs = np.zeros(source.shape, np.float32), np.zeros(result.shape, np.float32)
    cpu = native.OrtDevice(native.OrtDevice.cpu(), native.OrtDevice.default_memory(), 0)
    feeds, fetches = native.OrtValueVector(), native.OrtValueVector()
    feeds.push_back(native.OrtValue.ortvalue_from_numpy(inputs, cpu))
    fetches.push_back(native.OrtValue.ortvalue_from_numpy(outputs, cpu))
    run = partial(
        session.run_with_ortvaluevector, ort.RunOptions(), [source.name], feeds, [result.name], fetches, [cpu]
    )
    run.alive = inputs, outputs  # type: ignore[attr-defined]  # the vectors hold only bare pointers to these
    return inputs, outputs, run
