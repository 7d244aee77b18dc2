"""Learning how far the drivetrain has drifted from its model: wear, a shifted cam, a cold motor."""

from functools import lru_cache

import casadi as ca
import numpy as np

from dynamics_models import Adaptation, Device, Forecast, History, Preview
from dynamics_models.compiled import clip, function, in_place
from dynamics_models.gait.preview import ANGLE, LOAD, USUAL
from dynamics_models.models.forecast import MappedForecast
from dynamics_models.models.physics import slopes

# One standard deviation of each error beforehand: cam scale, cam shift (rad), motor scale, friction scale, offset (Nm).
_PRIOR = np.array([0.08, 0.03, 0.1, 0.5, 1.0])
_NOISE = 6.0  # Nm a sample; wide, since the samples of one swing are alike
_BATCH = 25  # samples between fits
_UNLOADED = 0.02  # body weights
_DEADBAND = 0.015  # Nm/kg of explained error that is left alone, as a sound model shows that much


class Drift:
    """Regresses the observer's error on the terms of its law, wherever the true torque is known.

    That is in swing, where it is next to nothing, and throughout if there is a torque sensor. The drifted device
    behaves as the modelled one would under another current, `scale * current + offsets`, so that is the current
    that the history and the model are shown. It corrects learned models just as it does the physics.

    Attributes:
        active: Whether there is any drift to correct.
        offsets: A, for each coming tick.
    """

    def __init__(self, device: Device, history: History, adaptation: Adaptation, mass: float, period: float) -> None:
        self._keep, self._deadband, self._bound = 1 - adaptation.rate / 2, _DEADBAND * mass, adaptation.bound * mass
        self._errors, self._row, self._currents = np.zeros(len(_PRIOR)), np.zeros(len(_PRIOR) + 1), np.zeros(2)
        self.active, self.scale, self.offsets = False, 1.0, np.zeros(history.horizon)
        sample, offsets = _functions(device, history.channels, history.span, history.horizon, period, self._bound)
        self._sample = in_place(sample, [history.window[-2:], self._currents], [self._row])
        self._look_ahead = in_place(offsets, [history.window[-1], history.targets, self._errors], [self.offsets])
        self._identity = np.eye(history.horizon)
        self._rows: list[list[float]] = []
        self._moments, self._count = np.zeros((len(_PRIOR) + 1,) * 2), 0.0
        self._measured: float | None = None

    def shown(self, applied: float) -> float:
        """The current (A) under which the modelled device would have done what this one did in the last tick."""
        return self.scale * applied + self.offsets.item(0)

    def before(self, forecast: Forecast) -> Forecast:
        """A model's forecast as a function of the real device's currents."""
        return MappedForecast(forecast, self.scale * self._identity, self.offsets)

    def update(self, preview: Preview, measured: float | None, load: float, applied: float, shown: float) -> None:
        """Take a sound tick's measured torque (Nm), load, and real and shown currents (A)."""
        last, self._measured, truth = self._measured, measured, None
        if measured is not None and last is not None:
            truth = (measured + last) / 2
        elif load < _UNLOADED and preview.table.item(0, LOAD) < _UNLOADED:
            truth = preview.table.item(0, USUAL)
        if truth is not None:
            self._currents[:] = applied, shown
            self._sample()
            row = self._row.tolist()
            row[-1] -= truth
            if abs(row[-1]) < self._bound:  # more than that is a fault, not drift
                self._rows.append(row)
                if len(self._rows) == _BATCH:
                    self._fit()
        if self.active:
            self._look_ahead()

    def _fit(self) -> None:
        rows, self._rows = np.array(self._rows), []
        self._moments = self._keep * self._moments + rows.T.dot(rows)
        self._count = self._keep * self._count + _BATCH
        gram = self._moments[:-1, :-1]
        errors = np.linalg.solve(gram + np.diag((_NOISE / _PRIOR) ** 2), self._moments[-1, :-1])
        share = 1 - (self._deadband**2 * self._count / (errors.dot(gram).dot(errors) + 1e-9)) ** 2
        self._errors[:] = max(share, 0.0) * errors.clip(-3 * _PRIOR, 3 * _PRIOR)
        self.active, self.scale, self.offsets[:] = bool(share > 0), 1 - self._errors.item(2), 0.0


@lru_cache(maxsize=32)
def _functions(
    device: Device, channels: tuple[str, ...], span: int, horizon: int, period: float, bound: float
) -> tuple[ca.Function, ca.Function]:
    """One row of the regression from the last two ticks; and the offsets from the fitted errors."""
    q, v, i = ca.SX.sym("angle"), ca.SX.sym("velocity"), ca.SX.sym("current")
    cam, motor = device.cam.torque(q) + 0 * q, device.torque_per_amp(q) * i
    friction = device.friction.torque(v, motor / device.efficiency)
    terms = function([q, v, i], [ca.vertcat(cam, ca.jacobian(cam, q), motor, friction, 1)])

    rows, currents = ca.SX.sym("rows", len(channels), 2), ca.SX.sym("currents", 2)
    mean = dict(zip(channels, ca.vertsplit(ca.sum2(rows) / 2)))
    hidden = device.torque_per_amp(mean["ankle_angle"]) * (currents[0] - currents[1])
    uncorrected = rows[channels.index("estimated_torque"), 1] + hidden
    sample = ca.vertcat(terms(mean["ankle_angle"], mean["velocity"], currents[0]), uncorrected)

    row, table, errors = (
        ca.SX.sym("row", len(channels)),
        ca.SX.sym("table", 4, span + 1),
        ca.SX.sym("errors", len(_PRIOR)),
    )
    now, offsets = dict(zip(channels, ca.vertsplit(row))), []
    expected = slopes(ca.horzsplit(table[ANGLE, :]), period)
    for j in range(horizon):
        angle = now["ankle_angle"] + (table[ANGLE, j] + table[ANGLE, j + 1]) / 2 - table[ANGLE, 0]
        values = terms(angle, now["velocity"] + (expected[j] + expected[j + 1]) / 2 - expected[0], now["motor_current"])
        error = ca.dot(values, errors) - values[2] * errors[2]  # the motor's share is in `scale`
        offsets.append(-clip(error, -bound, bound) / device.torque_per_amp(now["ankle_angle"]))
    return function([rows, currents], [sample]), function([row, table, errors], [ca.vertcat(*offsets)])
