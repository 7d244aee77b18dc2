"""The logs that one training works on: checked, at its rate, and each with its stride and its held-out share."""

from collections.abc import Sequence
from dataclasses import dataclass

from dynamics_models.data.trial import Trial
from dynamics_models.device import Device
from dynamics_models.errors import InputError
from dynamics_models.estimation.estimator import HEARD
from dynamics_models.gait import Stride, heel_strikes, typical_stride
from dynamics_models.signals import DEFAULT_RATE, GAIT_SENSORS, OWN_SIGNALS, require_mass, require_rate
from dynamics_models.training import identify
from dynamics_models.training.logs import at_rate, check_log, common_sensors, has_ground_force, heads_of, wearer_mass
from dynamics_models.training.settings import Training
from dynamics_models.training.unweighed import EXPECTED_FORCE, Followed, is_unweighed, with_expected_force

MAX_TICKS = 3_000_000  # about eight hours at 100 Hz


@dataclass(frozen=True)
class Corpus:
    """`Trainer` describes most of these.

    Attributes:
        logged: The trials as they were given.
        trials: The same at `rate`, with only the signals that are used.
        shares: Of each trial, at its end, that are held out.
        has_wearer: False on a bench, where `mass` is only a scale.
    """

    logged: list[Trial]
    trials: list[Trial]
    strides: list[Followed | None]
    shares: list[float]
    signals: tuple[str, ...]
    device: Device
    rate: float
    mass: float
    has_wearer: bool

    @classmethod
    def of(
        cls,
        trials: list[Trial],
        *,
        held_out: Sequence[Trial],
        mass: float | None,
        device: Device,
        strides: Followed | Sequence[Followed] | None,
        signals: Sequence[str] | None,
        rate: float | None,
        settings: Training,
    ) -> Corpus:
        """Raises for logs that cannot be trained on. Trials that are too short to matter are left out."""
        if not trials:
            raise InputError("training needs at least one trial")
        shares = [0.0 if held_out else settings.validation_share] * len(trials) + [1.0] * len(held_out)
        trials = [*trials, *held_out]
        if any(map(is_unweighed, trials)):
            trials, strides = _weighed(trials, strides, mass)
        signals = as_listed(common_sensors(trials, OWN_SIGNALS) if signals is None else signals)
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
        # The reference and the estimator use the sensors that are there, whether or not the model reads them.
        further = *HEARD, *GAIT_SENSORS, EXPECTED_FORCE
        return cls(
            logged=[trial for trial, _, _ in usable],
            trials=[at_rate(trial, (*signals, *common_sensors([trial], further)), rate) for trial, _, _ in usable],
            strides=[stride for _, stride, _ in usable],
            shares=[share for _, _, share in usable],
            signals=signals,
            device=device,
            rate=rate,
            mass=mass,
            has_wearer=has_wearer,
        )

    def heads(self, trials: Sequence[Trial]) -> tuple[list[Trial], list[Followed | None]]:
        """The parts that are not held out, of its trials or of corrected ones; and their strides."""
        return heads_of(trials, self.shares), [stride for stride, share in zip(self.strides, self.shares) if share < 1]


def as_listed(signals: Sequence[str]) -> tuple[str, ...]:
    """The signals as a model lists them: the angle first, each once, and no current."""
    return tuple(dict.fromkeys(["ankle_angle", *(name for name in signals if name != "motor_current")]))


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
