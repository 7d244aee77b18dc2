"""Trials filtered, resampled and split as the protocol says. Windows are gathered on demand, never stored."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dynamics_models.data.resampling import resampled
from dynamics_models.data.trial import Trial
from dynamics_models.errors import InputError
from dynamics_models.filters import causal_low_pass, low_pass
from dynamics_models.gait.events import heel_strikes, strides
from dynamics_models.signals import GRAVITY, Array, require_mass
from dynamics_models.study.protocol import FILTER_ORDER, INPUTS, Protocol
from dynamics_models.training.logs import common_sensors, has_ground_force, wearer_mass
from dynamics_models.training.samples import Ticks

Part = Literal["training", "validation", "test"]
Filtering = Literal["zero-phase", "causal", "unfiltered"]
_SHORTEST = 2.0  # s; shorter pieces of a split recording are left out
_STRETCH = 1.0  # s that are scored as one, in a trial with no strides


class Dataset:
    """Every sample of some trials, end to end.

    Args:
        held_out: Trials that are wholly for testing. With any, the others are only trained and validated on.
        mass: The wearer's, kg; by default each trial's own, from its ground force. If no trial has one, as on a
            bench, the torque stays in Nm.

    Attributes:
        inputs: Shape (samples, signals), in SI units.
        torque: In `unit`, which is "Nm/kg" or "Nm".
        mass: What each sample's torque in Nm was divided by.
        force: Under the prosthesis, N; NaN in a trial that shows no steps.
        ranges: Of the torque in each sample's trial.
        cycles: First and last fractional sample of each whole stride in the test parts, or of each second if their
            trial shows no steps.
    """

    def __init__(
        self,
        trials: Sequence[Trial],
        held_out: Sequence[Trial] = (),
        *,
        protocol: Protocol | None = None,
        signals: Sequence[str] | None = None,
        mass: float | None = None,
    ) -> None:
        self.protocol = protocol = protocol or Protocol()
        trials, held_out = ([t for t in group if t.duration >= _SHORTEST] for group in (trials, held_out))
        self.trials = [*trials, *held_out]
        if not self.trials:
            raise InputError(f"the study needs at least one trial of {_SHORTEST:g} s or more")
        self.signals = tuple(signals or common_sensors(self.trials, INPUTS))
        for trial in self.trials:
            trial.require("ankle_torque", *self.signals)
            if trial.rate < 0.99 * protocol.rate:
                raise InputError(f"{trial.name} is sampled at {trial.rate:g} Hz, below the study's {protocol.rate:g}")
        if mass is not None:
            require_mass(mass)
        if not self.signals:
            raise InputError(f"the trials share none of the inputs {', '.join(INPUTS)}; name others as `signals`")
        known = [mass or (wearer_mass([trial]) if has_ground_force([trial]) else 0.0) for trial in self.trials]
        self.unit: Literal["Nm", "Nm/kg"] = "Nm/kg" if any(known) else "Nm"
        usual = sum(known) / np.count_nonzero(known) if any(known) else 1.0
        self.masses = [each or usual for each in known]
        lengths = [len(self._rows(trial)) for trial in self.trials]
        self.inputs = self.filtered(self.signals, protocol.cutoffs, "zero-phase")
        self.mass = np.repeat(self.masses, lengths)
        self.torque = self.filtered(["ankle_torque"], protocol.cutoffs, "zero-phase")[:, 0] / self.mass
        self.force = np.concatenate([self._force(*each) for each in zip(self.trials, self.masses)])

        ends = np.cumsum(lengths)
        test_share = np.array([0.0 if held_out else protocol.test_share] * len(trials) + [1.0] * len(held_out))
        test = ends - np.round(test_share * lengths).astype(int)
        validation = np.maximum(
            test - np.round(protocol.validation_share * np.array(lengths)).astype(int), ends - lengths
        )
        self.bounds = np.column_stack([ends - lengths, validation, test, ends])
        self.ranges = np.repeat([np.ptp(self.torque[a:b]) for a, b in self.bounds[:, [0, 3]]], lengths)
        load = self.force / self.mass / GRAVITY
        self.cycles = np.vstack([first + self._cycles(load[first:end]) for first, end in self.bounds[:, 2:]])

    def _force(self, trial: Trial, mass: float) -> Array:
        if "grf_prosthesis" not in trial or len(heel_strikes(trial["grf_prosthesis"] / (mass * GRAVITY))) < 2:
            return np.full(len(self._rows(trial)), np.nan)
        return self._filtered(trial, "grf_prosthesis", self.protocol.cutoffs, "zero-phase")

    def _cycles(self, load: Array) -> Array:
        if not np.isnan(load).any():
            return strides(load, self.protocol.rate)
        edges = np.arange(0, len(load) - 1, round(_STRETCH * self.protocol.rate))
        return np.column_stack([edges[:-1], edges[1:]])

    def _rows(self, trial: Trial) -> Array:
        return np.arange(0, len(trial) - 1 + 1e-6, trial.rate / self.protocol.rate)

    def filtered(self, signals: Sequence[str], cutoffs: Mapping[str, float], how: Filtering) -> Array:
        """These signals at the study's rate. "causal" and "unfiltered" are what a device could have."""
        blocks = [[self._filtered(trial, name, cutoffs, how) for name in signals] for trial in self.trials]
        return np.vstack([np.column_stack(block) for block in blocks])

    def _filtered(self, trial: Trial, name: str, cutoffs: Mapping[str, float], how: Filtering) -> Array:
        values = trial[name]
        if name in cutoffs and how != "unfiltered":
            run = low_pass if how == "zero-phase" else causal_low_pass
            values = run(values, cutoffs[name], trial.rate, FILTER_ORDER)
        return resampled(name, self._rows(trial), np.arange(len(values)), values)

    def targets(self, part: Part, window: int, lead: int) -> Ticks:
        """The samples of a part that have a whole window behind them.

        A test window may reach back into the validation part, but none holds a training sample.
        """
        column, reach = ("training", "validation", "test").index(part), window + lead - 1
        spans = [(max(row[column], row[min(column, 1)] + reach), row[column + 1]) for row in self.bounds]
        targets = np.concatenate([np.arange(*span) for span in spans])
        if len(targets) < 2:
            raise InputError(f"the trials' {part} parts are too short for a window of {window} and a lead of {lead}")
        return targets


def windows(values: Array, targets: Ticks, window: int, lead: int) -> Array:
    """The window of rows that ends `lead` before each target: shape (targets, window, signals)."""
    return sliding_window_view(values, window, axis=0)[targets - lead - window + 1].swapaxes(1, 2)
