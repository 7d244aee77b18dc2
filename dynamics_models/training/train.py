"""`train`: from logged trials to a model."""

from collections.abc import Sequence

from dynamics_models.data.trial import Trial
from dynamics_models.device import Device
from dynamics_models.errors import InputError, choose
from dynamics_models.models.model import Model
from dynamics_models.models.physics import PHYSICS_SIGNALS
from dynamics_models.models.storage import MODEL_NAMES
from dynamics_models.models.torque_network import TorqueNetwork
from dynamics_models.progress import Progress, silent
from dynamics_models.training.logs import common_sensors
from dynamics_models.training.settings import Training
from dynamics_models.training.trainer import Trainer
from dynamics_models.training.unweighed import Followed, is_unweighed


def train(
    trials: Trial | Sequence[Trial],
    model: str | Model | TorqueNetwork = "gru",
    *,
    hybrid: bool = False,
    held_out: Sequence[Trial] = (),
    mass: float | None = None,
    device: Device | None = None,
    strides: Followed | Sequence[Followed] | None = None,
    signals: Sequence[str] | None = None,
    rate: float | None = None,
    settings: Training | None = None,
    progress: Progress = silent,
) -> Model:
    """Train a model on logged trials. `Trainer` describes the other options.

    Args:
        model: "analytical", "ffn", "gru", "da-gru" or "hybrid"; an earlier model to fine-tune; or a network of
            your own, which is left as it is while the physics around it is fitted and its authority judged.
        hybrid: Use that network only to correct the physics. It is how a refused network gets to control.
    """
    trials = [trials] if isinstance(trials, Trial) else list(trials)
    if isinstance(model, TorqueNetwork):
        if rate not in (None, model.spec.rate):
            raise InputError(f"the network runs at {model.spec.rate:g} Hz, and cannot be used at {rate:g} Hz")
        rate = model.spec.rate
        signals = [*model.spec.signals, *_read_by_physics(signals, model.spec.signals, trials)]
    elif hybrid:
        raise InputError("hybrid=True is for a network of your own; to train the built-in one, name the model 'hybrid'")
    else:
        name = model if isinstance(model, str) else model.info.name
        choose("model", name, dict.fromkeys(MODEL_NAMES))
        if name == "analytical" and signals is not None:
            signals = _read_by_physics(signals, (), trials)
    start = model if isinstance(model, Model) else None
    trainer = Trainer(
        trials,
        held_out=held_out,
        mass=mass,
        device=device,
        strides=strides,
        signals=signals,
        rate=rate,
        settings=settings,
        start=start,
    )
    return (
        trainer.adopt(model, hybrid) if isinstance(model, TorqueNetwork) else trainer.fit(name, progress, start=start)
    )


def _read_by_physics(signals: Sequence[str] | None, others: Sequence[str], trials: Sequence[Trial]) -> Sequence[str]:
    """The signals for the physics, by default all that it can use. Raises for one that is not among `others` either."""
    if signals is None:
        weighed = all("grf_prosthesis" in trial or is_unweighed(trial) for trial in trials)
        return common_sensors(trials, PHYSICS_SIGNALS[:2]) + ["grf_prosthesis"] * weighed
    if unread := [name for name in signals if name not in (*PHYSICS_SIGNALS, *others, "motor_current")]:
        raise InputError(
            f"this model would not read {', '.join(unread)}; its physics takes {', '.join(PHYSICS_SIGNALS)}"
        )
    return signals
