"""The steps that all training shares."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dynamics_models.device import Device
from dynamics_models.errors import InputError, choose, require_extra
from dynamics_models.estimation.estimator import HEARD
from dynamics_models.gait import Stride, heel_strikes, typical_stride
from dynamics_models.models.analytical import AnalyticalModel
from dynamics_models.models.learned import LearnedModel
from dynamics_models.models.model import Model, ModelInfo
from dynamics_models.models.physics import LAGS, PHYSICS_SIGNALS, Physics
from dynamics_models.models.report import TrainingReport
from dynamics_models.models.storage import MODEL_NAMES
from dynamics_models.models.torque_network import TorqueNetwork
from dynamics_models.progress import Progress, silent
from dynamics_models.signals import DEFAULT_RATE, GAIT_SENSORS, OWN_SIGNALS, Array, require_mass, require_rate
from dynamics_models.training import authority, identify
from dynamics_models.training.adoption import adopt, forecasts_at
from dynamics_models.training.analytical import fit_predictor
from dynamics_models.training.balance import fit_balance
from dynamics_models.training.held_out import held_out_errors, scored_horizon, spread_ticks
from dynamics_models.training.label_check import label_refusal
from dynamics_models.training.leg import advanced, bound_notes, calibrated, fit_drivetrain, settled_traits, with_traits
from dynamics_models.training.logs import (
    at_rate,
    check_log,
    common_sensors,
    has_ground_force,
    heads_of,
    wearer_mass,
)
from dynamics_models.training.samples import Samples, Ticks
from dynamics_models.training.settings import Training
from dynamics_models.training.unweighed import EXPECTED_FORCE, Followed, is_unweighed, with_expected_force
from dynamics_models.training.walking import phase_of
from dynamics_models.trial import Trial

MAX_TICKS = 3_000_000  # about eight hours at 100 Hz
_JUDGED_LEGS = 8  # among many, whose labels are checked one by one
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
        signals: Sensor signals to read; by default the ankle's two and the prosthesis's force, as far as every trial has them.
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
        trials, settings = [trials] if isinstance(trials, Trial) else list(trials), settings or Training()
        if not trials:
            raise InputError("training needs at least one trial")
        if start is not None:
            _require_same_shape(start, signals, rate, settings)
            device, signals, rate = device or start.physics.device, start.info.signals, start.rate
            settings = replace(settings, window=start.info.window, horizon=start.info.horizon or settings.horizon)
        shares = [0.0 if held_out else settings.validation_share] * len(trials) + [1.0] * len(held_out)
        trials += held_out
        if any(map(is_unweighed, trials)):
            trials, strides = _weighed(trials, strides, mass)
        signals = common_sensors(trials, OWN_SIGNALS) if signals is None else signals
        signals = _sensors(signals)
        device = device or Device()
        rate = min(DEFAULT_RATE, *(trial.rate for trial in trials)) if rate is None else rate
        require_rate(rate)
        for trial in trials:
            check_log(trial, signals, device)
        has_wearer = mass is not None or has_ground_force(trials)
        mass = wearer_mass(trials) if mass is None else mass
        require_mass(mass)
        shortest = max(3 * (settings.window + settings.horizon) / rate, 1.0)
        usable = [row for row in zip(trials, _strides(trials, strides, mass), shares) if row[0].duration > shortest]
        if sum(trial.duration * (1 - share) for trial, _, share in usable) < 8:
            raise InputError("the trials are too short to train on; log at least 10 s")
        if (ticks := sum(trial.duration for trial in trials) * rate) > MAX_TICKS:
            raise InputError(f"the trials hold {ticks:,.0f} ticks at {rate:g} Hz, more than the limit of {MAX_TICKS:,}")
        logged = [row[0] for row in usable]
        # The reference and the estimator use the sensors that are there, whether or not the model reads them.
        further = *HEARD, *GAIT_SENSORS, EXPECTED_FORCE
        trials = [at_rate(each, (*signals, *common_sensors([each], further)), rate) for each in logged]
        self._strides, shares = [row[1] for row in usable], [row[2] for row in usable]
        self._shares = shares
        self._phase = np.concatenate([phase_of(trial) for trial in trials])

        legs = (
            [slice(None)] if one_leg else [slice(index, index + 1) for index in range(min(len(trials), _JUDGED_LEGS))]
        )
        balances = [fit_balance(trials[leg], device) for leg in legs]
        refusals = (label_refusal(logged[leg], balance, device) for leg, balance in zip(legs, balances))
        refusal = next(filter(None, refusals), "")
        if one_leg and "ankle_torque" not in signals:
            trials = calibrated(trials, balances[0].cam)
        heads = heads_of(trials, shares)
        head_strides = [stride for stride, share in zip(self._strides, shares) if share < 1]
        physics = Physics(device, mass=mass, rate=rate, signals=tuple(n for n in PHYSICS_SIGNALS if n in signals))
        response, late = 1.0, 0.0
        notes: tuple[str, ...] = ()
        if one_leg:
            traits = settled_traits(physics, heads, head_strides)
            fit, late = fit_drivetrain(heads, physics, traits)
            physics = with_traits(replace(physics, device=fit.device), traits)
            traits = settled_traits(physics, heads, head_strides)
            physics, response = with_traits(physics, traits), fit.efficiency / device.efficiency
            notes = *fit.notes, *bound_notes(traits, "the wearer" if has_wearer else "the fixture")
        self._trials = [advanced(trial, "ankle_torque", late) for trial in trials]
        excitation = authority.excitation_of(identify.current_surprise(heads, device, mass))

        self._settings = settings
        self._report = TrainingReport(mass if has_wearer else None, notes=notes)
        verdict = authority.judge_physics(excitation, response)
        verdict = replace(verdict, refusal=refusal or verdict.refusal)
        info = ModelInfo("analytical", signals, max(settings.window, LAGS), authority=verdict, adaptive=True)
        self.samples = samples = Samples.of(
            AnalyticalModel(physics, info), self._trials, self._strides, settings.horizon, shares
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
        spec = network.spec
        if spec.rate != self.physics.rate:
            raise InputError(f"the network runs at {spec.rate:g} Hz, and cannot be used at {self.physics.rate:g} Hz")
        if missing := [name for name in _sensors(spec.signals) if name not in self._info.signals]:
            raise InputError(f"the network reads {', '.join(missing)}; add it to the trainer's signals")
        if spec.unit == "Nm/kg" and self._report.mass is None:
            raise InputError("the network's torque is per kg, and the logs have no ground force; give the mass")
        strides = [stride for stride, share in zip(self._strides, self._shares) if share < 1]
        model = adopt(network, self._info, self.physics, heads_of(self._trials, self._shares), strides, hybrid)
        ticks = spread_ticks(self.samples, _WINDOW_TICKS)
        outputs = forecasts_at(model, self._trials, self._strides, ticks, scored_horizon(model, self.samples))
        return self._reported(model, ticks, outputs)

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
        return self._reported(model, ticks, outputs)

    def _reported(self, model: Model, ticks: Ticks, outputs: Array) -> Model:
        """The model, with the report that its forecasts at these held-out ticks earn it."""
        horizon = scored_horizon(model, self.samples)
        torques = outputs[:, :horizon]
        sound = (np.abs(torques) <= _ABSURD * np.abs(self.samples.torque).max()).all(axis=1)
        errors = held_out_errors(self.samples, self._phase, ticks[sound], torques[sound]) if sound.any() else {}
        notes = self._report.notes
        verdict = model.info.authority
        assert verdict is not None
        if not sound.all():
            diverged = f"its forecast diverged at {1 - sound.mean():.1%} of held-out ticks"
            notes += (f"{diverged}, which its error leaves out",)
            if sound.mean() < _LEAST_SOUND:
                verdict = replace(verdict, refusal=verdict.refusal or diverged)
        report = replace(self._report, errors=errors, horizon=horizon / model.rate, notes=notes)
        model.info = replace(model.info, authority=verdict, report=report)
        return model


def _sensors(signals: Sequence[str]) -> tuple[str, ...]:
    """The signals as a model lists them: the angle first, each once, and no current."""
    return tuple(dict.fromkeys(["ankle_angle", *(name for name in signals if name != "motor_current")]))


def _require_same_shape(start: Model, signals: Sequence[str] | None, rate: float | None, settings: Training) -> None:
    """Raise if any of these asks for other than `start` has. A setting at its default asks for nothing."""
    info = start.info
    fixed = {
        "signals": (info.signals, signals is None or set(_sensors(signals)) == set(info.signals)),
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


def _weighed(
    trials: list[Trial], given: Followed | Sequence[Followed] | None, mass: float | None
) -> tuple[list[Trial], Sequence[Followed]]:
    """The trials, each with a measured or an expected force, and their strides; by default the built-in one."""
    if mass is None:
        raise InputError("a trial has no grf_prosthesis to show the wearer's mass; give the mass")
    strides = _for_each(trials, typical_stride() if given is None else given)
    pairs = zip(trials, strides)
    return [with_expected_force(each, own, mass) if is_unweighed(each) else each for each, own in pairs], strides


def _strides(
    trials: list[Trial], given: Followed | Sequence[Followed] | None, mass: float
) -> Sequence[Followed | None]:
    if not all("grf_prosthesis" in trial for trial in trials):
        if given is not None:
            raise InputError(
                "strides would not be used: following one takes grf_prosthesis, an IMU or gait_phase in every trial"
            )
        return [None] * len(trials)
    if given is None:
        if not any(len(heel_strikes(identify.load_of(trial, mass))) > 2 for trial in trials):
            return [None] * len(trials)
        given = Stride.mean_of(*(trial for trial in trials if trial.duration > 1), mass=mass)
    return _for_each(trials, given)


def _for_each(trials: list[Trial], given: Followed | Sequence[Followed]) -> Sequence[Followed]:
    if isinstance(given, Followed):
        return [given] * len(trials)
    if len(given) != len(trials):
        raise InputError(f"give one stride, or one for each of the {len(trials)} trials, not {len(given)}")
    return given
