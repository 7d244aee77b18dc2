"""Learned against analytical: at equal current, over half an hour of heat, and by minutes of training data."""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from dynamics_models import Schedule, Trainer, Training
from dynamics_models.parallel import run_jobs
from dynamics_models.plotting import axes_or_new, line_of, save_figure
from dynamics_models.progress import silent
from mpc import Controller, FeedforwardPD, PDObserver, Weights
from simulation import Lineup, ReferencePlant, collect, generate_walk, simulate

MODELS = ("analytical", "gru", "hybrid")
PERSON = {"person": 1, "speed": 0.9}
TEST, REFERENCE = generate_walk(40, seed=1, **PERSON), generate_walk(60, seed=2, **PERSON).reference()
LINEUP = Lineup.shipped(MODELS)


def frontier(name):
    """RMS current and error, as the controller is made gentler."""
    if name == "feedforward-pd":
        makers = [partial(FeedforwardPD, LINEUP.physics, REFERENCE, gains=LINEUP.gains)]
    elif name == "pd-observer":
        tuned = LINEUP.observer_gains
        softer = [type(tuned)(**vars(tuned) | {"torque": tuned.torque * share}) for share in (0.1, 0.25, 0.5, 0.75, 1)]
        makers = [partial(PDObserver, LINEUP.physics, REFERENCE, gains=gains) for gains in softer]
    else:
        makers = [
            partial(Controller, LINEUP.models[name], REFERENCE, weights=Weights(torque=w))
            for w in (0.02, 0.05, 0.15, 0.4, 1)
        ]
    scores = [simulate(make(), TEST).scores for make in makers]
    return pd.Series([each.torque_rmse for each in scores], [each.current_rms for each in scores])


def heat(name):
    """Modelled winding temperature, each minute."""
    plant, controller, temperatures = (
        ReferencePlant(generate_walk(1801, **PERSON)),
        LINEUP.makers(REFERENCE)[name](),
        [],
    )
    controller.clock = float
    for tick in range(180_001):
        plant.advance(controller.step(plant.observe()).current)
        if tick % 6000 == 0:
            temperatures.append(controller.winding_temperature)
    return pd.Series(temperatures)


def appetite(minutes):
    """Error after training from scratch on this much walking, none of it repeated."""
    logs = collect(generate_walk(60 * minutes, seed=3, **PERSON), trials=1, reference=REFERENCE)
    schedule = Schedule(epochs=int(np.clip(200 / minutes, 25, 100)), batch=256)
    trainer = Trainer(logs, mass=85.0, strides=REFERENCE.stride, settings=Training(schedule=schedule))
    return {name: simulate(Controller(trainer.fit(name), REFERENCE), TEST).scores.torque_rmse for name in MODELS}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figure", default="learning.png")
    path, names = parser.parse_args().figure, ("feedforward-pd", "pd-observer", *MODELS)
    data = pd.DataFrame(
        run_jobs("", {minutes: partial(appetite, minutes) for minutes in (15, 5, 2, 1, 0.5)}, -1, silent)
    ).T
    panels = {
        ("RMS current, A", "torque RMSE, Nm/kg"): run_jobs(
            "", {name: partial(frontier, name) for name in names}, -1, silent
        ),
        ("time, minutes", "winding temperature, °C"): run_jobs(
            "", {name: partial(heat, name) for name in names}, -1, silent
        ),
        ("training data, minutes", "torque RMSE, Nm/kg"): dict(data.items()),
    }
    figure = Figure(figsize=(13, 3.8), layout="constrained")
    for ax, (labels, curves) in zip(figure.subplots(1, 3), panels.items()):
        print(" against ".join(labels[::-1]))
        for name, curve in curves.items():
            axes_or_new(ax).plot(curve.index, curve.to_numpy(), marker="." if len(curve) < 9 else "", **line_of(name))
            print(f"  {name}: {', '.join(f'{x:.2f}: {y:.3f}' for x, y in list(curve.items())[-5:])}")
        ax.set(xlabel=labels[0], ylabel=labels[1], ylim=(0, None))
    figure.axes[2].set_xscale("log")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    save_figure(figure, path)


if __name__ == "__main__":
    main()
