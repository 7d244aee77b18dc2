"""Running a controller against a plant."""

import time
from collections.abc import Callable

import numpy as np

from dynamics_models import InputError, Trial
from dynamics_models.gait.preview import ANGLE
from dynamics_models.signals import SENSORS
from mpc import Observation, Reference, Status, Steppable
from mpc.command import STATUS_CODES
from mpc.wrapper import clock_stopped
from simulation.plants import Plant
from simulation.run import Run

Fault = Callable[[Observation], Observation]


def run_closed_loop(
    controller: Steppable,
    plant: Plant,
    reference: Reference,
    *,
    name: str = "run",
    fault: Fault | None = None,
    real_clock: bool = False,
) -> Run:
    """Run to the plant's end.

    The targets in the log come from a separate run of `reference` on fault-free observations, never from the
    controller.

    Args:
        fault: Changes each observation on its way to the controller.
        real_clock: Let deadlines run on the controller's own clock. By default no time passes during a step,
            so that a run repeats exactly from its seeds.
    """
    period = 1 / plant.rate
    previewer = reference.start(period, 2)
    rows, preview = np.empty((plant.ticks, len(_COLUMNS))), None
    reasons: dict[str, int] = {}
    with clock_stopped(None if real_clock else controller):
        for tick in range(plant.ticks):
            seen = plant.observe()
            target, target_angle = plant.torque, plant.angle
            if preview is not None:
                target, target_angle = preview.target(plant.angle, plant.velocity), preview.table.item(1, ANGLE)
            preview = previewer(seen, period)
            given = seen if fault is None else fault(seen.replace())
            started = time.perf_counter()
            command = controller.step(given)
            taken = time.perf_counter() - started
            if command.status != Status.OK:
                cause = command.reason.split(" (")[0]
                reasons[cause] = reasons.get(cause, 0) + 1
            rows[tick] = (
                seen.ankle_angle or 0.0,
                seen.hip_angle or 0.0,
                seen.grf_prosthesis or 0.0,
                seen.grf_intact or 0.0,
                seen.motor_velocity or 0.0,
                command.current,
                plant.torque,
                target,
                target_angle,
                plant.angle,
                plant.force,
                STATUS_CODES.get(command.status, 1),
                taken,
            )
            if not abs(command.current) < 1e6:
                raise InputError(f"{name} commanded {command.current} A at {seen.time:.2f} s")
            plant.advance(command.current)
    absent = [signal for signal in SENSORS if getattr(seen, signal) is None]
    log = Trial({key: column for key, column in zip(_COLUMNS, rows.T.copy()) if key not in absent}, plant.rate, name)
    return Run(log, plant.mass, plant.device, reference, reasons)


_COLUMNS = (
    *SENSORS,
    "motor_current",
    "ankle_torque",
    "target_torque",
    "target_angle",
    "true_angle",
    "true_force",
    "status",
    "step_time",
)
