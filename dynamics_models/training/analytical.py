"""Fitting the analytical model's rule for predicting the wearer."""

from dataclasses import replace

import numpy as np

from dynamics_models.models.physics import LAGS, Physics, residual_terms, slopes
from dynamics_models.training.identify import thin
from dynamics_models.training.samples import Samples


def fit_predictor(physics: Physics, samples: Samples) -> Physics:
    """Regress the residual torque at each tick of the horizon on the recent residuals."""
    ticks = thin(samples.training)
    past = [
        [samples.channel(name)[ticks - lag].astype(float) for lag in range(LAGS)]
        for name in ("residual", "shift", "load_error")
    ]
    torques, angles, loads = samples.outlooks[ticks].T.astype(float)
    velocities = slopes(list(angles), 1 / physics.rate)
    predictor = []
    for j in range(samples.horizon + 1):
        angle, velocity = (samples.channel(name)[ticks + j] for name in ("ankle_angle", "velocity"))
        expected = torques[j] + physics.wearer.reaction(loads[j], angle - angles[j], velocity - velocities[j])
        design = np.column_stack(residual_terms(past[0], past[1], past[2], loads[0], loads[j]))
        gram = design.T @ design
        ridge = np.diag(1e-4 * np.diag(gram) + 1e-6)
        predictor.append(
            tuple(np.linalg.solve(gram + ridge, design.T @ (samples.torque[ticks + j] - expected)).tolist())
        )
    misses = samples.channel("estimated_torque")[ticks] - (samples.torque[ticks] + samples.torque[ticks - 1]) / 2
    return replace(physics, predictor=tuple(predictor), observer_noise=float(misses.std()))
