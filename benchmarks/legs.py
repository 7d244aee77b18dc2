"""The shipped controllers on imperfect legs: on the score-only walks, standing, in the air, and trained for the leg."""

import argparse
import math
from dataclasses import replace
from functools import partial
from itertools import cycle, product
from pathlib import Path

import numpy as np
import pandas as pd

from dynamics_models import AnalyticalModel, Device, Trainer, Trial, Wearer, load_model
from dynamics_models.estimation.prior import KnownLeg
from dynamics_models.parallel import run_jobs
from dynamics_models.progress import silent
from mpc import Controller, GaitReference, MotorOff
from simulation import (
    EXTREME_LEGS,
    Imperfections,
    Lineup,
    MultibodyPlant,
    ReferencePlant,
    Walk,
    collect,
    generate_walk,
    run_closed_loop,
)
from simulation.loop.entrants import reset
from tests.ordeals import ringing

PAIRS = {"moore_post": ("moore_pre", 79.4), "wang_fast": ("wang_slow", 58.0)}  # scored walk: training walk and mass
LEGS = {"ideal": Imperfections(), **{f"typical {seed}": Imperfections.typical(seed) for seed in range(20)}}
LEGS |= EXTREME_LEGS
MODELS = ("analytical", "gru", "hybrid")


def walks(folder, name):
    """The scored walk and its training walk."""
    training, mass = PAIRS[name]
    return [Walk.from_csv(folder / f"{each}.csv", mass) for each in (name, training)]


def told_the_truth(leg):
    """The shipped analytical model, with its estimator starting from the leg's true values."""
    wearer, socket, resonance = leg.wearer or Wearer(), 0.0, 80.0
    if leg.socket:
        both = wearer.stiffness + leg.socket.stiffness
        socket, resonance = leg.socket.stiffness**2 / both, math.sqrt(both / leg.socket.inertia)
        wearer = replace(wearer, stiffness=leg.socket.stiffness - socket)
    known = KnownLeg(1 / (math.tau * leg.velocity_cutoff), leg.velocity_delay, 1.0, socket, resonance)
    physics = load_model("analytical").physics
    return AnalyticalModel(replace(physics, device=leg.actual(Device()), wearer=wearer, delay=leg.delay, leg=known))


def walked(folder, name, leg, plant=ReferencePlant, seed=0):
    walk, training = walks(folder, name)
    reference, rows = training.reference(), {}
    makers = Lineup.shipped(MODELS).makers(reference)
    del makers["static-inverse"]
    if plant is ReferencePlant:
        makers["told the truth"] = partial(Controller, told_the_truth(leg), reference)
    for controller, make in makers.items():
        zeroed = replace(leg, force_offset=0.0) if controller == "told the truth" else leg
        run = run_closed_loop(make(), plant(walk, leg=zeroed, seed=seed), reference)
        kept = ("torque_rmse", "delivered_rmse", "peak_error", "current_rms", "current_change")
        rows[controller] = {key: getattr(run.scores, key) for key in kept} | {"ok": np.mean(run.log["status"] == 0)}
    return pd.DataFrame(rows).T


def geometric(values):
    return float(np.exp(np.mean(np.log(np.maximum(values, 1e-12)))))


def walking(folder):
    cases = [("ideal", "wang_fast"), *zip(LEGS, cycle(PAIRS))]  # the walks take turns
    work = {(leg, name): partial(walked, folder, name, LEGS[leg]) for leg, name in cases}
    rows = pd.concat(run_jobs("", work, -1, silent), names=["leg", "walk", "controller"])
    print(f"The ideal leg\n{rows.loc['ideal'].round(4).to_string()}")
    rows = rows.drop("ideal", level="leg")
    print(f"\nGeometric means\n{rows.groupby('controller', sort=False).agg(geometric).round(4).to_string()}")
    errors = rows["torque_rmse"].unstack()
    for kind, part in errors.groupby(lambda key: "typical" if key[0].startswith("typical") else "extreme"):
        print(f"{kind}: {part.agg(geometric).round(4).to_dict()}")
    logs = np.log(errors.filter(like="typical", axis=0).groupby("leg").agg(geometric))
    print(f"95% interval over the typical legs, as a factor: {np.exp(2.093 * logs.sem()).round(3).to_dict()}")
    print(f"\n{errors.groupby('leg', sort=False).agg(geometric).round(3).to_string()}")
    passive = rows.xs("motor-off", level="controller")
    for model in MODELS:
        own = rows.xs(model, level="controller")
        worst = (own / passive)[["torque_rmse", "peak_error"]].max().round(2).to_dict()
        print(f"{model}: at least {own['ok'].min():.2%} of all ticks ok; at worst over the motor off's: {worst}")


