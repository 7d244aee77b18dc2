"""Reading a signal between its samples."""

import numpy as np

from dynamics_models.signals import Array

# Signals with nothing between the two sides of a jump.
JUMPING = "foot_contact", "gait_phase", "estimated_phase", "estimated_activity", "status", "proposed_status", "faults"
_JUMP = 0.2  # a larger change from one sample to the next is one


def resampled(name: str, wanted: Array, time: Array, values: Array) -> Array:
    """The signal at the `wanted` times, interpolated linearly. One that jumps holds its value up to each jump."""
    between = np.interp(wanted, time, values)
    if name not in JUMPING:
        return between
    nudge = 0.01 * np.median(np.diff(time))  # rounding must not move a time off its own sample
    before = (np.searchsorted(time, wanted + nudge, side="right") - 1).clip(0)
    on_sample = wanted <= time[before]
    jumps = np.abs(np.diff(values, append=values[-1])) > _JUMP
    return np.where(jumps[before] | on_sample, values[before], between)
