"""The safety figures at full size: hostile observations, faults at ten phases, and an hour of walking."""

import argparse
import resource
from functools import partial
from itertools import product

import pandas as pd

from dynamics_models import load_model
from dynamics_models.models.storage import MODEL_NAMES
from dynamics_models.parallel import run_jobs
from dynamics_models.progress import silent
from mpc import OPTIMIZERS, Controller
from simulation import ReferencePlant, Walk, collect, generate_walk
from tests.helpers import observations
from tests.ordeals import OTHER_FAULTS, SENSOR_FAULTS, fault_outcome, hostile_run


def hostile(name, optimizer, count):
    walk = generate_walk(60)
    controller = Controller(load_model(name), walk.reference(), optimizer, clock=float)
    return hostile_run(controller, observations(collect(walk, trials=1)[0]), count, seed=count + len(name + optimizer))


def ten_phases(walk, fault):
    model, reference = load_model("gru"), walk.reference()
    return [fault_outcome(model, walk, reference, *fault, phase / 10) for phase in range(10)]


def an_hour():
    plant = ReferencePlant(generate_walk(3601))
    controller, sizes = Controller(load_model("gru"), generate_walk().reference(), clock=float), {}
    for tick in range(plant.ticks):
        plant.advance(controller.step(plant.observe()).current)
        if tick in (6_000, 180_000, 360_000):
            with open("/proc/self/statm") as file:  # noqa: PTH123
                sizes[f"minute {tick // 6000}"] = int(file.read().split()[1]) * resource.getpagesize() / 2**20
    return sizes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["hostile", "faults", "memory"])
    parser.add_argument("--gait", help="a record for the faults; by default the built-in walk")
    parser.add_argument("--mass", type=float)
    arguments = parser.parse_args()
    if "hostile" in arguments.parts:
        counts = {"sqp": 130_000, "mppi": 35_000}
        work = {key: partial(hostile, *key, counts.get(key[1], 9_000)) for key in product(MODEL_NAMES, OPTIMIZERS)}
        statuses = pd.DataFrame(run_jobs("", work, -1, silent)).sum(axis=1)
        total = sum(job.args[2] for job in work.values())
        print(f"{total:,} hostile observations, no exception and no limit exceeded. All steps: {statuses.to_dict()}")
    if "faults" in arguments.parts:
        walk = Walk.from_csv(arguments.gait, arguments.mass) if arguments.gait else generate_walk()
        done = run_jobs(
            "", {fault: partial(ten_phases, walk, fault) for fault in SENSOR_FAULTS + OTHER_FAULTS}, -1, silent
        )
        rows = pd.DataFrame(
            {
                "fault": kind,
                "signal": "all" if len(signals) > 1 else "".join(signals),
                "phase": phase / 10,
                **vars(outcome),
            }
            for (kind, signals), outcomes in done.items()
            for phase, outcome in enumerate(outcomes)
        )
        print(rows.groupby("fault").agg({"error_ratio": "max", "stop_margin": "min", "recovery": "max"}).round(2))
        missed = rows.query("error_ratio > 1.25 or stop_margin <= 0 or recovery > 2")
        print(f"{len(missed)} of {len(rows)} cases miss a bound\n{missed.round(2).to_string() if len(missed) else ''}")
    if "memory" in arguments.parts:
        print("resident MiB:", an_hour())


if __name__ == "__main__":
    main()
