"""Passing `step`'s arguments into the state, and its command out of it. Each takes one call, for speed."""

import math
import struct
from collections.abc import Callable, Sequence
from functools import partial
from keyword import iskeyword

from dynamics_models.gait.activity import ACTIVITY_CODES, Gait
from dynamics_models.signals import Array
from mpc.command import STATUS_CODES, Command, Fault
from mpc.observation import Observation, as_number
from mpc.routine import Routine
from mpc.supervision.supervisor import Level


def writer(routine: Routine, array: Array) -> Callable[[Observation, object, object], None]:
    """The function that writes an observation, and the sent and applied currents, in the order of `Call`."""
    names = "winding_temperature", *routine.design.signals
    memory = array[routine.places.call.flat[0] :].data
    pack = partial(struct.Struct(f"{len(routine.places.call.flat)}d").pack_into, memory, 0)
    quickly = _unrolled(names, pack)

    def write(observation: Observation, sent: object, applied: object) -> None:
        try:
            quickly(observation, sent, applied)
        except Exception:  # a signal is absent, or is not a number
            readings = (getattr(observation, name, None) for name in names)
            given = sent, sent is not None, applied, applied is not None
            pack(*map(as_number, (observation.time, *given, *readings)))

    return write


def _unrolled(names: Sequence[str], pack: Callable[..., None]) -> Callable[[Observation, object, object], None]:
    """The same for sound arguments, spelled out as `dataclasses` does its methods. A loop takes twice as long."""
    signals = (
        f"o.{name}" if name.isidentifier() and not iskeyword(name) else f"getattr(o, {name!r})" for name in names
    )
    currents = (f"nan if {name} is None else {name}, {name} is not None" for name in ("sent", "applied"))
    arguments = ", ".join([*currents, *(f"nan if (x := {signal}) is None else x" for signal in signals)])
    return eval(f"lambda o, sent, applied: pack(o.time, {arguments})", {"pack": pack, "nan": math.nan})


def reader(routine: Routine, array: Array) -> Callable[[], Command]:
    """The function that gives the latest command, apart from its faults and its time."""
    places = routine.places
    memory = array.data
    current = places.current
    target = places.target
    target_angle = places.target_angle
    status = places.ladder.status
    served = places.answers.served
    plan, forecast = (array[each[0] : each[-1] + 1].copy for each in (places.answers.plan, places.answers.forecast))
    statuses = {float(code): name for name, code in STATUS_CODES.items()}
    planning = float(Level.SECOND) if routine.rungs[0].deadline else -1.0
    report = routine.whole_places.following.live.gait.report
    phase = report.phase
    speed = report.speed
    slope = report.slope
    activity = report.activity
    activities = {float(code): name for name, code in ACTIVITY_CODES.items()}
    no_faults: frozenset[Fault] = frozenset()

    def read() -> Command:
        planned = memory[served] <= planning
        return Command(
            memory[current],
            memory[target],
            statuses[memory[status]],
            "",
            plan() if planned else None,
            forecast() if planned else None,
            0.0,
            memory[target_angle],
            no_faults,
            Gait(memory[phase], memory[speed], memory[slope], activities[memory[activity]]),
        )

    return read
