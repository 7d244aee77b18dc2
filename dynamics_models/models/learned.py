"""Trained networks, run as ONNX graphs without torch."""

import io
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import onnxruntime as ort

from dynamics_models.errors import choose
from dynamics_models.models.analytical import PhysicsForecast, without_stops
from dynamics_models.models.forecast import AffineForecast, Forecast, OffsetForecast
from dynamics_models.models.graph import Floats, open_graph
from dynamics_models.models.history import History
from dynamics_models.models.info import ModelInfo, NetworkSize
from dynamics_models.models.manifest import Manifest
from dynamics_models.models.model import BufferedModel
from dynamics_models.models.physics import Physics
from dynamics_models.models.translation import translated
from dynamics_models.native.trace import tracing
from dynamics_models.signals import Array

NETWORKS = {"ffn": "ffn", "gru": "gru", "da-gru": "da-gru", "hybrid": "gru"}  # model name: its encoder


class LearnedModel(BufferedModel):
    """A network that reads the history once a tick.

    "ffn", "gru" and "da-gru" emit an affine map from coming currents to outputs, so they learn what current does. An
    adaptive one emits its departure from the physics, linearised about the present current. "hybrid" emits only a
    correction to the analytical model's forecast, so its response to current is the physics'.

    Attributes:
        graph: The exported network.
        weights: Its parameters and scaling, for further training.
    """

    def __init__(
        self, info: ModelInfo, physics: Physics, size: NetworkSize, graph: bytes, weights: Mapping[str, Floats]
    ) -> None:
        super().__init__(info, physics)
        choose("network", info.name, NETWORKS)
        self.size, self.graph, self.weights = size, graph, weights

    @cached_property
    def session(self) -> ort.InferenceSession:
        """The graph, loaded for a batch of one."""
        return open_graph(self.graph, batch=1)

    def __getstate__(self) -> dict[str, object]:
        """Leave the session behind when the model goes to another process."""
        return {name: value for name, value in vars(self).items() if name != "session"}

    def _stored(self) -> tuple[Manifest, dict[str, bytes]]:
        arrays: dict[str, Any] = dict(self.weights)
        np.savez(weights := io.BytesIO(), **arrays)
        members = {"graph.onnx": self.graph, "weights.npz": weights.getvalue()}
        return Manifest.of(self.info, self.physics, size=self.size), members

    @property
    def traceable(self) -> bool:
        return type(self) is LearnedModel and translated(self.graph, self._width) is not None

    @property
    def _width(self) -> int:
        return self.session.get_inputs()[0].shape[1]

    def bind(self, history: History) -> Callable[[], Forecast]:
        network, currents = self._network(history), history["motor_current"]
        if self.info.name == "hybrid":
            physics = PhysicsForecast(self.physics, history)
            return lambda: OffsetForecast(physics.refresh(), network()[0])
        if not self.info.adaptive:
            return lambda: AffineForecast(network())
        base = PhysicsForecast(without_stops(self.physics), history)
        return lambda: AffineForecast(network() + base.refresh().linearize(currents[-1]))

    def _network(self, history: History) -> Callable[[], Array]:
        """The call that gives the network's matrix, cut to the history's horizon."""
        features, horizon, longest = history.features[None, : self._width], history.horizon, self.default_horizon
        run, name = self.session.run, self.session.get_inputs()[0].name
        function = translated(self.graph, self._width) if tracing() else None
        rows = [0] if self.info.name == "hybrid" else np.r_[:horizon, longest]
        part = 0 if horizon == longest else (0, *np.ix_(rows, np.r_[:horizon, longest : longest + horizon]))

        def evaluate() -> Array:
            inputs = features.astype(np.float32)
            return (function(inputs) if function else run(None, {name: inputs})[0])[part].astype(float)

        return evaluate
