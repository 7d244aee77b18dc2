"""The paper's three architectures. Each turns a window, shape (batch, ticks, channels), into one vector."""

import torch
from torch import Tensor, nn

from dynamics_models.models.info import NetworkSize


class FeedForward(nn.Module):
    """Fully connected layers over the flattened window."""

    def __init__(self, ticks: int, channels: int, size: NetworkSize, dropout: float) -> None:
        super().__init__()
        self.width, self.inputs = size.hidden, ticks * channels
        self.layers = nn.Sequential()
        for width in [self.inputs] + [size.hidden] * (size.layers - 1):
            self.layers.extend(nn.Sequential(nn.Linear(width, size.hidden), nn.ReLU(), nn.Dropout(dropout)))

    def forward(self, window: Tensor) -> Tensor:
        return self.layers(window.reshape(-1, self.inputs))


class Recurrent(nn.Module):
    """Stacked gated recurrent units; the encoding is the last hidden state."""

    def __init__(self, ticks: int, channels: int, size: NetworkSize, dropout: float) -> None:
        super().__init__()
        self.width = size.hidden
        self.gru = nn.GRU(channels, size.hidden, size.layers, dropout=dropout if size.layers > 1 else 0.0)

    def forward(self, window: Tensor) -> Tensor:
        states = self.gru(window.transpose(0, 1))[1]
        return states.reshape(-1, self.width) if self.gru.num_layers == 1 else states[-1]


class DualAttention(nn.Module):
    """A GRU encoder with attention over its inputs, and a GRU decoder with attention over time.

    It is the dual-stage network that the paper describes in section 2.3.3, without past torques as an input.
    """

    def __init__(self, ticks: int, channels: int, size: NetworkSize, dropout: float) -> None:
        super().__init__()
        self.width = size.hidden + size.decoder
        self.input_attention = _Attention(ticks, size.hidden, ticks)
        self.encoder = nn.GRUCell(channels, size.hidden)
        self.temporal_attention = _Attention(size.hidden, size.decoder, size.decoder)
        self.decoder = nn.GRUCell(size.hidden, size.decoder)
        self.ticks, self.channels = ticks, channels

    def forward(self, window: Tensor) -> Tensor:
        keys = self.input_attention.key(window.transpose(1, 2))  # one for each signal's whole series
        state = window.new_zeros(window.shape[0], self.encoder.hidden_size)
        states = []
        for row in (window * self.channels).unbind(1):  # so that even attention leaves the inputs' scale alone
            state = self.encoder(self.input_attention(keys, state) * row, state)
            states.append(state)
        encoded = torch.stack(states, 1)
        keys = self.temporal_attention.key(encoded)
        state = window.new_zeros(window.shape[0], self.decoder.hidden_size)
        for _ in range(self.ticks):
            context = (self.temporal_attention(keys, state).unsqueeze(2) * encoded).sum(1)
            state = self.decoder(context, state)
        return torch.cat([state, context], 1)


class _Attention(nn.Module):
    """Additive attention: weights that sum to one over the keys."""

    def __init__(self, key: int, query: int, width: int) -> None:
        super().__init__()
        self.key, self.query = nn.Linear(key, width), nn.Linear(query, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, keys: Tensor, state: Tensor) -> Tensor:
        return torch.softmax(self.score(torch.tanh(keys + self.query(state).unsqueeze(1))).squeeze(2), 1)


ENCODERS: dict[str, type[FeedForward | Recurrent | DualAttention]] = {
    "ffn": FeedForward,
    "gru": Recurrent,
    "da-gru": DualAttention,
}
