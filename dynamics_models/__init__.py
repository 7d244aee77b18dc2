"""The prosthesis, its trials, and models of its ankle torque."""

from typing import TYPE_CHECKING

from dynamics_models.device import Device
from dynamics_models.device.motion import Wearer
from dynamics_models.errors import AnkleMpcError, AuthorityError, InputError, MissingExtraError
from dynamics_models.gait import Preview, Stride
from dynamics_models.lazy import on_first_use
from dynamics_models.models.analytical import AnalyticalModel
from dynamics_models.models.forecast import AffineForecast, Forecast
from dynamics_models.models.history import Adaptation, History
from dynamics_models.models.learned import LearnedModel, NetworkSize
from dynamics_models.models.model import Authority, Model, ModelInfo
from dynamics_models.models.physics import Physics
from dynamics_models.models.storage import load_model
from dynamics_models.training.settings import Schedule, Training
from dynamics_models.trial import Trial

if TYPE_CHECKING:
    from dynamics_models.readers.trials import read_trial, read_trials
    from dynamics_models.training.train import Trainer, train
else:
    __getattr__ = on_first_use(
        __name__,
        {
            "read_trial": "readers.trials",
            "read_trials": "readers.trials",
            "Trainer": "training.train",
            "train": "training.train",
        },
    )

__all__ = [
    "Adaptation",
    "AffineForecast",
    "AnalyticalModel",
    "AnkleMpcError",
    "Authority",
    "AuthorityError",
    "Device",
    "Forecast",
    "History",
    "InputError",
    "LearnedModel",
    "MissingExtraError",
    "Model",
    "ModelInfo",
    "NetworkSize",
    "Physics",
    "Preview",
    "Schedule",
    "Stride",
    "Trainer",
    "Training",
    "Trial",
    "Wearer",
    "load_model",
    "read_trial",
    "read_trials",
    "train",
]
