"""Holding the torque label against the datasheet's torque balance: motor + cam - inertia - friction.

This fit only judges the label and is never part of a model. So it may filter both ways and shift signals in
time, which keeps a leg's delays from passing for errors of scale.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import casadi as ca
import numpy as np
from scipy.ndimage import gaussian_filter1d

from dynamics_models.compiled import Expression, clip
from dynamics_models.data.trial import Trial
from dynamics_models.device import Device
from dynamics_models.errors import InputError
from dynamics_models.signals import Array
from dynamics_models.training.identify import elementwise, label_restates_motion, near_supply, velocity_of

_BLUR = 0.02  # s, the standard deviation of the Gaussian filter on both sides of the balance
_EDGE = 0.1  # s left out at each end of a trial, and around each touch of a hard stop
_SUPPLY_EDGE = 0.04  # s left out around each current that a low battery may have cut, which would shrink every term
_LEAST_SURE = 0.25  # share of a trial that must remain then; otherwise the described supply has to do
_SHIFTS = [0.005 * step for step in (*range(10), -1, -2)]  # s by which the current may be early, or the velocity late
_LEAST_ROWS = 100
_SEARCHED = 30.0  # s of the longest trial on which those two shifts are chosen
_CAM = slice(2, 7)  # the columns of the described cam, and of the shapes by which the real one may differ
_LEAST_SHARE = 0.1  # of the motor's torque that a term must reach, in RMS, for the logs to show its size


@dataclass(frozen=True)
class Balance:
    """The label's terms as multiples of the datasheet's. None where the logs cannot show one.

    Attributes:
        offset: The constant term, Nm, on a locked joint. Elsewhere it is part of the cam's shape.
        current_delay: From the logged current to the label, s.
        velocity_lag: Of the logged velocity behind the label, s.
        misfits: Each trial's RMS of the label that no choice of the terms explains, Nm.
        spread: The label's standard deviation, Nm.
    """

    motor: float
    inertia: float | None
    cam: float | None
    offset: float | None
    current_delay: float
    velocity_lag: float
    misfits: tuple[float, ...]
    spread: float


def fit_balance(trials: Sequence[Trial], device: Device) -> Balance:
    """Regress the label on the terms of the described device."""
    locked = label_restates_motion(trials, device)
    longest = max(trials, key=len)
    searched = _Terms(longest.rows(0, round(_SEARCHED * longest.rate)), device, locked)
    shifts = min(product(_SHIFTS, _SHIFTS), key=lambda pair: _misfit(searched.rows(*pair)))
    blocks = [_Terms(trial, device, locked).rows(*shifts) for trial in trials]
    rows = np.vstack(blocks)
    if len(rows) < _LEAST_ROWS:
        raise InputError("the ankle is beyond its hard stops nearly throughout; check the zero of ankle_angle")
    factors = _solve(rows)
    fitted_cam = rows[:, _CAM] @ factors[_CAM]
    sizes = rows.std(axis=0)
    shown = sizes > _LEAST_SHARE * sizes[0]
    return Balance(
        motor=factors.item(0),
        inertia=factors.item(1) if shown[1] and not locked else None,
        cam=float(np.polyfit(rows[:, 2], fitted_cam, 1)[0]) if shown[2] else None,
        offset=factors.item(-1) if locked else None,
        current_delay=shifts[0],
        velocity_lag=shifts[1],
        misfits=tuple(_rms(block[:, -1] - block[:, :-1] @ factors) for block in blocks),
        spread=float(np.concatenate([trial["ankle_torque"] for trial in trials]).std()),
    )


class _Terms:
    """One trial's filtered terms, Nm."""

    def __init__(self, trial: Trial, device: Device, locked: bool) -> None:
        def terms(angle: Expression, velocity: Expression, current: Expression) -> Expression:
            flowing = clip(current, *device.motor.supply_window(velocity * device.ratio(angle)))
            return ca.vertcat(
                device.torque_per_amp(angle) * flowing,
                device.rotor_inertia(angle) + device.foot_inertia,
                device.cam.torque(angle),
                ca.fabs(device.stops.torque(angle)),
                near_supply(device, angle, velocity, current),
            )

        def blurred(values: Array) -> Array:
            return gaussian_filter1d(values, _BLUR * trial.rate, mode="nearest")

        velocity = velocity_of(trial, device)
        angle = trial["ankle_angle"]
        motor, inertia, cam, stops, limited = elementwise(terms, angle, velocity, trial["motor_current"]).T
        direction = np.tanh(velocity / device.friction.width)
        self._time = trial["time"]
        self._half_tick = 0.5 / trial.rate
        self._motor = blurred(motor)
        self._inertial = blurred(-inertia * np.gradient(velocity) * trial.rate)
        self._friction = [blurred(values) for values in (velocity, direction, direction * np.abs(motor))]
        self._cam = [blurred(values) for values in (cam, angle, angle**2, angle**3, np.maximum(angle, 0) ** 2)]
        self._label = blurred(trial["ankle_torque"])
        if locked:  # the cam cannot be told from the fixture, so it stays as described
            self._label = self._label - self._cam[0]
            self._cam = [np.zeros(len(trial))] * len(self._cam)
        edge = round(_EDGE * trial.rate)
        self._kept = np.convolve(stops, np.ones(2 * edge + 1), "same") == 0
        sure = np.convolve(limited, np.ones(2 * round(_SUPPLY_EDGE * trial.rate) + 1), "same") == 0
        if np.mean(self._kept & sure) > _LEAST_SURE:
            self._kept &= sure
        self._kept[:edge] = self._kept[-edge:] = False

    def rows(self, current_delay: float, velocity_lag: float) -> Array:
        """Columns of motor, inertia, cam, friction, a constant, and last the label."""
        time = self._time
        motor = np.interp(time - current_delay - self._half_tick, time, self._motor)
        inertial, *friction = (np.interp(time + velocity_lag, time, each) for each in (self._inertial, *self._friction))
        return np.column_stack([motor, inertial, *self._cam, *friction, np.ones(len(time)), self._label])[self._kept]


def _solve(rows: Array) -> Array:
    return np.linalg.lstsq(rows[:, :-1], rows[:, -1], rcond=None)[0]


def _misfit(rows: Array) -> float:
    return _rms(rows[:, -1] - rows[:, :-1] @ _solve(rows))


def _rms(values: Array) -> float:
    return float(np.sqrt(np.sum(values**2) / max(len(values), 1)))
