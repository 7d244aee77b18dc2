"""A causal, continuous estimate of gait phase, and of whether the wearer is walking at all."""

import numpy as np

from dynamics_models.gait.events import CONTACT, LOADED, LONGEST_STRIDE, SHORTEST_STRIDE
from dynamics_models.gait.stride import POINTS, Stride

_BINS = 1000
_FORCE_SPREAD = 0.18  # body weights; wide, because one step's departure from the mean lasts many samples
_TIMING_SPREAD = 0.012  # cycles by which the same departure moves a flank
_PHASE_DRIFT = 3.0e-4  # cycles² per s
_CADENCE_DRIFT = 1.2e-4  # (cycles/s)² per s
_MISMATCH = 0.3  # body weights from the mean stride that count against walking
_PATIENCE = 0.12  # s of mismatch that end walking
_BLIND = 0.6  # s without the prosthesis's force that end walking


class PhaseTracker:
    """An extended Kalman filter that matches the two ground forces to a mean stride.

    Walking begins at a heel strike that follows a stance and a swing of plausible length, and ends when
    the forces stop looking like the mean stride.

    Attributes:
        phase: Cycles since heel strike, from 0 to 1.
        cadence: Strides per second.
        walking: Whether `phase` means anything.
    """

    def __init__(self, stride: Stride) -> None:
        self.phase, self.cadence, self.walking = 0.0, 1 / stride.period, False
        self._tables = _table(stride.load), _table(stride.intact_load)
        self._swing_share = float(np.mean(stride.load < CONTACT))
        self._usual_cadence = self.cadence
        self._covariance = 0.0, 0.0, 0.0
        self._scale = 1.0  # measured over expected force: a carried load, or a mass that is a little off
        self._mismatch = self._blind = 0.0
        self._contact, self._stepped = False, False
        self._stance = self._swing = 0.0
        self._whole_stance = self._other_lifted = False

    def update(self, load: float | None, intact_load: float | None, elapsed: float) -> None:
        """Advance by `elapsed` seconds and take in the forces, in body weights. None is a missing reading."""
        if self.walking:
            self._filter(load, intact_load, elapsed)
        if load is not None:
            self._blind = 0.0
            self._watch_steps(load, intact_load, elapsed)
            return
        self._blind += elapsed
        self._whole_stance = False
        if self._blind > _BLIND:
            self.walking = self._stepped = False

    def _filter(self, load: float | None, intact_load: float | None, elapsed: float) -> None:
        pp, pc, cc = self._covariance
        pp += elapsed * (2 * pc + elapsed * cc + _PHASE_DRIFT)
        pc += elapsed * cc
        cc += elapsed * _CADENCE_DRIFT
        advance = self.cadence * elapsed
        index = int((self.phase + advance) % 1.0 * _BINS)
        information = pull = worst = 0.0
        for measured, table in (load, self._tables[0]), (intact_load, self._tables[1]):
            if measured is not None:
                expected, slope, weight, tolerance = table[index]
                error = measured / self._scale - expected
                information += slope * slope * weight
                pull += slope * weight * error
                self._scale += 0.3 * elapsed * error * expected
                if not -tolerance < error < tolerance:
                    worst = 1.0
        if not 0.7 < self._scale < 1.4:
            self._scale = min(max(self._scale, 0.7), 1.4)
        share = 100.0 * elapsed  # the spreads are stated for samples 10 ms apart
        if share > 3.0:
            share = 3.0
        shrink = 1 / (1 + pp * information * share)
        pull *= share * shrink
        advance += pp * pull
        if advance > 0:  # phase never runs backward
            self.phase = (self.phase + advance) % 1.0
        if SHORTEST_STRIDE * (cadence := self.cadence + pc * pull) < 1 < LONGEST_STRIDE * cadence:
            self.cadence = cadence
        self._covariance = pp * shrink, pc * shrink, cc - pc * pc * information * share * shrink
        if worst:
            self._mismatch += 0.01 * share
            if self._mismatch > _PATIENCE or elapsed > _BLIND:
                self.walking = False
        elif self._mismatch > 0:
            self._mismatch -= 0.005 * share

    def _watch_steps(self, load: float, intact_load: float | None, elapsed: float) -> None:
        if self._contact:
            self._stance += elapsed
            if load > LOADED:
                self._stepped = True
                if intact_load is None or intact_load < 2 * CONTACT:
                    self._other_lifted = True
            elif load < 0.6 * CONTACT:
                self._contact, self._swing = False, 0.0
        elif load > CONTACT:
            stepped = self._stepped and self._other_lifted
            if not self.walking and stepped and 0.2 < self._swing < 0.9 and self._stance < 1.8:
                self._begin()
            self._whole_stance = self._swing > 0.2
            self._contact, self._stepped, self._other_lifted, self._stance = True, False, False, 0.0
        else:
            self._swing += elapsed

    def _begin(self) -> None:
        if self._whole_stance:
            cadence, spread = 1 / (self._stance + self._swing), 0.04
        else:
            cadence, spread = (self._swing_share / self._swing + self._usual_cadence) / 2, 0.08
        self.phase, self.cadence, self.walking = 0.0, cadence, True
        self._covariance = 0.01**2, 0.0, spread**2
        self._mismatch = 0.0


def _table(load: np.ndarray) -> list[list[float]]:
    """Per phase bin: the expected load, its slope per cycle, a measurement's weight, and the largest normal error."""
    slope = (np.roll(load, -2) - np.roll(load, 2)) * POINTS / 4
    slope *= np.abs(slope) ** 2 / (np.abs(slope) ** 2 + 2.0**2)  # the humps change with speed; trust the flanks
    weight = 1 / (_FORCE_SPREAD**2 + (slope * _TIMING_SPREAD) ** 2)
    tolerance = _MISMATCH + 0.01 * np.abs(slope)
    phases = (np.arange(_BINS + 1) + 0.5) / _BINS
    columns = [np.interp(phases, np.arange(POINTS) / POINTS, c, period=1) for c in (load, slope, weight, tolerance)]
    return np.column_stack(columns).tolist()
