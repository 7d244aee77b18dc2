"""A history encoder with a causal head that is affine in the coming currents."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from dynamics_models.models.info import NetworkSize
from dynamics_models.models.learned import NETWORKS, LearnedModel
from dynamics_models.training.networks.encoders import ENCODERS


class Forecaster(nn.Module):
    """From a history's features to a matrix M of shape (horizon + 1, 2 horizon): outputs = [currents, 1] @ M.

    A mask keeps each current from moving earlier outputs. A hybrid has the last row alone. The buffers hold the
    scaling, and a linear model that the layers add to.
    """

    feature_mean: Tensor
    feature_gain: Tensor
    output_scale: Tensor
    base_weight: Tensor
    base_bias: Tensor
    base_slope: Tensor
    slope_scale: Tensor

    def __init__(
        self, name: str, ticks: int, channels: int, features: int, horizon: int, size: NetworkSize, dropout: float
    ) -> None:
        super().__init__()
        self.ticks, self.channels, self.outputs = ticks, channels, 2 * horizon
        self.currents = 0 if name == "hybrid" else horizon
        self._last_layers: list[Tensor] = []
        self.encoder = ENCODERS[NETWORKS[name]](ticks, channels, size, dropout)
        self.unencoded = features - (ticks - 1) * channels  # the newest row and the outlook
        self.trunk = nn.Sequential(
            nn.Linear(self.encoder.width + self.unencoded, size.head),
            nn.ReLU(),
            nn.Linear(size.head, size.head),
            nn.ReLU(),
        )
        self.head = nn.Linear(size.head, (1 + self.currents) * self.outputs)
        self.skip = nn.Linear(features, self.outputs, bias=False)
        for parameter in (*self.head.parameters(), self.skip.weight):
            nn.init.zeros_(parameter)
        for buffer, shape in {
            "feature_mean": (features,),
            "feature_gain": (features,),
            "output_scale": (self.outputs,),
            "base_weight": (self.outputs, features),
            "base_bias": (self.outputs,),
            "base_slope": (self.currents, self.outputs),
            "slope_scale": (self.currents, self.outputs),
        }.items():
            self.register_buffer(buffer, torch.zeros(shape))

    @classmethod
    def of(cls, model: LearnedModel, dropout: float = 0.0) -> Forecaster:
        """A trained model's network, with its weights."""
        history = model.new_history(horizon := model.info.horizon or 0)
        network = cls(
            model.info.name,
            len(history.window),
            len(history.channels),
            len(model.weights["feature_mean"]),
            horizon,
            model.size,
            dropout,
        )
        network.load_state_dict({name: torch.tensor(values) for name, values in model.weights.items()})
        return network

    def frozen(self) -> Forecaster:
        """Stop training, and fold the scales into the last layers once and for all."""
        self._last_layers = [part.detach() for part in self._fold()]
        return self.eval()

    def _fold(self) -> list[Tensor]:
        """Weight and bias of the offset's layer, then of the slope's, in physical units."""
        scale = torch.cat([self.output_scale, self.slope_scale.flatten()])
        base = torch.cat([self.base_bias, self.base_slope.flatten()])
        weight, bias, count = self.head.weight * scale[:, None], self.head.bias * scale + base, self.outputs
        direct = self.base_weight + self.skip.weight * self.output_scale[:, None]
        return [torch.cat([weight[:count], direct], 1), bias[:count], weight[count:], bias[count:]]

    def forward(self, features: Tensor) -> Tensor:
        scaled = (features - self.feature_mean) * self.feature_gain
        window = scaled[:, : self.ticks * self.channels].reshape(-1, self.ticks, self.channels)
        hidden = self.trunk(torch.cat([self.encoder(window), scaled[:, -self.unencoded :]], 1))
        layers = self._last_layers or self._fold()
        matrix = linear(torch.cat([hidden, scaled], 1), *layers[:2])
        if self.currents:
            matrix = torch.cat([linear(hidden, *layers[2:]), matrix], 1)
        return matrix.reshape(-1, self.currents + 1, self.outputs)

    def predict(self, features: Tensor, currents: Tensor) -> Tensor:
        """The outputs under these coming currents."""
        matrix = self(features)
        return matrix[:, -1] + (currents[:, : self.currents, None] * matrix[:, :-1]).sum(1)
