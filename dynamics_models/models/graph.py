"""Running an ONNX graph on one thread."""

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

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
