"""Our own costs: every model and optimizer, horizons, samples, the paper's sizes, start-up, and the long jobs."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dynamics_models import Protocol, Schedule, Trainer, Training, evaluate, load_model, read_trials, train
from dynamics_models.models.forecast import MappedForecast
from dynamics_models.models.storage import MODEL_NAMES
from dynamics_models.native.cache import LOCATION
from dynamics_models.study.protocol import TABLE_1
from mpc import IPOPT, MPPI, OPTIMIZERS, Controller, MotorOff
from simulation import MultibodyPlant, ReferencePlant, bench, collect, compare, generate_walk, simulate
from simulation.experiments.step_times import NO_DEADLINE, recorded_ticks, time_steps

FIRST_COMMAND = """
from dynamics_models import load_model
from mpc import Controller, GaitReference, Observation
Controller(load_model("gru"), GaitReference.level_walking(mass=85.0)).step(Observation(0, 0, 0, 400, 400, 0))
"""
PEAK_MEMORY = "\nprint([line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line][0])"


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def optimizers():
    """Median step, µs."""
    rows = pd.DataFrame(map(vars, bench(MODEL_NAMES, list(OPTIMIZERS), duration=4.0)))
    return (rows.pivot_table("median", "model", "optimizer", sort=False) * 1e6).round()


def scaling():
    """Median step with `gru`, µs, by horizon and samples."""
    walk, logs, rows = generate_walk(4), collect(trials=2), {}
    for horizon in (5, 10, 20, 50):
        model = train(logs, "gru", settings=Training(horizon=horizon, schedule=Schedule(3)))
        ticks = recorded_ticks(model, walk)
        searches = {"sqp": "sqp"} | {f"mppi {samples}": MPPI(samples) for samples in (64, 256, 1024, 4096)}
        controllers = {
            name: Controller(model, walk.reference(), search, deadline=NO_DEADLINE) for name, search in searches.items()
        }
        controllers["analytical sqp"] = Controller(
            load_model("analytical"), walk.reference(), horizon=horizon, deadline=NO_DEADLINE
        )
        rows[horizon] = {
            name: round(time_steps(each, ticks, "", "").median * 1e6) for name, each in controllers.items()
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("horizon")


def optimality():
    """The cost of sqp's plan over converged ipopt's, on the same recorded ticks."""
    walk, rows = generate_walk(12), {}
    for name in ("gru", "analytical"):
        model, ratios = load_model(name), []
        controller = Controller(model, walk.reference(), deadline=NO_DEADLINE)
        forecast, yardstick = model.bind(controller.history), IPOPT().start(controller.problem)
        for observation, applied in recorded_ticks(model, walk):
            if (command := controller.step(observation, applied_current=applied)).status == "ok":
                now = MappedForecast(forecast(), controller.history.commands)
                plans = np.array([command.plan, yardstick(now, lambda: False)[0]])
                ratios.append(np.divide(*controller.problem.cost(plans, now.rollout(plans))))
        rows[name] = {
            "ticks": len(ratios),
            "within 1%": np.mean(np.less(ratios, 1.01)),
            "median": np.median(ratios),
            "worst": max(ratios),
        }
    return pd.DataFrame.from_dict(rows, orient="index").round(4)


def table_1():
    """Table 1's networks as the one-step controller at 30 Hz, briefly trained on excited, unfiltered logs."""
    logs, walk, rows = collect(trials=6, excitation=4.0, rate=30.0), generate_walk(20, seed=1), {}
    for name, epochs in ("ffn", 30), ("gru", 5), ("da-gru", 10):
        settings, rate = TABLE_1[name, 1], {"ffn": 3e-4, "gru": 1e-3, "da-gru": 3e-3}[name]
        settings = replace(settings, schedule=replace(settings.schedule, epochs=epochs, batch=32, learning_rate=rate))
        study = evaluate(logs, networks=[name], leads=[1], protocol=Protocol(cutoffs={}), settings=settings, jobs=1)
        run = simulate(Controller(train(logs, study.networks[name, 1]), walk.reference(), horizon=1), walk)
        times, scores = run.log["step_time"][run.log["status"] == 0] * 1e3, run.scores
        rows[name] = {
            "median ms": np.median(times),
            "slowest ms": times.max(),
            "not ok": scores.fallback_share,
            "RMSE": scores.torque_rmse,
        }
    rows["motor-off"] = {"RMSE": simulate(MotorOff(), walk, rate=30.0).scores.torque_rmse}
    return pd.DataFrame.from_dict(rows, orient="index").round(3)


def start_up():
    """A new process: once with an empty cache, and then the best of five."""
    with tempfile.TemporaryDirectory() as empty:
        command, environment = [sys.executable, "-c", FIRST_COMMAND], os.environ | {LOCATION: empty}
        rows = {"first build": {"s": round(seconds(lambda: subprocess.check_output(command, env=environment)), 2)}}
    for name, script in {
        "import mpc": "import mpc",
        "first command": FIRST_COMMAND,
        "import torch": "import torch",
    }.items():
        command = [sys.executable, "-c", script + PEAK_MEMORY]
        best = min(seconds(lambda command=command: subprocess.check_output(command)) for _ in range(5))
        rows[name] = {"s": round(best, 2), "peak MB": round(int(subprocess.check_output(command)) / 1000)}
    return pd.DataFrame.from_dict(rows, orient="index")


def jobs():
    """Seconds for a minute of walking, and for ten."""
    rows = {}
    for minutes in (1, 10):
        walk, logs = generate_walk(60 * minutes), []
        rows[minutes] = {
            "load_model": seconds(lambda: load_model("gru")),
            "reference plant": seconds(lambda w=walk: simulate(MotorOff(), w, plant=ReferencePlant)),
            "pybullet plant": seconds(lambda w=walk: simulate(MotorOff(), w, plant=MultibodyPlant)),
            "collect": seconds(lambda w=walk, out=logs: out.extend(collect(w, trials=1))),
            "evaluate, no network": seconds(lambda x=logs: evaluate(x, networks=[])),
            "compare, gru": seconds(lambda w=walk: compare(w, models=["gru"])),
        }
    return pd.DataFrame(rows).round(2)


def big_logs():
    """Seconds to import a 1 kHz log, fit the physics, and run one whole epoch of `gru`: 12 minutes, and two hours."""
    log, rows = collect(generate_walk(60), trials=1, rate=1000.0)[0], {}
    settings = Training(schedule=Schedule(1, epoch_samples=None))
    Trainer(log, settings=settings).fit("gru")  # torch's imports are not part of an epoch
    with tempfile.TemporaryDirectory() as folder:
        log.save(path := Path(folder) / "log.csv")
        header, *lines = path.read_text().splitlines()
        for minutes in (12, 120):
            with path.open("w") as file:
                file.write(header + "\n")
                for row in range(minutes * len(lines)):
                    file.write(f"{row / 1000:.3f},{lines[row % len(lines)].partition(',')[2]}\n")
            kept = []
            rows[minutes] = {
                "import": seconds(lambda out=kept: out.append(read_trials(path))),
                "physics and replay": seconds(lambda out=kept: out.append(Trainer(out[0], settings=settings))),
                "one epoch": seconds(lambda out=kept: out[1].fit("gru")),
            }
    return pd.DataFrame(rows).assign(ratio=lambda table: table[120] / table[12]).round(1)


PARTS = {part.__name__: part for part in (optimizers, scaling, optimality, table_1, start_up, jobs, big_logs)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    for name in parser.parse_args().parts:
        print(f"\n{PARTS[name].__doc__}\n{PARTS[name]().to_string()}", flush=True)
