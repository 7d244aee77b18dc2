"""Making an ONNX graph self-contained when its weights are in files beside it."""

from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError, Message
from onnx.external_data_helper import ExternalDataInfo, load_external_data_for_tensor, uses_external_data

from dynamics_models.errors import InputError
from dynamics_models.files import existing_file


def with_weights(graph: bytes, folder: Path, limit: int) -> bytes:
    """The graph with any external weights read in from `folder`, if it then comes to at most `limit` bytes."""
    try:
        model = onnx.load_model_from_string(graph)
    except DecodeError as error:
        raise InputError(f"the ONNX graph cannot be loaded: {error}") from None
    size, external = len(graph), list(filter(uses_external_data, _tensors(model)))
    for tensor in external:
        try:
            info = ExternalDataInfo(tensor)
            size += info.length or existing_file(folder / info.location).stat().st_size
            if size > limit:
                raise ValueError(f"with them it is larger than the limit of {limit // 2**20} MiB")
            existing_file(folder / info.location)
            load_external_data_for_tensor(tensor, str(folder.resolve()))
        except (ValueError, OSError, onnx.checker.ValidationError) as error:
            raise InputError(f"the ONNX graph's external weights cannot be read: {error}") from None
        tensor.data_location = onnx.TensorProto.DEFAULT
        del tensor.external_data[:]
    return bytes(model.SerializeToString()) if external else graph


def _tensors(message: Message) -> Iterator[onnx.TensorProto]:
    """Those among the initializers, the nodes' attributes, and any subgraphs and functions."""
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for each in [value] if isinstance(value, Message) else value:
                yield from _tensors(each)
