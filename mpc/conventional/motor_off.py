"""The passive prosthesis."""

from mpc.command import Command
from mpc.observation import Observation


class MotorOff:
    """Never any current."""

    def step(self, observation: Observation) -> Command:
        """Answer with zero."""
        return Command(0.0)
