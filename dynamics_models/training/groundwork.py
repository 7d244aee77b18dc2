"""What every model of some logs is built on: checked labels, the fitted physics, and the samples."""

from dataclasses import dataclass, replace

from dynamics_models.data.trial import Trial
from dynamics_models.models.analytical import AnalyticalModel
from dynamics_models.models.info import ModelInfo
from dynamics_models.models.physics import LAGS, PHYSICS_SIGNALS, Physics
from dynamics_models.models.report import TrainingReport
from dynamics_models.training import authority, identify
from dynamics_models.training.analytical import fit_predictor
from dynamics_models.training.balance import fit_balance
from dynamics_models.training.corpus import Corpus
from dynamics_models.training.label_check import label_refusal
from dynamics_models.training.leg import advanced, bound_notes, calibrated, fit_drivetrain, settled_traits, with_traits
from dynamics_models.training.samples import Samples
from dynamics_models.training.settings import Training

_JUDGED_LEGS = 8  # among many, whose labels are checked one by one


@dataclass(frozen=True)
class Groundwork:
    """The result of identification.

    Attributes:
        trials: The corpus's, with their labels corrected in gain and time.
        info: With `report`, as far as all models of these logs share them.
    """

    trials: list[Trial]
    physics: Physics
    samples: Samples
    info: ModelInfo
    report: TrainingReport


@dataclass(frozen=True)
class _Leg:
    """One leg as fitted.

    Attributes:
        response: Its torque per amp over the description's.
        late: Seconds by which its labels are.
    """

    physics: Physics
    response: float = 1.0
    late: float = 0.0
    notes: tuple[str, ...] = ()


def identified(corpus: Corpus, settings: Training, one_leg: bool) -> Groundwork:
    """Check the labels, fit the leg if there is only one, and replay the logs through its estimator."""
    trials, refusal = _labels_checked(corpus, one_leg)
    signals = tuple(name for name in PHYSICS_SIGNALS if name in corpus.signals)
    described = Physics(corpus.device, mass=corpus.mass, rate=corpus.rate, signals=signals)
    leg = _fitted(described, corpus, trials) if one_leg else _Leg(described)

    surprise = identify.current_surprise(corpus.heads(trials)[0], corpus.device, corpus.mass)
    verdict = authority.judge_physics(authority.excitation_of(surprise), leg.response)
    verdict = replace(verdict, refusal=refusal or verdict.refusal)
    info = ModelInfo("analytical", corpus.signals, max(settings.window, LAGS), authority=verdict, adaptive=True)

    trials = [advanced(trial, "ankle_torque", leg.late) for trial in trials]
    samples = Samples.of(AnalyticalModel(leg.physics, info), trials, corpus.strides, settings.horizon, corpus.shares)
    samples.require_enough()
    ranges = {name: (float(samples.channel(name).min()), float(samples.channel(name).max())) for name in info.signals}
    report = TrainingReport(corpus.mass if corpus.has_wearer else None, notes=leg.notes)
    return Groundwork(trials, fit_predictor(leg.physics, samples), samples, replace(info, ranges=ranges), report)


def _labels_checked(corpus: Corpus, one_leg: bool) -> tuple[list[Trial], str]:
    """The trials with their labels' gain corrected where the cam shows it, and why those are refused, if they are."""
    trials = corpus.trials
    legs = [slice(None)] if one_leg else [slice(index, index + 1) for index in range(min(len(trials), _JUDGED_LEGS))]
    balances = [fit_balance(trials[leg], corpus.device) for leg in legs]
    refusals = (label_refusal(corpus.logged[leg], balance, corpus.device) for leg, balance in zip(legs, balances))
    refusal = next(filter(None, refusals), "")
    if one_leg and "ankle_torque" not in corpus.signals:
        trials = calibrated(trials, balances[0].cam)
    return trials, refusal


def _fitted(described: Physics, corpus: Corpus, trials: list[Trial]) -> _Leg:
    """The drivetrain's fit needs the lags, and the wearer shows better on a fitted drivetrain."""
    heads, strides = corpus.heads(trials)
    traits = settled_traits(described, heads, strides)
    fit, late = fit_drivetrain(heads, described, traits)
    physics = with_traits(replace(described, device=fit.device), traits)
    traits = settled_traits(physics, heads, strides)
    notes = *fit.notes, *bound_notes(traits, "the wearer" if corpus.has_wearer else "the fixture")
    return _Leg(with_traits(physics, traits), fit.efficiency / corpus.device.efficiency, late, notes)
