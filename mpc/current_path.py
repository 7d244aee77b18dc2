"""The way from a command to the ankle: what was sent, what flowed, how late, and through what drift."""

import math

from dynamics_models import Forecast, Physics
from dynamics_models.device.response import LONGEST_DELAY
from mpc.delay import DelayLine
from mpc.drift import Drift
from mpc.safety.watchdogs import ResponseWatchdog


class CurrentPath:
    """Translates between the currents that a controller commands and those that its model should see.

    Args:
        actuation_delay: s; None for the one that the model's logs showed.

    Attributes:
        late: The whole delay, in ticks.
        real: The mean current that acted during the last tick, A.
        shown: The same as the model should see it.
        drift: Corrects for wear, if the controller adapts.
    """

    def __init__(self, physics: Physics, horizon: int, actuation_delay: float | None) -> None:
        self._horizon, self._stated = horizon, (actuation_delay or 0.0) * physics.rate
        self._fitted = physics.delay * physics.rate if actuation_delay is None else 0.0
        longest = math.ceil(self._stated + self._fitted + LONGEST_DELAY * physics.rate) + 1
        self._sent, self._flowed = DelayLine(longest), DelayLine(longest)
        self._response = ResponseWatchdog(physics.device, 1 / physics.rate)
        self.late = self.real = self.shown = self._sent_charge = self._flowed_charge = 0.0
        self._measured = False
        self.drift: Drift | None = None

    def add(self, sent: float, measured: float | None, interval: float) -> None:
        """Account for the `interval` seconds since the last call, under these currents (A)."""
        self._sent_charge += sent * interval
        self._flowed_charge += (sent if measured is None else measured) * interval
        if measured is not None:
            self._measured = True

    def end_tick(self, elapsed: float, velocity: float | None) -> bool:
        """Close a tick of `elapsed` s, given the drivetrain's speed. Returns whether the motor runs backward."""
        self._sent.values.append(self._sent_charge / elapsed)
        real = self._sent.late(self._stated) if self._stated and not self._measured else self._flowed_charge / elapsed
        self._flowed.values.append(real)
        self._sent_charge, self._flowed_charge, self._measured = 0.0, 0.0, False
        backward = self._response.reversed(real, velocity, elapsed)
        self.late = self._stated + (unstated := self._response.delay or self._fitted)
        self.real = real = self._flowed.late(unstated) if unstated else real
        self.shown = self.drift.shown(real) if self.drift is not None and self.drift.active else real
        return backward

    def before(self, forecast: Forecast) -> Forecast:
        """A model's forecast as a function of the commands."""
        if self.drift is not None and self.drift.active:
            forecast = self.drift.before(forecast)
        return self._sent.before(forecast, self.late, self._horizon) if self.late else forecast
