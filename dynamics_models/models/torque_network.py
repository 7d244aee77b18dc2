"""A network in the paper's form: from a window of past signals to one later torque."""

from __future__ import annotations

import zipfile
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import onnxruntime as ort

from dynamics_models.errors import InputError, require_extra
from dynamics_models.files import PathLike, read_bytes
from dynamics_models.models.external_weights import with_weights
from dynamics_models.models.graph import open_graph
from dynamics_models.models.network_spec import NetworkSpec
from dynamics_models.models.window_graph import find_axes
from dynamics_models.signals import Array

if TYPE_CHECKING:
    import torch

MAX_BYTES = 256 * 2**20


class TorqueNetwork:
    """An ONNX graph with its description. `train` makes a model of it, and `evaluate` scores it."""

    def __init__(self, graph: bytes, spec: NetworkSpec) -> None:
        self.graph, self.spec = with_weights(graph, Path(), MAX_BYTES), spec
        self._offsets, self._scales = np.array(spec.offsets or 0.0), np.array(spec.scales or 1.0)
        self._axes = find_axes(self._session, spec.window, len(spec.signals))

    @classmethod
    def from_onnx(cls, path: PathLike, spec: NetworkSpec) -> TorqueNetwork:
        """Read an ONNX file with any weights beside it. Inputs after its first are hidden states, and get zeros."""
        graph = read_bytes(path, MAX_BYTES)
        if zipfile.is_zipfile(path):
            raise InputError(f"{path} is an archive, not ONNX; for a torch checkpoint use TorqueNetwork.from_torch")
        return cls(with_weights(graph, Path(path).parent, MAX_BYTES), spec)

    @classmethod
    def from_torch(
        cls, module: torch.nn.Module, spec: NetworkSpec, state_dict: PathLike | None = None
    ) -> TorqueNetwork:
        """Export a module, after loading a saved state dict into a copy of it if one is named."""
        require_extra("torch", "train")
        from dynamics_models.models.torch_module import export_foreign

        return cls(export_foreign(module, spec, state_dict), spec)

    @cached_property
    def _session(self) -> ort.InferenceSession:
        return open_graph(self.graph)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def predict(self, windows: Array, mass: float) -> Array:
        """The torque, Nm, after each window of shape (batch, window, signals), for a wearer of `mass` kg."""
        spec, scaled = self.spec, (windows - self._offsets) / self._scales
        torques = self._axes.run(self._session, scaled) * spec.output_scale + spec.output_offset
        return torques * (spec.sign * mass if spec.unit == "Nm/kg" else spec.sign)
