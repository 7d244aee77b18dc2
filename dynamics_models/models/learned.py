"""Trained networks, run as ONNX graphs without torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import onnxruntime as ort

from dynamics_models.errors import choose, require_count
from dynamics_models.files import Strict
from dynamics_models.models.analytical import PhysicsForecast, without_stops
from dynamics_models.models.forecast import AffineForecast, Forecast, OffsetForecast
from dynamics_models.models.graph import Floats, open_graph
from dynamics_models.models.history import History
from dynamics_models.models.model import BufferedModel, ModelInfo
from dynamics_models.models.physics import Physics
from dynamics_models.models.translation import translated
from dynamics_models.native.trace import tracing
from dynamics_models.signals import Array

NETWORKS = {"ffn": "ffn", "gru": "gru", "da-gru": "da-gru", "hybrid": "gru"}  # model name: its encoder


@dataclass(frozen=True)
class NetworkSize(Strict):
    """How large a network is.

    Attributes:
        hidden: Units in each layer of the history encoder.
        layers: Layers of an FFN or GRU encoder.
        decoder: Units of the DA-GRU's decoder.
        head: Units in each of the head's two layers.
    """

    hidden: int = 24
    layers: int = 1
    decoder: int = 16
    head: int = 64

    def __post_init__(self) -> None:
        require_count(1, 2048, hidden=self.hidden, decoder=self.decoder, head=self.head)
        require_count(1, 8, layers=self.layers)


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
