"""Model predictive and conventional control of a powered ankle's torque."""

from dynamics_models import Activity, Adaptation, Estimates, Gait, Preview
from mpc.command import Command, Fault, Status, Steppable
from mpc.controller import Controller
from mpc.conventional import (
    FeedforwardPD,
    Gains,
    ImpedanceController,
    IterativeLearning,
    LearningGains,
    MotorOff,
    ObserverGains,
    PDObserver,
    StaticInverse,
)
from mpc.limits import Limits
from mpc.observation import Observation
from mpc.optimizers import CEM, CVXPY, IPOPT, MPPI, OPTIMIZERS, SQP, Optimizer, Refined
from mpc.problem import TrackingProblem, Weights
from mpc.references import (
    GaitReference,
    ImpedanceReference,
    Reference,
    ShapedReference,
    TerrainReference,
    TrajectoryReference,
)
from mpc.wrappers.assistance import Assisted
from mpc.wrappers.excitation import Excited

__all__ = [
    "CEM",
    "CVXPY",
    "IPOPT",
    "MPPI",
    "OPTIMIZERS",
    "SQP",
    "Activity",
    "Adaptation",
    "Assisted",
    "Command",
    "Controller",
    "Estimates",
    "Excited",
    "Fault",
    "FeedforwardPD",
    "Gains",
    "Gait",
    "GaitReference",
    "ImpedanceController",
    "ImpedanceReference",
    "IterativeLearning",
    "LearningGains",
    "Limits",
    "MotorOff",
    "Observation",
    "ObserverGains",
    "Optimizer",
    "PDObserver",
    "Preview",
    "Reference",
    "Refined",
    "ShapedReference",
    "StaticInverse",
    "Status",
    "Steppable",
    "TerrainReference",
    "TrackingProblem",
    "TrajectoryReference",
    "Weights",
]
