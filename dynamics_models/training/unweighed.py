"""Logs from a leg that has an IMU or the host's phase, and no load cell."""

import numpy as np

from dynamics_models.data.trial import Trial
from dynamics_models.gait import Follower, Stride
from dynamics_models.gait.preview import LOAD
from dynamics_models.gait.profile import Profile
from dynamics_models.signals import GAIT_SIGNALS, GRAVITY, IMU

EXPECTED_FORCE = "force_is_expected"  # a column that marks a trial whose `grf_prosthesis` was not measured
Followed = Stride | Profile


def profile_of(followed: Followed, mass: float) -> Profile:
    """What a controller followed while a trial was logged."""
    return followed if isinstance(followed, Profile) else Profile.of(followed, mass)


def is_unweighed(trial: Trial) -> bool:
    """Whether it has no load cell, but something to stand in for one."""
    return "grf_prosthesis" not in trial and ("gait_phase" in trial or all(name in trial for name in IMU))


def with_expected_force(trial: Trial, followed: Followed, mass: float) -> Trial:
    """With the force that the gait estimator expects, by which fitting tells stance from swing."""
    follower, period = Follower(profile_of(followed, mass), 1 / trial.rate, 1), 1 / trial.rate
    names = [name for name in GAIT_SIGNALS if name in trial]
    rows = np.column_stack([trial[name] for name in names]).tolist()
    loads = np.array([follower.update(dict(zip(names, row)), period).table[0, LOAD] for row in rows])
    return trial.with_signals(**{"grf_prosthesis": loads * mass * GRAVITY, EXPECTED_FORCE: np.ones(len(trial))})
