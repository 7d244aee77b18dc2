"""Running a controller against a plant."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from operator import attrgetter

import numpy as np

from dynamics_models import InputError, Trial
from dynamics_models.gait import Follower
from dynamics_models.gait.activity import ESTIMATED_GAIT
from dynamics_models.gait.preview import ANGLE
from dynamics_models.signals import GAIT_SENSORS, SENSORS
from mpc import Limits, Observation, Reference, Status, Steppable
from mpc.command import STATUS_CODES
from mpc.limiter import Limiter
from mpc.wrappers.wrapper import clock_stopped, step_with
from simulation.logs import WARM_UP
from simulation.loop.entrants import layers
from simulation.loop.run import Run
from simulation.plants import Plant

Fault = Callable[[Observation], Observation]

_ROUNDING = 1e-6  # A by which a command may pass a limit without counting as clipped


def run_closed_loop(
    controller: Steppable,
    plant: Plant,
    reference: Reference,
    *,
    name: str = "run",
    fault: Fault | None = None,
    limits: Limits | None = None,
    real_clock: bool = False,
) -> Run:
    """Run to the plant's end.

    The targets and the gait in the log come from a separate run of `reference` on fault-free observations,
    never from the controller.

    Args:
        fault: Changes each observation on its way to the controller.
        limits: Every command is held to their magnitude and rate. By default the plant gets it as it is.
        real_clock: Let deadlines run on the controller's own clock. By default no time passes during a step,
            so that a run repeats exactly from its seeds.
    """
    period = 1 / plant.rate
    previewer = reference.start(period, 2)
    rows, preview = np.empty((plant.ticks, len(_COLUMNS))), None
    limiter = None if limits is None else Limiter(limits, plant.device, period)
    first_scored = round(WARM_UP * plant.rate)
    reasons: Counter[str] = Counter()
    scored_reasons: Counter[str] = Counter()
    clipped = np.zeros(plant.ticks, bool)
    sent = 0.0
    with ExitStack() as stack:
        for layer in () if real_clock else layers(controller):
            stack.enter_context(clock_stopped(layer))
        for tick in range(plant.ticks):
            seen = plant.observe()
            target, target_angle = plant.torque, plant.angle
            if preview is not None:
                target, target_angle = preview.target(plant.angle, plant.velocity), preview.table.item(1, ANGLE)
            preview = previewer(_zeroed(seen, plant), period)
            given = seen if fault is None else fault(seen.replace())
            started = time.perf_counter()
            command = step_with(controller, given, sent) if tick and clipped[tick - 1] else controller.step(given)
            taken = time.perf_counter() - started
            if not abs(command.current) < 1e6:
                raise InputError(f"{name} commanded {command.current} A at {seen.time:.2f} s")
            sent = command.current if limiter is None else limiter.limit(command.current, period)
            clipped[tick] = abs(sent - command.current) > _ROUNDING
            if command.status != Status.OK:
                cause = command.reason.split(" (")[0]
                reasons[cause] += 1
                if tick >= first_scored:
                    scored_reasons[cause] += 1
            gait = previewer.gait if isinstance(previewer, Follower) else command.gait
            rows[tick] = (
                *_read(seen),  # None becomes NaN
                sent,
                plant.torque,
                target,
                target_angle,
                plant.angle,
                plant.force,
                STATUS_CODES.get(command.status, 1),
                taken,
                *gait.numbers,
                command.fault_bits if command.faults else 0,
            )
            plant.advance(sent)
    absent = [signal for signal in _SIGNALS if getattr(seen, signal) is None]
    rows[:, : len(_SIGNALS)] = np.nan_to_num(rows[:, : len(_SIGNALS)])
    columns = {key: column for key, column in zip(_COLUMNS, rows.T.copy()) if key not in absent}
    log = Trial(columns | plant.truths(), plant.rate, name)
    clipped_share = float(clipped[first_scored:].mean()) if plant.ticks > first_scored else 0.0
    return Run(log, plant.mass, plant.device, reference, dict(reasons), dict(scored_reasons), clipped_share)


def _zeroed(seen: Observation, plant: Plant) -> Observation:
    """Without the load cell's offset, which is a fault that the scorer's reference must not share."""
    offset = plant.imperfections.force_offset
    return (
        seen if not offset or seen.grf_prosthesis is None else seen.replace(grf_prosthesis=seen.grf_prosthesis - offset)
    )


_SIGNALS = *SENSORS, *GAIT_SENSORS
_read = attrgetter(*_SIGNALS)
_COLUMNS = (
    *_SIGNALS,
    "motor_current",
    "ankle_torque",
    "target_torque",
    "target_angle",
    "true_angle",
    "true_force",
    "status",
    "step_time",
    *ESTIMATED_GAIT,
    "faults",
)
