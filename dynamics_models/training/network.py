"""Fitting a `Forecaster` to samples."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from dynamics_models.models.learned import LearnedModel
from dynamics_models.models.model import ModelInfo
from dynamics_models.models.physics import Physics
from dynamics_models.networks.export import export
from dynamics_models.networks.forecaster import Forecaster
from dynamics_models.networks.loop import accelerator, fit, seeded
from dynamics_models.signals import Array
from dynamics_models.training.authority import is_excited
from dynamics_models.training.identify import thin
from dynamics_models.training.samples import Samples, Ticks
from dynamics_models.training.settings import EpochCallback, Training

Predictor = Callable[[Ticks, float], Array]  # outputs at some ticks, under the logged currents plus a step in A

# Without excitation these only ever followed one controller, so what they taught would fail under another.
_MOVED_BY_CONTROL = "ankle_angle", "motor_velocity", "motor_current", "velocity", "estimated_torque", "angle_error"
_FLOOR = 0.01  # share of each output's error variance that the loss treats as beyond explaining


def fit_network(
    info: ModelInfo,
    physics: Physics,
    samples: Samples,
    settings: Training,
    start: LearnedModel | None,
    on_epoch: EpochCallback,
) -> tuple[LearnedModel, Predictor]:
    """Train a new network, or go on from `start`."""
    where = accelerator(settings.accelerator)
    hybrid = info.name == "hybrid"
    excited = info.authority is not None and is_excited(info.authority.excitation, physics.device)
    explained = np.zeros((len(samples.rows) if hybrid else 0, 2 * samples.horizon), np.float32)
    if hybrid:
        for ticks in samples.training, samples.validation:
            explained[ticks] = samples.physics_outputs(physics, ticks)

    def targets(ticks: Ticks) -> Array:
        return samples.outputs(ticks) - (explained[ticks] if hybrid else 0)

    def tensor(values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(where)

    def loss(batch: Tensor) -> Tensor:
        # The Gaussian likelihood with a full covariance. Unlike plain squared error, it is not biased by
        # the logging controller's feedback, which lets later currents betray earlier disturbances.
        ticks = batch.numpy()
        outputs = network.predict(tensor(samples.features(ticks)), tensor(samples.currents(ticks)))
        errors = (outputs - tensor(targets(ticks))) / network.output_scale
        covariance = errors.T @ errors / len(errors) + _FLOOR * torch.eye(errors.shape[1], device=where)
        return torch.logdet(covariance) / errors.shape[1] + 0.2 * errors.square().mean()

    examples = samples.features(samples.validation[:: 1 + len(samples.validation) // 16])
    size = start.size if start else settings.size
    with seeded(settings.seed, threads=1 if size.hidden <= 64 else None):
        if start:
            network = Forecaster.of(start, settings.schedule.dropout)
        else:
            shape = samples.window, len(samples.channels), examples.shape[1], samples.horizon
            network = Forecaster(info.name, *shape, size, settings.schedule.dropout)
            unseen = _MOVED_BY_CONTROL if hybrid and not excited else ()
            network.load_state_dict(_least_squares(samples, targets, network.currents, unseen), strict=False)
        network.to(where)
        fit(
            network,
            loss,
            torch.from_numpy(samples.training),
            torch.from_numpy(samples.validation),
            settings.schedule,
            on_epoch,
        )
    graph = export(network.cpu().frozen(), torch.from_numpy(examples), (1, len(examples)))

    def predict(ticks: Ticks, step: float) -> Array:
        with torch.no_grad():
            outputs = network.predict(
                torch.from_numpy(samples.features(ticks)), torch.from_numpy(samples.currents(ticks) + step)
            )
        return outputs.numpy() + (samples.physics_outputs(physics, ticks, step) if hybrid else 0)

    weights = {name: values.numpy() for name, values in network.state_dict().items()}
    return LearnedModel(info, physics, size, graph, weights), predict


def _least_squares(
    samples: Samples, targets: Callable[[Ticks], Array], currents: int, unseen: tuple[str, ...]
) -> dict[str, Tensor]:
    """The forecaster's buffers: scaling, and the best causal linear model as its starting point."""
    ticks = thin(samples.training)[::2]
    rows, outlooks = samples.rows[ticks], samples.outlooks[ticks].reshape(-1, samples.outlooks.shape[2])
    mean, spread = (
        np.concatenate(
            [np.tile(of(rows, axis=0), samples.window), np.tile(of(outlooks, axis=0), samples.outlooks.shape[1])]
        )
        for of in (np.mean, np.std)
    )
    gain = np.where(spread > 1e-6, 1 / np.maximum(spread, 1e-6), 0.0)
    gain[: samples.window * len(samples.channels)] *= np.tile(
        [name not in unseen for name in samples.channels], samples.window
    )
    plan = samples.currents(ticks)[:, :currents].astype(float)
    design = np.hstack([np.ones((len(ticks), 1)), (samples.features(ticks) - mean) * gain, plan])
    outputs, known = targets(ticks), 1 + len(mean)
    gram, moment = design.T @ design + 1e-4 * len(ticks) * np.eye(design.shape[1]), design.T @ outputs
    solution, causal = np.zeros_like(moment), np.zeros((currents, outputs.shape[1]))
    for column in range(outputs.shape[1]):
        earlier = min(column % samples.horizon + 1, currents)
        used = known + earlier
        solution[:used, column] = np.linalg.solve(gram[:used, :used], moment[:used, column])
        causal[:earlier, column] = 1
    scale = np.std(outputs - design @ solution, axis=0) + 1e-6
    buffers = {
        "feature_mean": mean,
        "feature_gain": gain,
        "output_scale": scale,
        "base_bias": solution[0],
        "base_weight": solution[1:known].T,
        "base_slope": solution[known:],
        "slope_scale": causal * scale / (3 * samples.current.std() + 1e-6),
    }
    return {name: torch.tensor(values) for name, values in buffers.items()}
