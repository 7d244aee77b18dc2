"""Torque bandwidth on the bench."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dynamics_models import Device, InputError, Trial
from dynamics_models.signals import DEFAULT_RATE, Array
from mpc import Reference, Steppable, TrajectoryReference
from simulation.loop.closed_loop import run_closed_loop
from simulation.plants import BenchPlant

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FREQUENCIES = np.geomspace(0.5, 30.0, 30)  # Hz
_SETTLE, _MEASURE = 1.5, 2.0  # s at each frequency


@dataclass(frozen=True, eq=False)
class FrequencyResponse:
    """Delivered over desired torque, as a complex gain at each frequency (Hz), by controller."""

    frequencies: Array
    gains: Mapping[str, np.ndarray]

    def bandwidth(self, name: str) -> float:
        """The frequency, Hz, up to which the gain stays within ±3 dB and the phase within 45 degrees."""
        gain = self.gains[name]
        strain = np.maximum(np.abs(20 * np.log10(np.abs(gain) + 1e-12)) / 3, np.abs(np.angle(gain)) / (np.pi / 4))
        if not (strain > 1).any():
            return float(self.frequencies[-1])
        span = slice(max((first := int(np.argmax(strain > 1))) - 1, 0), first + 1)
        return float(np.interp(1.0, strain[span], self.frequencies[span])) if first else 0.0

    def to_dataframe(self) -> pd.DataFrame:
        """Each controller's bandwidth."""
        return pd.DataFrame(
            {"bandwidth, Hz": {name: round(self.bandwidth(name), 1) for name in self.gains}}
        ).rename_axis("controller")

    def _repr_html_(self) -> str:
        return self.to_dataframe().to_html()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Gain against frequency, with each bandwidth marked."""
        from dynamics_models.plotting import axes_or_new, colour_of, line_of

        ax = axes_or_new(ax)
        ax.axhspan(-3, 3, color="0.92")
        for name, gain in self.gains.items():
            ax.semilogx(self.frequencies, 20 * np.log10(np.abs(gain) + 1e-12), **line_of(name))
            ax.axvline(self.bandwidth(name), color=colour_of(name), linewidth=0.8, linestyle=":")
        ax.set(xlabel="frequency, Hz", ylabel="torque gain, dB")
        ax.legend(frameon=False, fontsize="small")
        return ax


def gain_at(log: Trial, frequency: float) -> complex:
    """Delivered over desired torque at one frequency (Hz), from a simulated or recorded log of a sine."""
    turn = 2 * np.pi * frequency * log["time"]
    basis = np.column_stack([np.cos(turn), -np.sin(turn), np.ones(len(log))])
    fits = np.linalg.lstsq(basis, np.column_stack([log["ankle_torque"], log["target_torque"]]), rcond=None)[0]
    return complex(*fits[:2, 0]) / complex(*fits[:2, 1])


def frequency_response(
    controllers: Mapping[str, Callable[[Reference], Steppable]],
    device: Device | None = None,
    *,
    amplitude: float = 10.0,
    mean: float = -30.0,
    frequencies: Array = FREQUENCIES,
    rate: float = DEFAULT_RATE,
) -> FrequencyResponse:
    """Track a sine of `amplitude` about `mean` (Nm) at each frequency, with the foot locked.

    Args:
        controllers: By name, functions from a reference to a controller.
    """
    if not (amplitude > 0 and np.min(frequencies) > 0 and np.max(frequencies) < rate / 2):
        raise InputError("the amplitude must be above 0, and the frequencies between 0 and half the rate")
    gains: dict[str, list[complex]] = {name: [] for name in controllers}
    for frequency in np.sort(frequencies):
        reference = TrajectoryReference.sine(amplitude, frequency, mean)
        for name, make in controllers.items():
            log = run_closed_loop(make(reference), BenchPlant(_SETTLE + _MEASURE, device, rate=rate), reference).log
            gains[name].append(gain_at(log.rows(round(_SETTLE * rate)), frequency))
    return FrequencyResponse(np.sort(frequencies), {name: np.array(values) for name, values in gains.items()})
