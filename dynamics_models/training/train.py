"""`train`: from logged trials to a model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dynamics_models.device import Device
from dynamics_models.errors import InputError, choose, require_extra
from dynamics_models.gait import Stride, heel_strikes
from dynamics_models.models.analytical import AnalyticalModel
from dynamics_models.models.learned import LearnedModel
from dynamics_models.models.model import Model, ModelInfo
from dynamics_models.models.physics import PHYSICS_SIGNALS, Physics
from dynamics_models.models.storage import MODEL_NAMES
from dynamics_models.progress import Progress, silent
from dynamics_models.signals import DEFAULT_RATE, SENSORS, require_mass, require_rate
from dynamics_models.training import authority, identify
from dynamics_models.training.analytical import fit_predictor
from dynamics_models.training.logs import at_rate, check_log, delayed, wearer_mass
from dynamics_models.training.samples import Samples
from dynamics_models.training.settings import Training
from dynamics_models.trial import Trial


class Trainer:
    """Fits the physics to some logs once, and then any number of models.

    Args:
        trials: Logs with at least `ankle_angle`, `motor_current` and `ankle_torque`.
        mass: The wearer's, kg; by default from the mean ground force.
        device: The prosthesis's description. Its cam, friction, efficiency and inertia are refitted.
        strides: The reference's mean stride, for all trials or for each; by default the logs' own.
        signals: Sensor signals to read; by default the standard ones that every trial has.
        rate: Ticks per second, Hz; by default the logs', and at most 100.
        start: An earlier model to fine-tune. It sets the device, signals, rate, window, horizon and size.
    """

    def __init__(
        self,
        trials: Trial | Sequence[Trial],
        *,
        mass: float | None = None,
        device: Device | None = None,
        strides: Stride | Sequence[Stride] | None = None,
        signals: Sequence[str] | None = None,
        rate: float | None = None,
        settings: Training | None = None,
        start: Model | None = None,
    ) -> None:
        trials, settings = [trials] if isinstance(trials, Trial) else list(trials), settings or Training()
        if not trials:
            raise InputError("training needs at least one trial")
        if start is not None:
            device, signals, rate = device or start.physics.device, start.info.signals, start.rate
            settings = replace(settings, window=start.info.window, horizon=start.info.horizon or settings.horizon)
        if signals is None:
            signals = [name for name in SENSORS if all(name in trial for trial in trials)]
        signals = tuple(dict.fromkeys(["ankle_angle", *(name for name in signals if name != "motor_current")]))
        device, rate = device or Device(), rate or min(DEFAULT_RATE, *(trial.rate for trial in trials))
        mass = wearer_mass(trials) if mass is None else mass
        require_mass(mass)
        require_rate(rate)
        for trial in trials:
            check_log(trial, signals, device)
        trials = [at_rate(trial, (*signals, "ankle_torque"), rate) for trial in trials]
        per_trial = _strides(trials, strides, mass)
        kept = [index for index, trial in enumerate(trials) if len(trial) > 2 * (settings.window + settings.horizon)]
        trials, per_trial = [trials[index] for index in kept], [per_trial[index] for index in kept]
        if sum(trial.duration for trial in trials) < 10:
            raise InputError("the trials are too short to train on; log at least 10 s")

        delay = identify.fit_delay(trials, device)
        trials = [delayed(trial, delay) for trial in trials]
        heads = [trial.rows(0, round(len(trial) * (1 - settings.validation_share))) for trial in trials]
        fitted, efficiency = identify.fit_device(heads, device)
        surprises = identify.current_surprise(heads, device, mass)
        excitation = authority.excitation_of(surprises)
        wearer = identify.UNEXCITED_WEARER
        if authority.is_excited(excitation, device):
            wearer = identify.fit_wearer(heads, surprises, device, mass)
        physics = Physics(
            fitted, wearer, mass, rate, tuple(name for name in PHYSICS_SIGNALS if name in signals), delay / rate
        )

        self._settings, self._start = settings, start
        self._info = ModelInfo(
            "analytical",
            signals,
            settings.window,
            authority=authority.judge_physics(excitation, efficiency / device.efficiency),
        )
        self.samples = Samples.of(
            AnalyticalModel(physics, self._info), trials, per_trial, settings.horizon, settings.validation_share
        )
        self.samples.require_enough()
        self.physics = fit_predictor(physics, self.samples)

    def fit(self, name: str, progress: Progress = silent, settings: Training | None = None) -> Model:
        """Train the model called `name`. Of other `settings`, the size, schedule, seed and accelerator count."""
        choose("model", name, dict.fromkeys(MODEL_NAMES))
        samples, physics, verdict = self.samples, self.physics, self._info.authority
        assert verdict is not None
        if name == "analytical":
            return AnalyticalModel(physics, ModelInfo(name, physics.signals, authority=verdict))
        require_extra("torch", "train")
        require_extra("onnx", "train")
        from dynamics_models.training.network import fit_network

        start, settings = self._start if isinstance(self._start, LearnedModel) else None, settings or self._settings
        if self._start is not None and self._start.info.name != name:
            raise InputError(f"a {self._start.info.name} model cannot be trained further as a {name}")
        ranges = {s: (float(samples.channel(s).min()), float(samples.channel(s).max())) for s in self._info.signals}
        info = replace(self._info, name=name, horizon=samples.horizon, ranges=ranges)
        epochs = settings.schedule.epochs
        model, predict = fit_network(
            info,
            physics,
            samples,
            settings,
            start,
            lambda epoch, loss: progress(f"training {name}", epoch, epochs, loss),
        )
        progress(f"training {name}", epochs, epochs, None)

        ticks = samples.validation[:: 1 + len(samples.validation) // 4000]
        outputs = predict(ticks, 0.0)
        errors = (outputs - samples.outputs(ticks))[:, samples.horizon :]
        if name != "hybrid":
            loads = samples.outlooks[ticks, :, 2].min(axis=1)
            loaded = ticks[loads >= min(0.5, loads.max())]
            learned = authority.step_response(predict(loaded, 1.0), predict(loaded, 0.0), physics.rate)
            physical = authority.step_response(
                samples.physics_outputs(physics, loaded, 1.0), samples.physics_outputs(physics, loaded), physics.rate
            )
            verdict = authority.judge_network(verdict, physics.device, learned, physical)
        model.info = replace(info, authority=verdict, angle_error=float(np.sqrt(np.mean(errors**2))))
        return model


def train(
    trials: Trial | Sequence[Trial],
    model: str | Model = "gru",
    *,
    mass: float | None = None,
    device: Device | None = None,
    strides: Stride | Sequence[Stride] | None = None,
    signals: Sequence[str] | None = None,
    rate: float | None = None,
    settings: Training | None = None,
    progress: Progress = silent,
) -> Model:
    """Train a model on logged trials. `Trainer` describes the options.

    Args:
        model: "analytical", "ffn", "gru", "da-gru" or "hybrid", or an earlier model to fine-tune.
    """
    name, start = (model, None) if isinstance(model, str) else (model.info.name, model)
    choose("model", name, dict.fromkeys(MODEL_NAMES))
    trainer = Trainer(
        trials, mass=mass, device=device, strides=strides, signals=signals, rate=rate, settings=settings, start=start
    )
    return trainer.fit(name, progress)


def _strides(trials: list[Trial], given: Stride | Sequence[Stride] | None, mass: float) -> Sequence[Stride | None]:
    if not all("grf_prosthesis" in trial for trial in trials):
        return [None] * len(trials)
    if given is None:
        if not any(len(heel_strikes(identify.load_of(trial, mass))) > 2 for trial in trials):
            return [None] * len(trials)
        given = Stride.mean_of(*trials, mass=mass)
    if isinstance(given, Stride):
        return [given] * len(trials)
    if len(given) != len(trials):
        raise InputError(f"give one stride, or one for each of the {len(trials)} trials, not {len(given)}")
    return given
