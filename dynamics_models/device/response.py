"""How late, and with what sign, the drivetrain answers its current."""

import numpy as np

from dynamics_models.device.description import Device
from dynamics_models.signals import Array

SLOWEST_PERIOD = 0.02  # s; over longer ticks the springs hide the rotor's answer
LONGEST_DELAY = 0.04  # s


class ResponseTest:
    """Fits the drivetrain's acceleration to the current under each candidate delay and sign.

    It compares second differences, in which the smooth forces of the wearer and the springs all but vanish.

    Attributes:
        delays: Of each candidate, in ticks; the first is 0.
        signs: Of each candidate: 1, or -1 for a motor that answers backward.
        lead_in: Samples at the start of a stretch that only serve as the past of later ones.
    """

    def __init__(self, device: Device, period: float, longest_delay: float = LONGEST_DELAY) -> None:
        longest = round(longest_delay / period)
        delays = np.linspace(0, longest, min(2 * longest, 30) + 1)
        self.delays, self.signs = np.tile(delays, 2), np.repeat([1.0, -1.0], len(delays))
        felt = self.delays + min(device.motor.current_lag / period, 1.0)
        shares = self.signs[:, None] * np.maximum(1 - np.abs(np.arange(longest + 2) - felt[:, None]), 0)
        self._filters = np.array([np.convolve(row, [1, -2, 1]) for row in shares] + [np.zeros(longest + 4)])
        self.lead_in = longest + 3
        self._amps = 1 / device.acceleration_per_amp
        self._least = 0.05 * device.motor.largest_current

    def misfits(self, currents: Array, accelerations: Array) -> Array:
        """Mean square misfit, A², of each candidate and, last, of no answer at all.

        Args:
            currents: Mean over each tick, A.
            accelerations: Of the drivetrain's output over the same ticks, rad/s².
        """
        rows = np.arange(self.lead_in, len(currents)) - np.arange(self.lead_in + 1)[:, None]
        kinks = (accelerations[2:] - 2 * accelerations[1:-1] + accelerations[:-2])[self.lead_in - 2 :]
        errors = self._filters.dot(currents[rows]) - self._amps * kinks
        return np.einsum("ij,ij->i", errors, errors) / len(kinks)

    def best_fit(self, currents: Array, accelerations: Array) -> tuple[float, float, float]:
        """Regress freely: the answer over the described one, its delay in ticks, and the correlation's size."""
        misfits = self.misfits(currents, accelerations)
        forward, backward = np.split(misfits[:-1], 2)
        shared, spread = (backward - forward) / 4, (backward + forward) / 2 - misfits[-1] + 1e-18
        best = int(np.argmax(shared**2 / spread))
        fit = abs(shared[best]) / np.sqrt(spread[best] * misfits[-1] + 1e-30)
        return float(shared[best] / spread[best]), self.delays.item(best), float(fit)

    def verdict(self, misfits: Array, present: int = 0) -> int:
        """The candidate to believe: `present`, unless another explains a clear answer far better."""
        best = int(misfits[:-1].argmin())
        clear = misfits[-1] > self._least**2 and misfits[best] < 0.4 * min(misfits[-1], misfits[present])
        return best if clear else present
