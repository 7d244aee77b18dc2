"""Fitting a `Forecaster` to samples."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from dynamics_models.device.stepping import Motion
from dynamics_models.estimation.present import Present
from dynamics_models.estimation.process import Impedance
from dynamics_models.models.history import PRESENT
from dynamics_models.models.info import ModelInfo
from dynamics_models.models.learned import LearnedModel
from dynamics_models.models.physics import Physics
from dynamics_models.models.torch_export import export
from dynamics_models.records import array_of
from dynamics_models.signals import Array
from dynamics_models.training.authority import is_excited
from dynamics_models.training.identify import thin
from dynamics_models.training.networks.forecaster import Forecaster
from dynamics_models.training.networks.loop import accelerator, fit, seeded
from dynamics_models.training.samples import Samples, Ticks
from dynamics_models.training.settings import EpochCallback, Training

Predictor = Callable[[Ticks, float], Array]  # outputs at some ticks, under the logged currents plus a step in A

# Without excitation these only ever followed one controller, so what they taught would fail under another.
_MOVED_BY_CONTROL = "ankle_angle", "motor_velocity", "motor_current", "velocity", "estimated_torque", "angle_error"
# On one leg the estimates hardly vary, and scaled by so small a spread another day's would look wild.
_LEAST_SPREAD = Present(Motion(0.01, 0.1, 0.01, 0.1, 0.001, 0.1), 1.0, 10.0, Impedance(400.0, 10.0, 600.0, 20.0), 0.1)
# A network learns this share of the logs' departure from the physics. Some of it is due to the logging controller and
# not to the leg, so the whole of it predicts better and controls worse.
_TRUST = 0.25
_TYPICAL = 0.1  # mean square error, in standard deviations, above which a sample counts for less and less
_FLOOR = 0.01  # share of each output's error variance that the loss treats as beyond explaining


def fit_network(
    info: ModelInfo,
    physics: Physics,
    samples: Samples,
    settings: Training,
    start: LearnedModel | None,
    on_epoch: EpochCallback,
) -> tuple[LearnedModel, Predictor]:
    """Train a new network, or go on from `start`. One that does not read the estimator lends only its size."""
    where = accelerator(settings.accelerator)
    hybrid = info.name == "hybrid"
    excited = info.authority is not None and is_excited(info.authority.excitation, physics.device)
    explained = np.zeros((len(samples.rows), 2 * samples.horizon), np.float32)
    for ticks in samples.training, samples.validation:
        explained[ticks] = samples.physics_outputs(physics, ticks, affine=not hybrid)

    def targets(ticks: Ticks) -> Array:
        return _TRUST * (samples.outputs(ticks) - explained[ticks])

    def tensor(values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(where)

    def loss(batch: Tensor) -> Tensor:
        # The Gaussian likelihood with a full covariance. Unlike plain squared error, it is not biased by
        # the logging controller's feedback, which lets later currents betray earlier disturbances. Each sample has
        # its own scale, or stiff wearers and first strides would drown the rest.
        ticks = batch.numpy()
        outputs = network.predict(tensor(samples.features(ticks)), tensor(samples.currents(ticks)))
        errors = (outputs - tensor(targets(ticks))) / network.output_scale
        sizes = errors.square().mean(1, keepdim=True) + _TYPICAL
        errors = errors / sizes.sqrt()
        covariance = errors.T @ errors / len(errors) + _FLOOR * torch.eye(errors.shape[1], device=where)
        return torch.logdet(covariance) / errors.shape[1] + 1.2 * sizes.log().mean()

    examples = samples.features(samples.validation[:: 1 + len(samples.validation) // 16])
    size = start.size if start else settings.size
    with seeded(settings.seed, threads=1 if size.hidden <= 64 else None):
        if start and start.info.adaptive:
            network = Forecaster.of(start, settings.schedule.dropout)
        else:
            shape = samples.window, len(samples.channels), examples.shape[1], samples.horizon
            network = Forecaster(info.name, *shape, size, settings.schedule.dropout)
            unseen = _MOVED_BY_CONTROL if hybrid and not excited else ()
            network.load_state_dict(_scaling(samples, targets, network.currents, unseen), strict=False)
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
        return outputs.numpy() + samples.physics_outputs(physics, ticks, step, affine=not hybrid)

    weights = {name: values.numpy() for name, values in network.state_dict().items()}
    return LearnedModel(info, physics, size, graph, weights), predict


def _scaling(
    samples: Samples, targets: Callable[[Ticks], Array], currents: int, unseen: tuple[str, ...]
) -> dict[str, Tensor]:
    """The forecaster's buffers. It starts from no departure at all."""
    ticks = thin(samples.training)[::2]
    rows, outlooks = samples.rows[ticks], samples.outlooks[ticks].reshape(-1, samples.outlooks.shape[2])
    mean, spread = (
        np.concatenate(
            [
                np.tile(of(rows, axis=0), samples.window),
                np.tile(of(outlooks, axis=0), samples.outlooks.shape[1]),
                of(samples.presents[ticks], axis=0),
            ]
        )
        for of in (np.mean, np.std)
    )
    gain = np.where(spread > 1e-6, 1 / np.maximum(spread, 1e-6), 0.0)
    gain[: samples.window * len(samples.channels)] *= np.tile(
        [name not in unseen for name in samples.channels], samples.window
    )
    gain[-PRESENT:] = np.minimum(gain[-PRESENT:], 1 / array_of(_LEAST_SPREAD)) * (not unseen)
    causal = np.tile(np.tri(samples.horizon).T, 2)[:currents]
    scale = np.std(targets(ticks), axis=0) + 1e-6
    buffers = {
        "feature_mean": mean,
        "feature_gain": gain,
        "output_scale": scale,
        "slope_scale": causal * scale / (3 * samples.channel("motor_current").std() + 1e-6),
    }
    return {name: torch.tensor(values) for name, values in buffers.items()}
