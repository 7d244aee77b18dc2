"""The prosthesis, its trials, and models of its ankle torque."""

from typing import TYPE_CHECKING

from dynamics_models.data.trial import Trial, hold_out
from dynamics_models.device import Device
from dynamics_models.device.motion import Wearer
from dynamics_models.errors import AnkleMpcError, AuthorityError, InputError, MissingExtraError
from dynamics_models.estimation.estimates import Estimates
from dynamics_models.estimation.outlook import Adaptation
from dynamics_models.gait import Activity, Gait, Preview, Stride
from dynamics_models.lazy import on_first_use
from dynamics_models.models.analytical import AnalyticalModel
from dynamics_models.models.contract import check_model
from dynamics_models.models.forecast import AffineForecast, Forecast
from dynamics_models.models.history import History
from dynamics_models.models.info import Authority, ModelInfo, NetworkSize
from dynamics_models.models.learned import LearnedModel
from dynamics_models.models.model import Model
from dynamics_models.models.network_spec import NetworkSpec
from dynamics_models.models.physics import Physics
from dynamics_models.models.storage import load_model
from dynamics_models.models.torque_network import TorqueNetwork
from dynamics_models.models.windowed import WindowModel
from dynamics_models.study.protocol import Protocol
from dynamics_models.training.settings import Schedule, Training

if TYPE_CHECKING:
    from dynamics_models.data.readers.column_map import ColumnMap
    from dynamics_models.data.readers.trials import import_trial, read_trial, read_trials
    from dynamics_models.study.evaluate import evaluate
    from dynamics_models.study.evaluation import Evaluation
    from dynamics_models.training.train import train
    from dynamics_models.training.trainer import Trainer
else:
    __getattr__ = on_first_use(
        __name__,
        {
            "ColumnMap": "data.readers.column_map",
            "import_trial": "data.readers.trials",
            "read_trial": "data.readers.trials",
            "read_trials": "data.readers.trials",
            "evaluate": "study.evaluate",
            "Evaluation": "study.evaluation",
            "train": "training.train",
            "Trainer": "training.trainer",
        },
    )

__all__ = [
    "Activity",
    "Adaptation",
    "AffineForecast",
    "AnalyticalModel",
    "AnkleMpcError",
    "Authority",
    "AuthorityError",
    "ColumnMap",
    "Device",
    "Estimates",
    "Evaluation",
    "Forecast",
    "Gait",
    "History",
    "InputError",
    "LearnedModel",
    "MissingExtraError",
    "Model",
    "ModelInfo",
    "NetworkSize",
    "NetworkSpec",
    "Physics",
    "Preview",
    "Protocol",
    "Schedule",
    "Stride",
    "TorqueNetwork",
    "Trainer",
    "Training",
    "Trial",
    "Wearer",
    "WindowModel",
    "check_model",
    "evaluate",
    "hold_out",
    "import_trial",
    "load_model",
    "read_trial",
    "read_trials",
    "train",
]
