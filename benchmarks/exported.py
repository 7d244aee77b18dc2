"""Interpreted, compiled and exported ticks on the same rows, for every shipped model and baseline."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from dynamics_models.models.storage import MODEL_NAMES
from dynamics_models.parallel import run_jobs
from dynamics_models.progress import silent
from mpc import GaitReference
from mpc.export import export
from simulation.experiments.lineup import BASELINES, named_controller
from tests import exported as e

LEGS = "typical", "long-delay"


def compared(name):
    """The largest difference from the compiled tick, mA, and what the Cortex-M7 build takes."""
    make = partial(named_controller, name, GaitReference.level_walking(85.0), None, None)
    compiled = make()[1]
    assert compiled.compiled, "this needs a C compiler"
    trials = [e.troubled_walk(make()[1], leg, seed) for seed, leg in enumerate(LEGS)]
    trials.append(e.hostile_rows(trials[0], 0))
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        export(compiled, project)
        flags = f"-DCMAKE_C_FLAGS={e.SANITIZERS}", "-DCMAKE_BUILD_TYPE=Debug"
        program = e.built(project, project / "build", *flags) / "replay"
        rows = []
        for trial in trials:
            wanted = e.stepped(make()[1], trial)
            with e.interpreted():
                others = {"interpreted": e.stepped(make()[1], trial), "exported": e.replayed(program, e.as_csv(trial))}
            currents, cost = e.on_cortex_m7(project, trial)
            row = {f"{how}, mA": 1e3 * np.abs(each[:, 0] - wanted[:, 0]).max() for how, each in others.items()}
            row["Cortex-M7, mA"] = 1e3 * np.abs(currents - wanted[:, 0]).max()
            row["other statuses"] = sum(np.any(each[:, 1:] != wanted[:, 1:], axis=1).sum() for each in others.values())
            rows.append(row | {"flash, KiB": cost["flash"] / 1024, "RAM, KiB": cost["ram"] / 1024} | cost)
    table = pd.DataFrame(rows).drop(columns=["flash", "ram"])
    differences = [column for column in table if column.endswith("mA")]
    table["wild numbers, mA"] = table[differences].iloc[-1].max()
    table.loc[table.index[-1], differences] = 0.0
    return table.max()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*MODEL_NAMES, *BASELINES[1:]])
    work = {name: partial(compared, name) for name in parser.parse_args().names}
    print(pd.DataFrame(run_jobs("", work, -1, silent)).T.to_string(float_format="{:.6g}".format))
