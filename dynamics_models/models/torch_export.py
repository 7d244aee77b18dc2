"""Exporting a torch module to ONNX, checked against the module."""

import io
import warnings

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from dynamics_models.errors import InputError
from dynamics_models.models.graph import open_graph


def export(module: nn.Module, examples: Tensor, sizes: tuple[int, ...]) -> bytes:
    """One self-contained graph. Raises unless it matches the module on a batch of each of these `sizes`.

    The batch is dynamic unless there is only one size.
    """
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer warns of every GRU; the check below is the real test
        try:
            torch.onnx.export(
                module.eval(),
                (examples,),
                file,  # type: ignore[arg-type]
                input_names=["input"],
                output_names=["output"],
                dynamic_axes={"input": {0: "batch"}, "output": {0: "batch"}} if len(sizes) > 1 else None,
                opset_version=17,
                dynamo=False,  # the other exporter embeds source paths, and has returned wrong shapes for GRUs
            )
        except Exception as error:  # tracing runs the module's own code, which may raise anything
            raise InputError(f"torch cannot export the module to ONNX: {error}") from error
    model = onnx.load_from_string(file.getvalue())
    for node in model.graph.node:
        node.name = node.doc_string = ""
    graph = bytes(model.SerializeToString())

    session = open_graph(graph)
    for size in sizes:
        try:
            with torch.no_grad():
                expected = module(examples[:size]).numpy()
            result = session.run(None, {"input": examples[:size].numpy()})[0]
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(f"the module or its graph fails at a batch of {size}: {error}") from error
        if result.shape != expected.shape or not np.allclose(
            result, expected, 1e-3, 1e-5 * (1 + np.abs(expected).max())
        ):
            raise InputError(f"the exported graph does not match the torch module at a batch of {size}")
    return graph
