"""The steps that all training shares."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dynamics_models.device import Device
from dynamics_models.errors import InputError, choose, require_extra
from dynamics_models.gait import Stride, heel_strikes
from dynamics_models.models.analytical import AnalyticalModel
from dynamics_models.models.learned import LearnedModel
from dynamics_models.models.model import Model, ModelInfo
from dynamics_models.models.physics import LAGS, PHYSICS_SIGNALS, Physics
from dynamics_models.models.storage import MODEL_NAMES
from dynamics_models.models.torque_network import TorqueNetwork
from dynamics_models.progress import Progress, silent
from dynamics_models.signals import DEFAULT_RATE, require_mass, require_rate
from dynamics_models.training import authority, identify
from dynamics_models.training.adoption import adopt
from dynamics_models.training.analytical import fit_predictor
from dynamics_models.training.logs import at_rate, check_log, common_sensors, delayed, wearer_mass
from dynamics_models.training.samples import Samples
from dynamics_models.training.settings import Training
from dynamics_models.trial import Trial

MAX_TICKS = 3_000_000  # about eight hours at 100 Hz


class Trainer:
    """Fits the physics to some logs once, and then any number of models.

    Args:
        trials: Logs with at least `ankle_angle`, `motor_current` and `ankle_torque`.
        held_out: Whole trials for early stopping, in place of the end of each trial.
        mass: The wearer's, kg; by default from the mean ground force.
        device: The prosthesis's description. Its cam, friction, efficiency and inertia are refitted.
        strides: The reference's mean stride, for all trials or for each; by default the logs' own.
        signals: Sensor signals to read; by default the standard ones that every trial has.
        rate: Ticks per second, Hz; by default the logs', and at most 100.
        start: An earlier model to match, so that `fit` can fine-tune it: device, signals, rate, window and horizon.
    """

    def __init__(
        self,
        trials: Trial | Sequence[Trial],
        *,
        held_out: Sequence[Trial] = (),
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
        shares = [0.0 if held_out else settings.validation_share] * len(trials) + [1.0] * len(held_out)
        trials += held_out
        signals = common_sensors(trials) if signals is None else signals
        signals = tuple(dict.fromkeys(["ankle_angle", *(name for name in signals if name != "motor_current")]))
        device, rate = device or Device(), rate or min(DEFAULT_RATE, *(trial.rate for trial in trials))
        require_rate(rate)
        for trial in trials:
            check_log(trial, signals, device)
        mass = wearer_mass(trials) if mass is None else mass
        require_mass(mass)
        shortest = max(3 * (settings.window + settings.horizon) / rate, 1.0)
        usable = [row for row in zip(trials, _strides(trials, strides, mass), shares) if row[0].duration > shortest]
        if sum(trial.duration * (1 - share) for trial, _, share in usable) < 8:
            raise InputError("the trials are too short to train on; log at least 10 s")
        if (ticks := sum(trial.duration for trial in trials) * rate) > MAX_TICKS:
            raise InputError(f"the trials hold {ticks:,.0f} ticks at {rate:g} Hz, more than the limit of {MAX_TICKS:,}")
        trials = [at_rate(trial, (*signals, "ankle_torque"), rate) for trial, _, _ in usable]
        self._strides, shares = [row[1] for row in usable], [row[2] for row in usable]

        delay = identify.fit_delay(trials, device)
        self._trials = trials = [delayed(trial, delay) for trial in trials]
        heads = [trial.rows(0, round(len(trial) * (1 - share))) for trial, share in zip(trials, shares) if share < 1]
        fitted, efficiency = identify.fit_device(heads, device)
        surprises = identify.current_surprise(heads, device, mass)
        excitation = authority.excitation_of(surprises)
        wearer = identify.UNEXCITED_WEARER if start is None else start.physics.wearer
        if authority.is_excited(excitation, device):
            wearer = identify.fit_wearer(heads, surprises, device, mass)
        observed = tuple(name for name in PHYSICS_SIGNALS if name in signals)
        physics = Physics(fitted, wearer, mass, rate, observed, delay / rate)

        self._settings = settings
        verdict = authority.judge_physics(excitation, efficiency / device.efficiency)
        info = ModelInfo("analytical", signals, max(settings.window, LAGS), authority=verdict)
        self.samples = samples = Samples.of(
            AnalyticalModel(physics, info), trials, self._strides, settings.horizon, shares
        )
        samples.require_enough()
        self.physics = fit_predictor(physics, samples)
        ranges = {name: (float(samples.channel(name).min()), float(samples.channel(name).max())) for name in signals}
        self._info = replace(info, ranges=ranges)

    def matches(self, model: Model) -> bool:
        """Whether a trained network has this trainer's signals, window, horizon and rate."""
        info, mine = model.info, (self._info.signals, self._info.window, self.samples.horizon, self.physics.rate)
        return mine == (info.signals, info.window, info.horizon, model.rate)

    def adopt(self, network: TorqueNetwork, hybrid: bool = False) -> Model:
        """Make a model of a network in the paper's form, at this trainer's rate and on its signals."""
        return adopt(network, self._info, self.physics, self._trials, self._strides, hybrid)

    def fit(
        self, name: str, progress: Progress = silent, settings: Training | None = None, start: Model | None = None
    ) -> Model:
        """Train the model called `name`. Of other `settings`, the size, schedule, seed and accelerator count.

        Args:
            start: A model of that name to go on from, at a third of the learning rate.
        """
        choose("model", name, dict.fromkeys(MODEL_NAMES))
        samples, physics, verdict = self.samples, self.physics, self._info.authority
        assert verdict is not None
        if name == "analytical":
            return AnalyticalModel(physics, ModelInfo(name, physics.signals, authority=verdict))
        require_extra("torch", "train")
        require_extra("onnx", "train")
        from dynamics_models.training.network import fit_network

        settings = settings or self._settings
        if start is not None:
            if not (isinstance(start, LearnedModel) and start.info.name == name and self.matches(start)):
                raise InputError(
                    f"{start!r} differs from this trainer's {name} in kind, signals, window, horizon or rate"
                )
            settings = replace(
                settings, schedule=replace(settings.schedule, learning_rate=settings.schedule.learning_rate / 3)
            )
        info = replace(self._info, name=name, horizon=samples.horizon)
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


def _strides(trials: list[Trial], given: Stride | Sequence[Stride] | None, mass: float) -> Sequence[Stride | None]:
    if not all("grf_prosthesis" in trial for trial in trials):
        return [None] * len(trials)
    if given is None:
        if not any(len(heel_strikes(identify.load_of(trial, mass))) > 2 for trial in trials):
            return [None] * len(trials)
        given = Stride.mean_of(*(trial for trial in trials if trial.duration > 1), mass=mass)
    if isinstance(given, Stride):
        return [given] * len(trials)
    if len(given) != len(trials):
        raise InputError(f"give one stride, or one for each of the {len(trials)} trials, not {len(given)}")
    return given
