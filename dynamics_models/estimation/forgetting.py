"""Dropping what the estimator has learned, while it runs."""

import numpy as np

from dynamics_models.estimation.belief import TRAITS
from dynamics_models.estimation.estimator import Estimator

_WEAR = "friction", "cam_shift"
_WEARER = "stiffness", "damping", "socket", "resonance"


def forget(live: Estimator, first: Estimator) -> None:
    """Drop the lessons and the wear, and make the wearer and the gain as uncertain as in `first`.

    Their values, and the lags, are kept: going back to a softer or prompter leg than the real one would ring.
    """
    belief = live.filter.belief
    live.lessons.flat[:] = 0  # type: ignore[attr-defined]
    for name in _WEAR:
        setattr(belief.mean.traits, name, getattr(first.belief.traits, name))
    size = len(belief.mean.flat)  # type: ignore[attr-defined]
    anew = np.concatenate([np.zeros(size - len(TRAITS), bool), np.isin(TRAITS, (*_WEAR, *_WEARER, "gain"))])
    touched = (anew[:, None] | anew)[np.tril_indices(size)]
    belief.triangle[touched] = first.filter.belief.triangle[touched]
