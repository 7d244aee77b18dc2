"""Fitting the drivetrain to logs whose signals may be out of step."""

from collections.abc import Sequence

from dynamics_models.device import Device
from dynamics_models.device.response import SLOWEST_PERIOD
from dynamics_models.training.balance import Balance
from dynamics_models.training.identify import DeviceFit, fit_delay, fit_device
from dynamics_models.training.logs import aligned, delayed, heads_of
from dynamics_models.trial import Trial

_CLEARLY_BETTER = 0.8  # of the misfit under the delay that the response test found


def fit_drivetrain(
    trials: Sequence[Trial], held_out_shares: Sequence[float], described: Device, balance: Balance
) -> tuple[DeviceFit, float]:
    """The device's constants, and the ticks from a logged current to the drivetrain's logged answer.

    A missed delay or a late velocity shrinks the fitted efficiency and inertia, to a fifth on an ordinary leg.
    The response test misses both when the supply saturates or the velocity is filtered, so the shifts of the
    torque balance are tried beside it.
    """

    def fit_to(shifted: Sequence[Trial]) -> DeviceFit:
        return fit_device(heads_of(shifted, held_out_shares), described)

    rate = trials[0].rate
    delay = fit_delay(trials, described)
    as_tested = fit_to([delayed(trial, delay) for trial in trials])
    in_step = fit_to([aligned(trial, balance.current_delay, balance.velocity_lag) for trial in trials])
    if not delay and 1 / rate <= SLOWEST_PERIOD and in_step.misfit < _CLEARLY_BETTER * as_tested.misfit:
        delay = max(balance.current_delay + balance.velocity_lag, 0.0) * rate
    return min(as_tested, in_step, key=lambda fit: fit.misfit), delay
