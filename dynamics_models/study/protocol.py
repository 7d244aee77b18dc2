"""The paper's settings."""

from dataclasses import dataclass, field

from dynamics_models.errors import require_between
from dynamics_models.models.info import NetworkSize
from dynamics_models.signals import SENSORS, require_rate
from dynamics_models.training.settings import Schedule, Training

INPUTS = (*SENSORS, "motor_current")
FILTER_ORDER = 4
CUTOFFS = {  # Hz
    "ankle_torque": 25.0,
    "ankle_angle": 6.0,
    "hip_angle": 6.0,
    "grf_prosthesis": 50.0,
    "grf_intact": 50.0,
    "motor_velocity": 50.0,
    "motor_current": 50.0,
}
STANCE_FORCE = 20.0  # N


@dataclass(frozen=True)
class Protocol:
    """How trials become a data set. The defaults are the paper's.

    Attributes:
        rate: Hz.
        cutoffs: Of each signal's zero-phase filter, Hz. Leave the inputs out to train on what a device sees.
        validation_share: Of each trial; the test share comes after it, at the end.
    """

    rate: float = 30.0
    cutoffs: dict[str, float] = field(default_factory=CUTOFFS.copy)
    validation_share: float = 0.15
    test_share: float = 0.15

    def __post_init__(self) -> None:
        require_rate(self.rate)
        require_between(0.02, 0.4, validation_share=self.validation_share, test_share=self.test_share)


def paper_settings(
    window: int,
    layers: int,
    hidden: int,
    decoder: int,
    dropout: float,
    learning_rate: float,
    weight_decay: float,
    reduction: float,
    batch: int = 16,
) -> Training:
    """One column of Table 1, with the schedule of sections 2.5 and 2.6."""
    schedule = Schedule(1000, batch, learning_rate, weight_decay, dropout, 10, 3, 3, reduction, epoch_samples=None)
    return Training(window, size=NetworkSize(hidden, layers, decoder), schedule=schedule)


TABLE_1 = {  # by network and samples ahead
    ("ffn", 1): paper_settings(16, 3, 512, 16, 0.114, 5.1e-5, 0.062, 0.168),
    ("gru", 1): paper_settings(15, 2, 512, 16, 0.199, 1.3e-4, 0.019, 0.559),
    ("da-gru", 1): paper_settings(18, 1, 128, 16, 0.0, 2.8e-3, 3.1e-3, 0.132),
    ("ffn", 20): paper_settings(20, 3, 512, 16, 0.100, 4.6e-5, 0.073, 0.373),
    ("gru", 20): paper_settings(18, 2, 64, 16, 0.121, 4.5e-4, 0.013, 0.728),
    ("da-gru", 20): paper_settings(20, 1, 512, 64, 0.0, 1.8e-3, 0.070, 0.230),
}
TABLE_2 = {  # the paper's own results on its own recordings: RMSE in Nm/kg, %RMSE and PCC
    ("equation-1", 1): (0.347, 26.6, 0.822),
    ("ffn", 1): (0.036, 2.7, 0.996),
    ("gru", 1): (0.042, 3.2, 0.995),
    ("da-gru", 1): (0.037, 2.8, 0.996),
    ("ffn", 20): (0.058, 4.3, 0.988),
    ("gru", 20): (0.068, 5.1, 0.985),
    ("da-gru", 20): (0.058, 4.3, 0.985),
}
