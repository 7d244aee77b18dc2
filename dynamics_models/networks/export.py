"""Exporting a torch module to ONNX, checked against the module."""

import io
import warnings

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from dynamics_models.errors import InputError
from dynamics_models.models.graph import open_graph


def export(module: nn.Module, examples: Tensor) -> bytes:
    """One self-contained graph with a dynamic batch. Raises unless it matches the module on `examples`."""
    module, examples = module.cpu().eval(), examples.cpu()
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer warns of every GRU; the check below is the real test
        torch.onnx.export(
            module,
            (examples[:2],),
            file,  # type: ignore[arg-type]
            input_names=["input"],
            output_names=["output"],
            dynamic_axes={"input": {0: "batch"}, "output": {0: "batch"}},
            opset_version=17,
            dynamo=False,  # the other exporter embeds source paths, and has returned wrong shapes for GRUs
        )
    model = onnx.load_from_string(file.getvalue())
    for node in model.graph.node:
        node.name = node.doc_string = ""
    graph = bytes(model.SerializeToString())

    with torch.no_grad():
        expected = module(examples).numpy()
    session = open_graph(graph)
    tolerance = 1e-3 * np.abs(expected).max(axis=0) + 1e-5
    for count in (1, len(examples)):
        (result,) = session.run(None, {"input": examples[:count].numpy()})
        if result.shape != expected[:count].shape or not np.all(np.abs(result - expected[:count]) <= tolerance):
            raise InputError(f"the exported graph does not match the torch module at a batch of {count}")
    return graph
