"""Logs replayed through the controller's own history, as samples to fit and judge models on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dynamics_models.compiled import in_place
from dynamics_models.data.trial import Trial
from dynamics_models.errors import InputError
from dynamics_models.estimation.estimator import HEARD
from dynamics_models.gait import Follower, Preview
from dynamics_models.models.analytical import PhysicsKernels, without_stops
from dynamics_models.models.graph import Floats
from dynamics_models.models.history import PRESENT, Replayed, Shape, channels
from dynamics_models.models.model import Model
from dynamics_models.models.physics import Physics
from dynamics_models.signals import FEET, GAIT_SIGNALS, GRAVITY, Array
from dynamics_models.training.unweighed import EXPECTED_FORCE, Followed, profile_of

Ticks = NDArray[np.int64]
_CHUNK = 8192  # ticks that are evaluated at once
_MAPPED = 256  # the same for CasADi, which is slow to set up for more


def replay(trial: Trial, history: Replayed, stride: Followed | None, mass: float) -> Iterator[int]:
    """Feed a trial to a history as a controller would, yielding each row's number once it is in."""
    period, signals = 1 / trial.rate, history.shape.signals
    # The estimator and the reference use every sensor, whether or not the model reads it. The label is no sensor.
    further = [name for name in HEARD if name in trial and name not in (*signals, "ankle_torque")]
    columns = {name: trial[name] for name in (*signals, *further, *GAIT_SIGNALS) if name in trial}
    if EXPECTED_FORCE in trial:
        columns["grf_prosthesis"] = np.full(len(trial), np.nan)
    feet = [name for name in FEET if name in columns]
    applied = [0.0, *trial["motor_current"].tolist()]
    follower = None if stride is None else Follower(profile_of(stride, mass), period, history.span)
    for row, values in enumerate(map(np.ndarray.tolist, np.column_stack(list(columns.values())))):
        read = dict(zip(columns, values))
        zeroed = read | {name: read[name] - history.offset(name) for name in feet}
        if follower is None:
            load = max(zeroed["grf_prosthesis"], 0.0) / (mass * GRAVITY) if "grf_prosthesis" in feet else 1.0
            preview = Preview.of(history.span, 0.0, load=load)
        else:
            preview = follower.update(zeroed, period)
        history.push(values, applied[row], preview, period, True, {name: read[name] for name in further})
        yield row


@dataclass(frozen=True, eq=False)
class Samples:
    """Every tick of some trials, end to end. Windows are gathered on demand, never stored.

    Attributes:
        rows: The history's newest row at each tick.
        outlooks: Its outlook at each tick.
        presents: Its `present` at each tick.
        coming: The currents that followed each tick, as its forecast would have taken those commands, A.
        torque: The label, with `angle` the encoder's reading.
        training: Ticks whose window and horizon lie inside the first part of one trial.
        validation: The same for the last part.
    """

    shape: Shape
    rows: Floats
    outlooks: Floats
    presents: Floats
    coming: Floats
    torque: Floats
    angle: Floats
    training: Ticks
    validation: Ticks

    @classmethod
    def of(
        cls,
        model: Model,
        trials: Sequence[Trial],
        strides: Sequence[Followed | None],
        horizon: int,
        validation_shares: Sequence[float],
    ) -> Samples:
        """Replay each trial, against its stride, through the history that `model` uses."""
        total, mass = sum(map(len, trials)), model.physics.mass
        blank = model.new_history(horizon)
        window = len(blank.window)
        rows = np.empty((total, len(blank.channels)), np.float32)
        outlooks = np.empty((total, *blank.outlook.shape), np.float32)
        presents = np.empty((total, PRESENT), np.float32)
        coming = np.empty((total, horizon), np.float32)
        training, validation, first = [], [], 0
        for trial, stride, share in zip(trials, strides, validation_shares):
            history = model.new_history(horizon)
            commands = np.pad(trial["motor_current"], (0, horizon), "edge")
            newest = history.window[-1]
            for row in replay(trial, history, stride, mass):
                rows[first + row], outlooks[first + row] = newest, history.outlook
                presents[first + row] = history.features[-PRESENT:]
                coming[first + row] = history.acting(commands[row : row + horizon])
            split, end = first + round(len(trial) * (1 - share)), first + len(trial)
            training.append(np.arange(first + window, split - horizon))
            validation.append(np.arange(split + window, end - horizon))
            first = end
        torque, angle = (
            np.concatenate([t[name] for t in trials], dtype=np.float32) for name in ("ankle_torque", "ankle_angle")
        )
        return cls(
            blank.shape,
            rows,
            outlooks,
            presents,
            coming,
            torque,
            angle,
            np.concatenate(training),
            np.concatenate(validation),
        )

    @property
    def channels(self) -> tuple[str, ...]:
        """The columns of `rows`."""
        return channels(self.shape.signals)

    @property
    def window(self) -> int:
        """Ticks of history in the features."""
        return self.shape.rows

    @property
    def horizon(self) -> int:
        """Ticks of outputs."""
        return self.shape.horizon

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
        return np.hstack([windows, self.outlooks[ticks].reshape(len(ticks), -1), self.presents[ticks]])

    def currents(self, ticks: Ticks) -> Floats:
        """The currents that followed, as a forecast takes them, A."""
        return self.coming[ticks]

    def outputs(self, ticks: Ticks) -> Floats:
        """The torques (Nm) and angles (rad) that followed."""
        series = self.torque, self.angle
        return np.hstack([sliding_window_view(values, self.horizon)[ticks + 1] for values in series])

    def evaluated(self, law: ca.Function, ticks: Ticks, *others: Array) -> Array:
        """A function of the features at each of these ticks, and of the same row of any other arrays."""
        inputs = [np.zeros((_MAPPED, law.nnz_in(index))) for index in range(law.n_in())]
        output, results = np.zeros((_MAPPED, law.nnz_out(0))), np.empty((len(ticks), law.nnz_out(0)))
        run = in_place(law.map(_MAPPED), inputs, [output])
        for first in range(0, len(ticks), _MAPPED):
            part, count = slice(first, first + _MAPPED), min(len(ticks) - first, _MAPPED)
            for buffer, rows in zip(inputs, (self.features(ticks[part]), *(other[part] for other in others))):
                buffer[:count] = rows
            run()
            results[part] = output[:count]
        return results

    def physics_outputs(
        self, physics: Physics, ticks: Ticks, extra_current: float = 0.0, affine: bool = False
    ) -> Array:
        """The analytical model's forecasts under the logged currents plus `extra_current` (A).

        Args:
            affine: Linearise it about the present current first, as the networks with a learned response do.
        """
        physics = without_stops(physics) if affine else physics
        kernels = PhysicsKernels(replace(self.shape, physics=physics))
        outputs = np.empty((len(ticks), 2 * self.horizon))
        for first in range(0, len(ticks), _CHUNK):
            part = ticks[first : first + _CHUNK]
            start, currents = kernels.begin(self.features(part)), self.currents(part) + extra_current
            if affine:
                matrix = kernels.linearize(start, self.channel("motor_current")[part, None])
                matrix = matrix.reshape(len(part), self.horizon + 1, -1)
                outputs[first : first + _CHUNK] = np.einsum("ij,ijk->ik", currents, matrix[:, :-1]) + matrix[:, -1]
            else:
                outputs[first : first + _CHUNK] = kernels.rollout(start, currents)
        return outputs
