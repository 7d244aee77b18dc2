"""Identifying one leg from its logs: the lags and the wearer by the live estimator, the drivetrain by the labels."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dynamics_models.data.trial import Trial
from dynamics_models.device.motion import Wearer
from dynamics_models.estimation.belief import Traits
from dynamics_models.estimation.prior import HIGHEST, LOWEST, KnownLeg
from dynamics_models.models.analytical import AnalyticalModel
from dynamics_models.models.physics import Physics
from dynamics_models.signals import Array
from dynamics_models.training.identify import DeviceFit, fit_device
from dynamics_models.training.samples import replay
from dynamics_models.training.unweighed import Followed

_TRIALS, _SECONDS = 4, 45.0  # that the estimator is run on; it has long settled by then
_LABEL_DELAYS = 0.0, 0.002, 0.004, 0.006, 0.009, 0.013, 0.02  # s that are tried
_LABEL_GAIN = 0.05  # by which a calibrated label may be off
_NAMED = {"delay": "the delay", "stiffness": "{}'s stiffness", "damping": "{}'s damping"}


def settled_traits(physics: Physics, trials: Sequence[Trial], strides: Sequence[Followed | None]) -> Traits:
    """The median of what the estimator believes in the second half of the longest trials."""
    model, seen = AnalyticalModel(physics), []
    for trial, stride in sorted(zip(trials, strides), key=lambda pair: -len(pair[0]))[:_TRIALS]:
        trial, history = trial.rows(0, round(_SECONDS * trial.rate)), model.new_history(2)
        traits: Array = history.memory.estimator.filter.belief.mean.traits.flat  # type: ignore[attr-defined]
        seen += [traits.copy() for row in replay(trial, history, stride, physics.mass) if 2 * row >= len(trial)]
    return Traits(*np.median(seen, axis=0).tolist())


def with_traits(physics: Physics, traits: Traits) -> Physics:
    """The physics of the one leg that has these traits, apart from those of its drivetrain."""
    leg = KnownLeg(
        traits.velocity_filter, traits.velocity_delay, traits.supply, traits.socket, math.exp(traits.resonance)
    )
    wearer = Wearer(math.exp(traits.stiffness), math.exp(traits.damping))
    return replace(physics, wearer=wearer, delay=traits.delay, leg=leg)


def bound_notes(traits: Traits, owner: str) -> tuple[str, ...]:
    """One note for each trait that the logs have driven to a bound. `owner` is what to call the wearer."""
    return tuple(
        f"{label.format(owner)} is held at its {side} bound; the logs alone would put it beyond"
        for name, label in _NAMED.items()
        for side, bound in (("lower", getattr(LOWEST, name)), ("upper", getattr(HIGHEST, name)))
        if bound and math.isclose(getattr(traits, name), bound, rel_tol=1e-3)
    )


def fit_drivetrain(trials: Sequence[Trial], physics: Physics, traits: Traits) -> tuple[DeviceFit, float]:
    """The device's constants, and the seconds by which the label is late.

    A lag that is left in shrinks the fitted efficiency and inertia, to a fifth on an ordinary leg.
    """
    prompt, device = [_on_time(trial, traits) for trial in trials], physics.device
    longest = max(prompt, key=len).rows(0, round(_SECONDS * physics.rate))
    delays = (0.0,) if "ankle_torque" in physics.signals else _LABEL_DELAYS  # a live sensor stays as it will be
    late = min(delays, key=lambda delay: fit_device([advanced(longest, "ankle_torque", delay)], device).misfit)
    return fit_device([advanced(trial, "ankle_torque", late) for trial in prompt], device), late


def calibrated(trials: Sequence[Trial], cam: float | None) -> list[Trial]:
    """The trials with their labels brought half-way to the described cam, if the two all but agree.

    `cam` is the labels' cam over the described one. A few per cent may be the error of either, and split between
    them it costs a quarter as much. More than that is taken to be the cam's.
    """
    gain = 1.0 if cam is None or abs(cam - 1) > _LABEL_GAIN else (1 + cam) / 2
    return [trial.with_signals(ankle_torque=trial["ankle_torque"] / gain) for trial in trials]


def advanced(trial: Trial, signal: str, seconds: float) -> Trial:
    """The trial with one signal moved earlier."""
    time = trial["time"]
    return trial.with_signals(**{signal: np.interp(time + seconds, time, trial[signal])}) if seconds else trial


def _on_time(trial: Trial, traits: Traits) -> Trial:
    """The trial with its current as it acted, and its velocity as it was."""
    trial = advanced(trial, "motor_current", -traits.delay)
    if "motor_velocity" not in trial:
        return trial
    filtered = trial["motor_velocity"]
    unfiltered = filtered + traits.velocity_filter * np.gradient(filtered) * trial.rate
    return advanced(trial.with_signals(motor_velocity=unfiltered), "motor_velocity", traits.velocity_delay)
