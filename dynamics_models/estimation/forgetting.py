"""Dropping what the estimator has learned, while it runs."""

from dataclasses import replace

import numpy as np

from dynamics_models.compiled import Expression
from dynamics_models.estimation.belief import TRAITS, Belief, Traits
from dynamics_models.estimation.estimator import Estimator
from dynamics_models.estimation.prior import USUAL
from dynamics_models.records import mapped

_WEAR = "friction", "cam_shift"
_DRIVE = "gain", "inertia", "supply", *_WEAR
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


def relearning(state: Estimator, spread: Traits, when: Expression, delay: Expression) -> Estimator:
    """If `when`, start the traits again from this delay (s), as what was learned under a wrong one is wrong too."""
    belief = state.filter.belief
    traits = replace(belief.mean.traits, delay=delay, **{name: getattr(USUAL, name) for name in _DRIVE})
    kept = mapped(lambda value: 0 * value, belief.mean.moving)
    which, variances = (Belief(kept, mapped(each, spread)) for each in (lambda _: when, lambda size: size**2))
    anew = belief.restarted(which, Belief(belief.mean.moving, traits), variances)
    return replace(state, filter=replace(state.filter, belief=anew))
