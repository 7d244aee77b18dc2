"""Logs replayed through the controller's own history, as samples to fit and judge models on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dynamics_models.compiled import in_place
from dynamics_models.errors import InputError
from dynamics_models.gait import Preview, Stride, StridePreviewer
from dynamics_models.models.analytical import begin_function, rollout_functions
from dynamics_models.models.graph import Floats
from dynamics_models.models.history import History
from dynamics_models.models.model import Model
from dynamics_models.models.physics import Physics
from dynamics_models.signals import Array
from dynamics_models.training.identify import load_of
from dynamics_models.trial import Trial

Ticks = NDArray[np.int64]


def replay(trial: Trial, history: History, stride: Stride | None, mass: float) -> Iterator[int]:
    """Feed a trial to a history as a controller would, yielding each row's number once it is in."""
    period = 1 / trial.rate
    sensors = [trial[name] for name in history.channels[: history.channels.index("motor_current")]]
    forces = [
        trial[name].tolist() if name in trial else [None] * len(trial) for name in ("grf_prosthesis", "grf_intact")
    ]
    applied = [0.0, *trial["motor_current"].tolist()]
    previewer = None if stride is None else StridePreviewer(stride, mass, period, history.span)
    loads = load_of(trial, mass)
    for row, values in enumerate(np.column_stack(sensors)):
        if previewer is None:
            preview = Preview.of(history.span, 0.0, load=loads[row])
        else:
            preview = previewer.update(forces[0][row], forces[1][row], period)
        history.push(values.tolist(), applied[row], preview, period, True)
        yield row


@dataclass(frozen=True, eq=False)
class Samples:
    """Every tick of some trials, end to end. Windows are gathered on demand, never stored.

    Attributes:
        rows: The history's newest row at each tick.
        outlooks: Its outlook at each tick.
        training: Ticks whose window and horizon lie inside the first part of one trial.
        validation: The same for the last part.
    """

    channels: tuple[str, ...]
    window: int
    horizon: int
    rows: Floats
    outlooks: Floats
    current: Floats
    torque: Floats
    training: Ticks
    validation: Ticks

    @classmethod
    def of(
        cls,
        model: Model,
        trials: Sequence[Trial],
        strides: Sequence[Stride | None],
        horizon: int,
        validation_shares: Sequence[float],
    ) -> "Samples":
        """Replay each trial, against its stride, through the history that `model` uses."""
        total, mass = sum(map(len, trials)), model.physics.mass
        blank = model.new_history(horizon)
        window = len(blank.window)
        rows = np.empty((total, len(blank.channels)), np.float32)
        outlooks = np.empty((total, *blank.outlook.shape), np.float32)
        training, validation, first = [], [], 0
        for trial, stride, share in zip(trials, strides, validation_shares):
            history = model.new_history(horizon)
            newest = history.window[-1]
            for row in replay(trial, history, stride, mass):
                rows[first + row], outlooks[first + row] = newest, history.outlook
            split, end = first + round(len(trial) * (1 - share)), first + len(trial)
            training.append(np.arange(first + window, split - horizon))
            validation.append(np.arange(split + window, end - horizon))
            first = end
        current, torque = (
            np.concatenate([t[name] for t in trials], dtype=np.float32) for name in ("motor_current", "ankle_torque")
        )
        return cls(
            blank.channels,
            window,
            horizon,
            rows,
            outlooks,
            current,
            torque,
            np.concatenate(training),
            np.concatenate(validation),
        )

    def require_enough(self) -> None:
        """Raise if there is too little to train on."""
        if len(self.training) < 150 or len(self.validation) < 25:
            raise InputError("the trials are too short to train on; log at least 10 s in one piece")

    def channel(self, name: str) -> Floats:
        """One channel at every tick."""
        return self.rows[:, self.channels.index(name)]

    def features(self, ticks: Ticks) -> Floats:
        """`History.features` at these ticks."""
        width = len(self.channels)
        windows = sliding_window_view(self.rows.reshape(-1), self.window * width)[(ticks - self.window + 1) * width]
        return np.hstack([windows, self.outlooks[ticks].reshape(len(ticks), -1)])

    def currents(self, ticks: Ticks) -> Floats:
        """The currents that followed, A."""
        return sliding_window_view(self.current, self.horizon)[ticks]

    def outputs(self, ticks: Ticks) -> Floats:
        """The torques (Nm) and angles (rad) that followed."""
        series = self.torque, self.channel("ankle_angle")
        return np.hstack([sliding_window_view(values, self.horizon)[ticks + 1] for values in series])

    def physics_outputs(self, physics: Physics, ticks: Ticks, extra_current: float = 0.0) -> Array:
        """The analytical model's forecasts under the logged currents plus `extra_current` (A)."""
        begin = begin_function(physics, self.channels, self.window, self.outlooks.shape[1] - 1, self.horizon)
        rollout = rollout_functions(physics, self.horizon)[0]
        outputs = np.empty((len(ticks), 2 * self.horizon))
        for first in range(0, len(ticks), 8192):
            part = ticks[first : first + 8192]
            start = np.empty((len(part), begin.nnz_out(0)))
            in_place(begin.map(len(part)), [self.features(part).astype(float)], [start])()
            currents = self.currents(part).astype(float) + extra_current
            in_place(rollout.map(len(part)), [start, currents], [outputs[first : first + 8192]])()
        return outputs
