"""Fitting the analytical model's rule for predicting the wearer."""

from dataclasses import replace

import casadi as ca
import numpy as np

from dynamics_models.compiled import function
from dynamics_models.estimation.outlook import expectations
from dynamics_models.models.history import Features
from dynamics_models.models.physics import Physics
from dynamics_models.models.residual import residual_terms
from dynamics_models.records import flattened, symbols
from dynamics_models.training.samples import Samples

_MOST_TICKS = 50_000
# Toward the estimator's own prediction. A closer fit predicts the logs better, and rings on a stiff wearer.
_RIDGE = 0.03


def fit_predictor(physics: Physics, samples: Samples) -> Physics:
    """Regress the residual torque at each tick of the horizon on the recent ones.

    The residual is what is left of the label once the wearer's answer to the motion that really followed is out.
    """
    shape, ticks = samples.shape, samples.training[:: 1 + len(samples.training) // _MOST_TICKS]
    now, then = symbols(Features.blank(shape)), symbols(Features.blank(shape).present)
    expected, predictor = expectations(now.outlook, shape.period), []
    for j, terms in enumerate(residual_terms(shape, now)):
        explained = expected[j].yielding(now.present.wearer).under(then.motion)
        law = function([flattened(now), flattened(then)], [ca.vertcat(*terms, explained + terms[-1])])
        rows = samples.evaluated(law, ticks, samples.presents[ticks + j])
        design, missed = rows[:, :-2], samples.torque[ticks + j] - rows[:, -1]
        weighted = design.T / (1 + (missed / missed.std()) ** 2)  # so that a few wild strides do not decide
        gram = weighted @ design
        ridge = np.diag(_RIDGE * np.diag(gram) + 1e-6)
        predictor.append((*np.linalg.solve(gram + ridge, weighted @ missed).tolist(), 1.0))
    misses = samples.channel("estimated_torque")[ticks] - (samples.torque[ticks] + samples.torque[ticks - 1]) / 2
    return replace(physics, predictor=tuple(predictor), observer_noise=float(misses.std()))
