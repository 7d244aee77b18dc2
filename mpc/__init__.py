"""Model predictive and conventional control of a powered ankle's torque."""

from dynamics_models import Adaptation, Preview
from mpc.assistance import Assisted
from mpc.command import Command, Status, Steppable
from mpc.controller import Controller
from mpc.conventional import (
    FeedforwardPD,
    Gains,
    ImpedanceController,
    MotorOff,
    ObserverGains,
    PDObserver,
    StaticInverse,
)
from mpc.excitation import Excited
from mpc.limits import Limits
from mpc.observation import Observation
from mpc.optimizers import CEM, CVXPY, IPOPT, MPPI, OPTIMIZERS, SQP, Optimizer, Refined
from mpc.problem import TrackingProblem, Weights
from mpc.references import GaitReference, ImpedanceReference, Reference, TrajectoryReference

__all__ = [
    "CEM",
    "CVXPY",
    "IPOPT",
    "MPPI",
    "OPTIMIZERS",
    "SQP",
    "Adaptation",
    "Assisted",
    "Command",
    "Controller",
    "Excited",
    "FeedforwardPD",
    "Gains",
    "GaitReference",
    "ImpedanceController",
    "ImpedanceReference",
    "Limits",
    "MotorOff",
    "Observation",
    "ObserverGains",
    "Optimizer",
    "PDObserver",
    "Preview",
    "Reference",
    "Refined",
    "StaticInverse",
    "Status",
    "Steppable",
    "TrackingProblem",
    "TrajectoryReference",
    "Weights",
]
