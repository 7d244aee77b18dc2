"""The safety figures at full size: hostile observations, faults on both devices, and an hour of walking."""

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
from simulation import Imperfections, ReferencePlant, SensorModel, Walk, generate_walk
from tests.ordeals import OTHER_FAULTS, SENSOR_FAULTS, Campaign, hostile_run


def hostile(name, optimizer, count):
    walk = generate_walk(60)
    controller = Controller(load_model(name), walk.reference(), optimizer, clock=float)
    return hostile_run(controller, walk, count, seed=count + len(name + optimizer))


def faults_on(walk, device, leg, phases, fitted):
    campaign, rows = Campaign(walk, walk.reference(), device, Imperfections.named(leg), fitted=fitted), []
    seen = campaign.plant().observe()
    faults = [(kind, signals) for kind, signals in SENSOR_FAULTS if None not in (getattr(seen, n) for n in signals)]
    cases = product(faults + OTHER_FAULTS, (0.2, 9.0), range(phases))
    for index, ((kind, signals), duration, step) in enumerate(cases):
        phase = (step + index // phases * 0.37 % 1) / phases
        signal = "all" if len(signals) > 1 else "".join(signals)
        outcome = campaign.outcome(kind, signals, phase, duration)
        rows.append({"fault": kind, "signal": signal, "seconds": duration, "phase": phase, **vars(outcome)})
    return pd.DataFrame(rows)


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
    parser.add_argument("--phases", type=int, default=4, help="at which each fault begins")
    parser.add_argument("--sensors", nargs="*", default=SensorModel.fitted, help="that the faulty leg has")
    arguments = parser.parse_args()
    if "hostile" in arguments.parts:
        counts = {"sqp": 30_000, "mppi": 6_000}
        work = {key: partial(hostile, *key, counts.get(key[1], 1_500)) for key in product(MODEL_NAMES, OPTIMIZERS)}
        statuses = pd.DataFrame(run_jobs("", work, -1, silent)).sum(axis=1)
        total = sum(job.args[2] for job in work.values())
        print(f"{total:,} hostile observations, no exception and no limit exceeded. All steps: {statuses.to_dict()}")
    if "faults" in arguments.parts:
        walk = Walk.from_csv(arguments.gait, arguments.mass) if arguments.gait else generate_walk()
        legs = product(("paper", "osl"), ("ideal", "typical"))
        done = run_jobs(
            "",
            {key: partial(faults_on, walk, *key, arguments.phases, tuple(arguments.sensors)) for key in legs},
            -1,
            silent,
        )
        rows = pd.concat(done, names=["device", "leg"]).droplevel(-1).reset_index()
        # With no cam and no working ankle sensor there is nothing to hold the wearer with.
        rows = rows.query("device == 'paper' or signal != 'all'").assign(misnamed=rows["wrongly_named"].map(bool))
        worst = {"error_ratio": "max", "stop_margin": "min", "recovery": "max", "misnamed": "sum", "fault": "size"}
        print(rows.groupby(["device", "leg"]).agg(worst).round(2))
        missed = rows.query("error_ratio > 1.25 or stop_margin <= 0 or recovery > 2 or misnamed")
        print(f"{len(missed)} of {len(rows)} cases miss a bound\n{missed.round(2).to_string() if len(missed) else ''}")
    if "memory" in arguments.parts:
        print("resident MiB:", an_hour())


if __name__ == "__main__":
    main()
