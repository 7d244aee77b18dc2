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
from dynamics_models.models.graph import Floats, bind_graph, open_graph
from dynamics_models.models.history import History
from dynamics_models.models.model import BufferedModel, ModelInfo
from dynamics_models.models.physics import Physics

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

    def bind(self, history: History) -> Callable[[], Forecast]:
        inputs, outputs, run = bind_graph(self.session)
        features, horizon, longest = history.features[: inputs.size], history.horizon, history.span
        columns = np.r_[:horizon, longest : longest + horizon]
        forecast: Forecast
        if self.info.name == "hybrid":
            physics, offset = PhysicsForecast(self.physics, history), np.zeros(2 * horizon)
            forecast = OffsetForecast(physics, offset)

            def correct() -> Forecast:
                inputs[0] = features
                run()
                offset[:] = outputs[0, 0, columns]
                physics.refresh()
                return forecast

            return correct

        matrix, currents = np.zeros((horizon + 1, 2 * horizon)), history["motor_current"]
        forecast, base = AffineForecast(matrix), PhysicsForecast(without_stops(self.physics), history)
        part = 0 if horizon == longest else np.ix_([0], np.r_[:horizon, longest], columns)

        def predict() -> Forecast:
            inputs[0] = features
            run()
            matrix[:] = outputs[part]
            if self.info.adaptive:
                np.add(matrix, base.refresh().linearize(currents.item(-1)), out=matrix)
            return forecast

        return predict
