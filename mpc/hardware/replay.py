"""What a controller would have commanded during a logged trial."""

import numpy as np

from dynamics_models import Trial
from mpc.command import STATUS_CODES, Steppable
from mpc.observation import Observation
from mpc.wrappers.wrapper import all_guarded, clock_stopped, step_with


def replay(trial: Trial, controller: Steppable) -> Trial:
    """The trial with the controller's `proposed_current`, `proposed_target` and `proposed_status` added.

    The controller is told the logged current as the one sent, since that is what moved the ankle.
    """
    applied = [0.0, *trial["motor_current"].tolist()]
    rows = []
    # A log's torque is a label, which only a model that reads a torque sensor was given.
    reads_torque = any("ankle_torque" in guarded.model.info.signals for guarded in all_guarded(controller))
    unseen = {"motor_current"} if reads_torque else {"motor_current", "ankle_torque"}
    columns = {name: trial[name].tolist() for name in ("time", *trial.signals) if name not in unseen}
    with clock_stopped(controller):
        for current, *values in zip(applied, *columns.values()):
            command = step_with(controller, Observation(**dict(zip(columns, values))), current)
            rows.append((command.current, command.target_torque, STATUS_CODES.get(command.status, 1)))
    current, target, status = np.transpose(rows)
    return trial.with_signals(proposed_current=current, proposed_target=target, proposed_status=status)
