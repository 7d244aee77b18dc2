"""Training the three networks in the paper's form."""

import numpy as np
import torch
from torch import Tensor, nn

from dynamics_models.errors import choose
from dynamics_models.models.network_spec import NetworkSpec
from dynamics_models.models.torch_export import export
from dynamics_models.models.torque_network import TorqueNetwork
from dynamics_models.study.dataset import Dataset, windows
from dynamics_models.training.networks.encoders import ENCODERS
from dynamics_models.training.networks.loop import accelerator, fit, seeded
from dynamics_models.training.settings import EpochCallback, Training


def fit_paper_network(
    data: Dataset, name: str, lead: int, settings: Training, on_epoch: EpochCallback = lambda epoch, loss: None
) -> TorqueNetwork:
    """Train on mean squared error, with each input scaled to 0..1 by the training part alone."""
    kind, where, window = choose("network", name, ENCODERS), accelerator(settings.accelerator), settings.window
    seen = np.concatenate([np.arange(*span) for span in data.bounds[:, :2]])
    training, validation = (torch.from_numpy(data.targets(part, window, lead)) for part in ("training", "validation"))
    low, span = data.inputs[seen].min(axis=0), np.ptp(data.inputs[seen], axis=0) + 1e-12
    scaled, torque = ((data.inputs - low) / span).astype(np.float32), torch.tensor(data.torque, dtype=torch.float32)

    def batch(targets: Tensor) -> Tensor:
        return torch.from_numpy(windows(scaled, targets.numpy(), window, lead)).contiguous()

    def loss(targets: Tensor) -> Tensor:
        return nn.functional.mse_loss(network(batch(targets).to(where))[:, 0], torque[targets].to(where))

    with seeded(settings.seed):
        encoder = kind(window, len(data.signals), settings.size, settings.schedule.dropout)
        network = nn.Sequential(encoder, nn.Linear(encoder.width, 1)).to(where)
        fit(network, loss, training, validation, settings.schedule, on_epoch)
    cutoffs = {name: hz for name, hz in data.protocol.cutoffs.items() if name in data.signals}
    spec = NetworkSpec(
        data.signals, window, data.protocol.rate, lead, tuple(low), tuple(span), unit=data.unit, cutoffs=cutoffs
    )
    examples = batch(training[:8])
    return TorqueNetwork(export(network.cpu(), examples, (1, len(examples))), spec)
