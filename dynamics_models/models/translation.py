"""An ONNX graph as a NumPy function, which can be traced into the compiled tick."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
import onnx
from onnx.helper import get_attribute_value
from onnx.numpy_helper import to_array

from dynamics_models.models.graph import open_graph
from dynamics_models.models.operators import OPERATORS, Tensor
from dynamics_models.native.trace import Trace, recording
from dynamics_models.native.traced import lifted


@lru_cache(maxsize=16)
def translated(graph: bytes, width: int) -> Callable[[Tensor], Tensor] | None:
    """The function from one row of `width` floats to the output.

    None if the graph needs something that `OPERATORS` lacks, or if the function's result is not onnxruntime's.
    """
    example = np.random.default_rng(0).normal(0.0, 0.1, (1, width)).astype(np.float32)
    session = open_graph(graph)
    expected = session.run(None, {session.get_inputs()[0].name: example})[0]
    try:
        function = _function(onnx.load_from_string(graph).graph)
        np.testing.assert_allclose(function(example), expected, 1e-3, 1e-5 * np.abs(expected).max())
        with recording(Trace()):
            function(lifted(example, np.float32))
    except AssertionError, LookupError, TypeError, ValueError:
        return None
    return function


def _function(graph: onnx.GraphProto) -> Callable[[Tensor], Tensor]:
    weights = {"": None} | {tensor.name: _value(tensor) for tensor in graph.initializer}
    source, result = graph.input[0].name, graph.output[0].name
    steps = []
    for node in graph.node:
        attributes = {each.name: _value(get_attribute_value(each)) for each in node.attribute}
        steps.append(
            (partial(OPERATORS[node.domain + node.op_type], **attributes), list(node.input), list(node.output))
        )

    def evaluate(features: Tensor) -> Tensor:
        values = weights | {source: features}
        for operation, inputs, outputs in steps:
            results = operation(*(values[name] for name in inputs))
            values |= {
                name: each for name, each in zip(outputs, results if type(results) is tuple else [results]) if name
            }
        return values[result]

    return evaluate


def _value(stored: Any) -> Any:
    if not isinstance(stored, onnx.TensorProto):
        return stored
    if stored.data_location == onnx.TensorProto.EXTERNAL:
        raise ValueError("a graph must not reach into other files")
    return to_array(stored)
