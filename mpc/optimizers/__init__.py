"""Optimizers of the tracking problem."""

from mpc.optimizers.cem import CEM
from mpc.optimizers.convex import CVXPY, PlanTerms
from mpc.optimizers.ipopt import IPOPT
from mpc.optimizers.mppi import MPPI
from mpc.optimizers.optimizer import Optimizer, Solver
from mpc.optimizers.refined import Refined
from mpc.optimizers.sqp import SQP

OPTIMIZERS: dict[str, type[Optimizer]] = {
    "sqp": SQP,
    "mppi": MPPI,
    "cem": CEM,
    "mppi-sqp": Refined,
    "ipopt": IPOPT,
    "cvxpy": CVXPY,
}

__all__ = ["CEM", "CVXPY", "IPOPT", "MPPI", "OPTIMIZERS", "SQP", "Optimizer", "PlanTerms", "Refined", "Solver"]