def started(folder, name, leg):
    """The first 6 s after a cold start, at each of six places in a stride."""
    walk, training = walks(folder, name)
    reference, rows = training.reference(), {}
    controllers = {"motor-off": MotorOff(), **{model: Controller(load_model(model), reference) for model in MODELS}}
    for (model, controller), seed in product(controllers.items(), range(6)):
        reset(controller)
        plant = ReferencePlant(walk.between(5.2 * seed, 5.2 * seed + 6), leg=leg, seed=seed)
        log = run_closed_loop(controller, plant, reference).log
        rows[model, seed] = {"ringing": ringing(log), "peak": np.abs(log["ankle_torque"] - log["target_torque"]).max()}
    return pd.DataFrame(rows).T


def starting(folder):
    work = {(leg, name): partial(started, folder, name, LEGS[leg]) for leg, name in product(LEGS, PAIRS)}
    rows = pd.concat(run_jobs("", work, -1, silent))
    for model in MODELS:
        own = rows.xs(model, level=2)
        peak = own["peak"] / rows.xs("motor-off", level=2)["peak"]
        print(f"{model}, {len(own)} starts: ringing at most {own['ringing'].max():.1f} A at {own['ringing'].idxmax()}")
        print(f"  peak error above the motor off's in {(peak > 1).sum()}, at worst {peak.max():.2f} at {peak.idxmax()}")


def still(leg):
    """Peak error (Nm) in quiet standing and with all the weight shifting, and a free foot's travel (degrees)."""
    reference, zeros, rows = GaitReference.level_walking(85.0), np.zeros(1000), {}
    signals = {"ankle_angle": zeros, "ankle_torque": zeros, "grf_prosthesis": zeros}
    seated = Walk(Trial(signals | {"grf_intact": zeros + 150, "hip_angle": zeros + 0.3}, 100.0))
    cases = {"standing": generate_walk(10, 0), "shifting": generate_walk(10, 0, weight_shift=0.5), "free": seated}
    for (name, make), (case, walk) in product(Lineup.shipped(MODELS).makers(reference).items(), cases.items()):
        log = run_closed_loop(make(), ReferencePlant(walk, leg=leg), reference).log
        error = np.abs(log["ankle_torque"] - log["target_torque"]).max()
        rows[name, case] = np.degrees(np.ptp(log["true_angle"])) if case == "free" else error
    return pd.Series(rows)


def standing(folder):
    legs = LEGS | {"5000 Nm/rad": Imperfections(wearer=Wearer(5000.0))}
    rows = pd.DataFrame(run_jobs("", {name: partial(still, leg) for name, leg in legs.items()}, -1, silent))
    print(f"The worst leg\n{rows.max(axis=1).unstack().round(1).to_string()}\n{rows.idxmax(axis=1).unstack()}")


def pybullet(folder):
    cases = product(("ideal", "typical 0", "typical 1"), PAIRS, range(3))
    work = {case: partial(walked, folder, case[1], LEGS[case[0]], MultibodyPlant, case[2]) for case in cases}
    errors = pd.concat(run_jobs("", work, -1, silent))["torque_rmse"].unstack()
    seeds = errors.groupby(level=[0, 1])
    print(f"{seeds.agg(geometric).round(4).to_string()}\nAll: {errors.agg(geometric).round(4).to_dict()}")
    print(f"Worst seed over best\n{(seeds.max() / seeds.min()).round(2).to_string()}")


def trained_for(folder, name, leg, seed, plant):
    walk, training = walks(folder, name)
    reference, plant = training.reference(), partial(plant, leg=leg)
    trainer = Trainer(collect(training, trials=4, plant=plant, seed=seed), mass=85.0, strides=reference.stride)
    models = {"shipped gru": load_model("gru"), "analytical": trainer.fit("analytical")}
    models |= {model: trainer.fit(model, start=load_model(model)) for model in ("hybrid", "gru")}
    runs = {key: run_closed_loop(Controller(model, reference), plant(walk), reference) for key, model in models.items()}
    return {key: run.scores.torque_rmse for key, run in runs.items()}


def trained(folder):
    socketed = [name for name, leg in LEGS.items() if leg.socket and leg.backlash][:5]
    cases = {leg: (list(PAIRS)[seed % 2], LEGS[leg], seed, ReferencePlant) for seed, leg in enumerate(socketed)}
    cases["PyBullet"] = "wang_fast", LEGS["ideal"], 0, MultibodyPlant
    work = {key: partial(trained_for, folder, *case) for key, case in reversed(cases.items())}
    rows = pd.DataFrame(run_jobs("", work, -1, silent)).T
    print(f"{rows.round(4).to_string()}\nOver analytical\n{rows.div(rows['analytical'], axis=0).round(3).to_string()}")


def run_parts(description, folder_help, *functions):
    """Those that the command line names, or all."""
    parts = {part.__name__: part for part in functions}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help=folder_help)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.folder)


if __name__ == "__main__":
    run_parts(__doc__, "holds the four walks as CSV", walking, starting, standing, pybullet, trained)
