"""Closed-loop scores on the measured walks: trained for each wearer, with the shipped models, and on PyBullet."""

import argparse
import time
from pathlib import Path

import pandas as pd

from simulation import MultibodyPlant, Walk, compare, simulate

PAIRS = {"moore": ("moore_pre", "moore_post", 79.4), "wang": ("wang_slow", "wang_fast", 58.0)}


def show(title, result):
    scores = pd.DataFrame(result.to_dict()["controllers"]).T
    print(f"\n{title}\n{scores.drop(columns='step_time').infer_objects().round(4).to_string()}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the four walks as CSV")
    parser.add_argument("parts", nargs="*", default=["trained", "shipped", "pybullet"])
    arguments = parser.parse_args()
    for name, (train_name, test_name, mass) in PAIRS.items():
        train, test = (Walk.from_csv(arguments.folder / f"{each}.csv", mass) for each in (train_name, test_name))
        if "trained" in arguments.parts:
            started = time.perf_counter()
            result = compare(test, train_walk=train)
            show(f"{test_name}, trained on {train_name} ({time.perf_counter() - started:.0f} s)", result)
            for model, trained in result.lineup.models.items():
                scores = simulate(trained, test, reference=train.reference(), optimizer="mppi").scores
                print(
                    f"{model} with mppi: {scores.torque_rmse:.4f},",
                    f"{scores.current_peak:.1f} A, {scores.current_rate_peak:.0f} A/s",
                )
        if "shipped" in arguments.parts:
            for walk_name, walk in (train_name, train), (test_name, test):
                show(f"{walk_name}, shipped models", compare(walk))
        if "pybullet" in arguments.parts and name == "wang":
            result = compare(test, train_walk=train, models=["analytical", "gru", "hybrid"], plant=MultibodyPlant)
            show(f"{test_name} on PyBullet, trained there on {train_name}", result)
            forces = pd.DataFrame(
                {"contacts": result["hybrid"].log["true_force"], "record": test.record["grf_prosthesis"][:-1]}
            )[300:]
            print(
                f"peak force, N: {forces.max().round().to_dict()};",
                f"stance share: {(forces > 20).mean().round(3).to_dict()}",
            )


if __name__ == "__main__":
    main()
