"""The steps that all training shares."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from dynamics_models.data.trial import Trial
from dynamics_models.device import Device
from dynamics_models.errors import InputError, choose, require_extra
from dynamics_models.models.analytical import AnalyticalModel
from dynamics_models.models.info import ModelInfo
from dynamics_models.models.learned import LearnedModel
from dynamics_models.models.model import Model
from dynamics_models.models.physics import LAGS, Physics
from dynamics_models.models.storage import MODEL_NAMES
from dynamics_models.models.torque_network import TorqueNetwork
from dynamics_models.progress import Progress, silent
from dynamics_models.signals import Array
from dynamics_models.training import authority
from dynamics_models.training.adoption import adopt, forecasts_at
from dynamics_models.training.corpus import Corpus, as_listed
from dynamics_models.training.groundwork import Groundwork, identified
from dynamics_models.training.held_out import held_out_errors, scored_horizon, spread_ticks
from dynamics_models.training.samples import Samples, Ticks
from dynamics_models.training.settings import Training
from dynamics_models.training.unweighed import Followed
from dynamics_models.training.walking import phase_of

_ABSURD = 100.0  # times the largest label, beyond which a forecast has diverged
_LEAST_SOUND = 0.9  # share of held-out forecasts that must not diverge
_WINDOW_TICKS = 400  # held-out ticks at which a network in the paper's form is run, since each takes a rollout


class Trainer:
    """Fits the physics to some logs once, and then any number of models.

    Args:
        trials: Logs with at least `ankle_angle`, `motor_current` and `ankle_torque`.
        held_out: Whole trials for early stopping, in place of the end of each trial.
        mass: The wearer's, kg; by default from the mean ground force.
        device: The prosthesis's description. Its cam, friction, efficiency and inertia are refitted.
        strides: The reference's mean stride, for all trials or for each; by default the logs' own. For a
            `TerrainReference`, its `profile(mass)`.
        signals: Sensor signals to read; by default those of the ankle's two and the prosthesis's force that every
            trial has.
        rate: Ticks per second, Hz; by default the logs', and at most 100.
        start: An earlier model to match, so that `fit` can fine-tune it: device, signals, rate, window and horizon.
            Asking for others beside it is an error.
        one_leg: False for logs of many legs of one design. Then the description stays as it is, and the estimator
            starts from knowing nothing.
    """

    def __init__(
        self,
        trials: Trial | Sequence[Trial],
        *,
        held_out: Sequence[Trial] = (),
        mass: float | None = None,
        device: Device | None = None,
        strides: Followed | Sequence[Followed] | None = None,
        signals: Sequence[str] | None = None,
        rate: float | None = None,
        settings: Training | None = None,
        start: Model | None = None,
        one_leg: bool = True,
    ) -> None:
        settings = settings or Training()
        if start is not None:
            _require_same_shape(start, signals, rate, settings)
            device = device or start.physics.device
            signals = start.info.signals
            rate = start.rate
            settings = replace(settings, window=start.info.window, horizon=start.info.horizon or settings.horizon)
        self._settings = settings
        self._one_leg = one_leg
        self._corpus = Corpus.of(
            [trials] if isinstance(trials, Trial) else list(trials),
            held_out=held_out,
            mass=mass,
            device=device or Device(),
            strides=strides,
            signals=signals,
            rate=rate,
            settings=settings,
        )

    @cached_property
    def _ground(self) -> Groundwork:
        return identified(self._corpus, self._settings, self._one_leg)

    @property
    def physics(self) -> Physics:
        """As fitted to the logs. That is done when it is first needed, so do it before sharing out `fit`."""
        return self._ground.physics

    @property
    def samples(self) -> Samples:
        """Every tick of the logs, as a model would have seen it."""
        return self._ground.samples

    def matches(self, model: Model) -> bool:
        """Whether a trained network has this trainer's signals, window, horizon and rate."""
        info, settings = model.info, self._settings
        mine = self._corpus.signals, max(settings.window, LAGS), settings.horizon, self._corpus.rate
        return mine == (info.signals, info.window, info.horizon, model.rate)

    def adopt(self, network: TorqueNetwork, hybrid: bool = False) -> Model:
        """Make a model of a network in the paper's form, at this trainer's rate and on its signals."""
        spec = network.spec
        if spec.rate != self.physics.rate:
            raise InputError(f"the network runs at {spec.rate:g} Hz, and cannot be used at {self.physics.rate:g} Hz")
        if missing := [name for name in as_listed(spec.signals) if name not in self._ground.info.signals]:
            raise InputError(f"the network reads {', '.join(missing)}; add it to the trainer's signals")
        if spec.unit == "Nm/kg" and self._ground.report.mass is None:
            raise InputError("the network's torque is per kg, and the logs have no ground force; give the mass")
        model = adopt(network, self._ground.info, self.physics, *self._corpus.heads(self._ground.trials), hybrid)
        ticks = spread_ticks(self.samples, _WINDOW_TICKS)
        outputs = forecasts_at(
            model, self._ground.trials, self._corpus.strides, ticks, scored_horizon(model, self.samples)
        )
        return self._reported(model, ticks, outputs)

    def fit(
        self, name: str, progress: Progress = silent, settings: Training | None = None, start: Model | None = None
    ) -> Model:
        """Train the model called `name`. Of other `settings`, the size, schedule, seed and accelerator count.

        Args:
            start: A model of that name to go on from, at a third of the learning rate.
        """
        choose("model", name, dict.fromkeys(MODEL_NAMES))
        samples, physics, verdict = self.samples, self.physics, self._ground.info.authority
        assert verdict is not None
        ticks = spread_ticks(samples)
        if name == "analytical":
            analytical = AnalyticalModel(physics, ModelInfo(name, physics.signals, authority=verdict, adaptive=True))
            return self._reported(analytical, ticks, samples.physics_outputs(physics, ticks))
        require_extra("torch", "train")
        from dynamics_models.training.network import fit_network

        settings = settings or self._settings
        if start is not None:
            if not (isinstance(start, LearnedModel) and start.info.name == name and self.matches(start)):
                raise InputError(
                    f"{start!r} differs from this trainer's {name} in kind, signals, window, horizon or rate"
                )
            _require_same_size(start, settings)
            settings = replace(
                settings, schedule=replace(settings.schedule, learning_rate=settings.schedule.learning_rate / 3)
            )
        info = replace(self._ground.info, name=name, horizon=samples.horizon)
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

        outputs = predict(ticks, 0.0)
        errors = (outputs - samples.outputs(ticks))[:, samples.horizon :]
        if name != "hybrid":
            loads = samples.outlooks[ticks, :, 2].min(axis=1)
            loaded = ticks[loads >= min(0.5, float(loads.max()))]
            learned = authority.step_response(predict(loaded, 1.0), predict(loaded, 0.0), physics.rate)
            physical = authority.step_response(
                samples.physics_outputs(physics, loaded, 1.0), samples.physics_outputs(physics, loaded), physics.rate
            )
            verdict = authority.judge_network(verdict, physics.device, learned, physical)
        model.info = replace(info, authority=verdict, angle_error=float(np.sqrt(np.mean(errors**2))))
        return self._reported(model, ticks, outputs)

    def _reported(self, model: Model, ticks: Ticks, outputs: Array) -> Model:
        """The model, with the report that its forecasts at these held-out ticks earn it."""
        horizon = scored_horizon(model, self.samples)
        torques = outputs[:, :horizon]
        sound = (np.abs(torques) <= _ABSURD * np.abs(self.samples.torque).max()).all(axis=1)
        phase = np.concatenate([phase_of(trial) for trial in self._corpus.trials])
        errors = held_out_errors(self.samples, phase, ticks[sound], torques[sound]) if sound.any() else {}
        notes = self._ground.report.notes
        verdict = model.info.authority
        assert verdict is not None
        if not sound.all():
            diverged = f"its forecast diverged at {1 - sound.mean():.1%} of held-out ticks"
            notes += (f"{diverged}, which its error leaves out",)
            if sound.mean() < _LEAST_SOUND:
                verdict = replace(verdict, refusal=verdict.refusal or diverged)
        report = replace(self._ground.report, errors=errors, horizon=horizon / model.rate, notes=notes)
        model.info = replace(model.info, authority=verdict, report=report)
        return model


def _require_same_shape(start: Model, signals: Sequence[str] | None, rate: float | None, settings: Training) -> None:
    """Raise if any of these asks for other than `start` has. A setting at its default asks for nothing."""
    info = start.info
    fixed = {
        "signals": (info.signals, signals is None or set(as_listed(signals)) == set(info.signals)),
        "rate": (start.rate, rate in (None, start.rate)),
        "window": (info.window, settings.window in (Training.window, info.window)),
        "horizon": (info.horizon, info.horizon is None or settings.horizon in (Training.horizon, info.horizon)),
    }
    for name, (value, agrees) in fixed.items():
        if not agrees:
            raise InputError(f"{start!r} has the {name} {value}, which fine-tuning cannot change")
    _require_same_size(start, settings)


def _require_same_size(start: Model, settings: Training) -> None:
    if isinstance(start, LearnedModel) and settings.size not in (Training().size, start.size):
        raise InputError(f"{start!r} has the size {start.size}, which fine-tuning cannot change")
