"""Offline filters. Those that run both ways look ahead, so a controller's inputs never pass through them."""

import numpy as np

from dynamics_models.signals import Array


def low_pass(values: Array, cutoff: float, rate: float, order: int = 2) -> Array:
    """Run a Butterworth filter both ways. A cutoff (Hz) at or above half the rate changes nothing."""
    from scipy.signal import butter, sosfiltfilt

    if cutoff >= rate / 2:
        return values
    return np.asarray(sosfiltfilt(butter(order, cutoff, fs=rate, output="sos"), values))


def causal_low_pass(values: Array, cutoff: float, rate: float, order: int) -> Array:
    """The same filter run forward only, as a device could run it."""
    from scipy.signal import butter, sosfilt

    if cutoff >= rate / 2:
        return values
    return np.asarray(values[0] + sosfilt(butter(order, cutoff, fs=rate, output="sos"), values - values[0]))


def smooth_cycle(values: Array, width: float, points: int | None = None) -> Array:
    """Blur one period by a Gaussian of `width` cycles, and resample it to `points`."""
    spectrum = np.fft.rfft(values)
    spectrum *= np.exp(-2 * (np.pi * width * np.arange(len(spectrum))) ** 2)
    points = points or len(values)
    return np.fft.irfft(spectrum, points) * points / len(values)
