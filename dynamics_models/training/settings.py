"""Settings of training."""

from collections.abc import Callable
from dataclasses import dataclass, field

from dynamics_models.errors import require_between, require_count, require_non_negative, require_positive
from dynamics_models.files import Strict
from dynamics_models.models.info import MAX_HORIZON, NetworkSize

EpochCallback = Callable[[int, float], None]  # epoch number and validation loss


@dataclass(frozen=True)
class Schedule(Strict):
    """How a network is optimised.

    Attributes:
        epochs: The most that are run.
        patience: Epochs without a better validation loss that end training.
        plateau: Such epochs that are borne before the learning rate is multiplied by `reduction`.
        cooldown: Epochs after a reduction before that count starts again.
        epoch_samples: The most windows in one epoch, drawn anew each time; None for all.
    """

    epochs: int = 40
    batch: int = 512
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    dropout: float = 0.0
    patience: int = 6
    plateau: int = 1
    cooldown: int = 0
    reduction: float = 0.5
    epoch_samples: int | None = 150_000

    def __post_init__(self) -> None:
        require_count(1, 10**6, epochs=self.epochs, batch=self.batch, patience=self.patience)
        require_positive(learning_rate=self.learning_rate)
        require_non_negative(weight_decay=self.weight_decay, plateau=self.plateau, cooldown=self.cooldown)
        require_between(0.0, 0.95, dropout=self.dropout, reduction=self.reduction)


@dataclass(frozen=True)
class Training(Strict):
    """What to train, and how.

    Attributes:
        window: Ticks of history that a network reads.
        horizon: Ticks that it forecasts.
        validation_share: The end of each trial that is kept for early stopping.
        accelerator: "cpu" or "cuda".
    """

    window: int = 8
    horizon: int = 10
    size: NetworkSize = field(default_factory=NetworkSize)
    schedule: Schedule = field(default_factory=Schedule)
    validation_share: float = 0.15
    seed: int = 0
    accelerator: str = "cpu"

    def __post_init__(self) -> None:
        require_count(2, 200, window=self.window)
        require_count(2, MAX_HORIZON, horizon=self.horizon)
        require_count(0, 2**32 - 1, seed=self.seed)
        require_between(0.02, 0.5, validation_share=self.validation_share)
