"""Controllers without MPC: the baselines."""

from mpc.conventional.feedforward_pd import FeedforwardPD, Gains, ObserverGains, PDObserver
from mpc.conventional.impedance import ImpedanceController
from mpc.conventional.iterative_learning import IterativeLearning, LearningGains
from mpc.conventional.motor_off import MotorOff
from mpc.conventional.static_inverse import StaticInverse

__all__ = [
    "FeedforwardPD",
    "Gains",
    "ImpedanceController",
    "IterativeLearning",
    "LearningGains",
    "MotorOff",
    "ObserverGains",
    "PDObserver",
    "StaticInverse",
]
