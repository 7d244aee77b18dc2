"""Our whole `Controller.step` beside other libraries: same weights, horizon, cost and observations; one thread."""

import argparse
import gc
import time
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import peer_solvers as peer
from dynamics_models import AffineForecast, Model, load_model
from dynamics_models.models.analytical import PhysicsForecast, without_stops
from mpc import CVXPY, Controller, Optimizer
from simulation import generate_walk, simulate
from simulation.experiments.step_times import recorded_ticks

BLOCK = 250  # ticks that each entrant runs before the next has its turn; its first finds the caches cold


class Meter(Model, Optimizer):
    """A peer's network and optimizer, adding up the time that those two take. The physics and the delay are free."""

    def __init__(self, model, optimizer, runtime):
        super().__init__(model.info, model.physics)
        self.model, self.optimizer, self.runtime, self.seconds = model, optimizer, runtime, 0.0

    def timed(self, call):
        def run(*arguments):
            started = time.perf_counter()
            result = call(*arguments)
            self.seconds += time.perf_counter() - started
            return result

        return run

    def forecast(self, history):
        return self.bind(history)()

    def bind(self, history):
        network = self.timed(self.runtime(self.model, history.features))
        physics, currents = PhysicsForecast(without_stops(self.physics), history), history["motor_current"]
        return lambda: AffineForecast(network() + self.info.adaptive * physics.refresh().linearize(currents[-1]))

    def start(self, problem):
        solve, anywhere = self.timed(self.optimizer.start(problem)), np.zeros(problem.horizon)
        return lambda forecast, time_is_up: solve(AffineForecast(forecast.linearize(anywhere)), time_is_up)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="gru", help="ffn, gru, da-gru, or a file of one of those kinds")
    parser.add_argument("--seconds", type=float, default=20.0, help="of walking")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    model, walk = load_model(arguments.model), generate_walk(arguments.seconds, seed=arguments.seed)
    reference = walk.reference()

    def theirs(optimizer, runtime=peer.on_onnxruntime):
        meter = Meter(model, optimizer, runtime)
        return Controller(meter, reference, meter, clock=float)

    makers = {
        "ankle-mpc sqp": partial(Controller, model, reference),
        "onnxruntime + DAQP": partial(theirs, peer.PlainDaqp()),
        "torch + DAQP": partial(theirs, peer.PlainDaqp(), peer.on_torch),
        "CasADi + IPOPT": partial(theirs, peer.CasadiIpopt()),
        "CVXPY + OSQP": partial(theirs, CVXPY()),
        "do-mpc, condensed": partial(theirs, peer.DoMpcCondensed()),
        "do-mpc, stage by stage": partial(theirs, peer.DoMpcStages()),
        "ankle-mpc mppi": partial(Controller, model, reference, "mppi"),
        "pytorch_mppi": partial(theirs, peer.PytorchMppi()),
    }
    ticks = recorded_ticks(model, walk)
    controllers = {name: make() for name, make in makers.items()}
    times = {name: [] for name in makers}
    cold = {name: [] for name in makers}
    gc.collect()
    gc.freeze()  # the peers' imports leave millions of objects, whose collection would be charged to anyone
    for first in range(0, len(ticks), BLOCK):
        for name, controller in controllers.items():
            meter = controller.model if isinstance(controller.model, Meter) else None
            for observation, applied in ticks[first : first + BLOCK]:
                if meter:
                    meter.seconds = 0.0
                started = time.perf_counter()
                command = controller.step(observation, applied_current=applied)
                taken = time.perf_counter() - started
                if command.status == "ok":
                    times[name].append(meter.seconds if meter else taken)
                    if observation is ticks[first][0]:
                        cold[name].append(times[name][-1])

    rows = {}
    for name, make in makers.items():
        micros = np.array(times[name]) * 1e6
        ours = np.median(times["ankle-mpc mppi" if "mppi" in name else "ankle-mpc sqp"]) * 1e6
        rows[name] = {
            "median µs": round(np.median(micros), 1),
            "p99": round(np.percentile(micros, 99)),
            "max": round(micros.max()),
            "cold": round(np.median(cold[name]) * 1e6),
            "times ours": round(np.median(micros) / ours, 1),
            "ticks ok": len(micros),
            "RMSE Nm/kg": round(simulate(make(), walk).scores.torque_rmse, 4),
        }
    print(pd.DataFrame.from_dict(rows, orient="index").to_string())


if __name__ == "__main__":
    main()
