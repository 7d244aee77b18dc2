"""A network in the paper's form: from a window of past signals to one later torque."""

import zipfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import onnxruntime as ort

from dynamics_models.errors import InputError, require_count, require_positive
from dynamics_models.files import PathLike, Strict, parse, read_bytes, read_toml
from dynamics_models.models.external_weights import with_weights
from dynamics_models.models.graph import open_graph
from dynamics_models.models.window_graph import find_axes
from dynamics_models.signals import Array, require_rate

if TYPE_CHECKING:
    import torch

MAX_BYTES = 256 * 2**20


@dataclass(frozen=True)
class NetworkSpec(Strict):
    """What a network expects and what it returns.

    Its input has shape (batch, window, signals), oldest row first, and holds `(value - offset) / scale` with the
    values in this project's units and signs. As in a trial, a row's current is the one commanded after its sensors.

    Attributes:
        rate: Rows per second, Hz.
        lead: Rows from the window's last to the predicted torque.
        offsets: One for each signal; none means zeros.
        scales: One for each signal; none means ones. They also take up a lab's other units and signs.
        output_offset: The torque is `sign * (output * output_scale + output_offset)`, in `unit`.
        sign: -1 if the network's push-off torque is positive.
        cutoffs: Hz of the zero-phase filter that each signal had in training, if any. Only `evaluate` uses them.
    """

    signals: tuple[str, ...]
    window: int
    rate: float
    lead: int = 1
    offsets: tuple[float, ...] = ()
    scales: tuple[float, ...] = ()
    output_offset: float = 0.0
    output_scale: float = 1.0
    unit: Literal["Nm", "Nm/kg"] = "Nm"
    sign: Literal[1, -1] = 1
    cutoffs: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("signals", "offsets", "scales"):
            kind = str if name == "signals" else float
            object.__setattr__(self, name, tuple(map(kind, getattr(self, name))))
        require_count(1, 200, window=self.window, lead=self.lead)
        require_rate(self.rate)
        require_positive(output_scale=self.output_scale, **self.cutoffs)
        if not self.signals or len(set(self.signals)) < len(self.signals):
            raise InputError("signals must name each of the network's inputs once")
        if {len(self.offsets), len(self.scales)} - {0, len(self.signals)} or 0 in self.scales:
            raise InputError(
                f"offsets and scales need one value for each of the {len(self.signals)} signals, and no scale of 0"
            )
        if self.unit not in ("Nm", "Nm/kg") or self.sign not in (1, -1):
            raise InputError("unit must be 'Nm' or 'Nm/kg', and sign 1 or -1")

    @classmethod
    def from_toml(cls, path: PathLike) -> "NetworkSpec":
        """Read a description."""
        return parse(cls, read_toml(path), path)


class TorqueNetwork:
    """An ONNX graph with its description. `train` makes a model of it, and `evaluate` scores it."""

    def __init__(self, graph: bytes, spec: NetworkSpec) -> None:
        self.graph, self.spec = with_weights(graph, Path(), MAX_BYTES), spec
        self._offsets, self._scales = np.array(spec.offsets or 0.0), np.array(spec.scales or 1.0)
        self._axes = find_axes(self._session, spec.window, len(spec.signals))

    @classmethod
    def from_onnx(cls, path: PathLike, spec: NetworkSpec) -> "TorqueNetwork":
        """Read an ONNX file with any weights beside it. Inputs after its first are hidden states, and get zeros."""
        graph = read_bytes(path, MAX_BYTES)
        if zipfile.is_zipfile(path):
            raise InputError(f"{path} is an archive, not ONNX; for a torch checkpoint use TorqueNetwork.from_torch")
        return cls(with_weights(graph, Path(path).parent, MAX_BYTES), spec)

    @classmethod
    def from_torch(
        cls, module: "torch.nn.Module", spec: NetworkSpec, state_dict: PathLike | None = None
    ) -> "TorqueNetwork":
        """Export a module, after loading a saved state dict into a copy of it if one is named."""
        from dynamics_models.networks.foreign import export_foreign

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
