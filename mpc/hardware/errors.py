"""How a leg tells its caller that it is no longer driving."""

from dynamics_models import AnkleMpcError


class HardwareError(AnkleMpcError):
    """A sensor or the drive failed. The current has been ramped to zero, unless this is `StopFailed`."""


class LegStopped(HardwareError):
    """`stop`, a signal or the watchdog has stopped the leg. It takes no current until `resume`."""


class StopFailed(HardwareError):
    """The drive has not confirmed that it is at zero. Cut its power."""
