"""`compare_suite`: the controllers in every scenario, on both plants, over several seeds."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.stats import t

from dynamics_models import Device
from dynamics_models.errors import InputError, choose, require_between, require_count, require_extra
from dynamics_models.files import PathLike
from dynamics_models.parallel import require_jobs, run_jobs
from dynamics_models.progress import Progress, silent
from mpc import Limits, Optimizer, TerrainReference
from simulation.experiments.collection import on_leg
from simulation.experiments.lineup import Lineup, ModelSource
from simulation.experiments.scenarios import SCENARIOS, Scenario
from simulation.experiments.single_walk import own_device
from simulation.faults import SensorDelay
from simulation.loop import entrants
from simulation.loop.closed_loop import run_closed_loop
from simulation.loop.entrants import Entrant
from simulation.plants import PLANTS
from simulation.reporting.tables import REASON, row_label
from simulation.walks import generate_course, generate_walk

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SUITE_MODELS = ("analytical", "gru", "hybrid")
_KEYS = ["plant", "scenario", "controller"]
_UNTUNED = ("motor-off", "static-inverse")  # baselines that the suite leaves out


@dataclass(frozen=True, eq=False, repr=False)
class Suite:
    """The result of `compare_suite`. In a notebook it shows as a table.

    Attributes:
        scores: One row for each plant, scenario, controller and seed.
        settings: The conditions, for the record.
    """

    scores: pd.DataFrame
    settings: Mapping[str, object]

    def __repr__(self) -> str:
        return self.to_dataframe().to_string()

    def _repr_html_(self) -> str:
        return self.to_dataframe().to_html()

    def summary(self) -> pd.DataFrame:
        """Each score's mean over the seeds, and half the width of torque RMSE's 95% interval (Student's t).

        `reason` and `served_by` are those of the seed with the most ticks not "ok".
        """
        groups = self.scores.drop(columns="seed").groupby(_KEYS, sort=False)
        rmse = groups["torque_rmse"]
        interval = rmse.sem() * t.ppf(0.975, rmse.size() - 1)
        worst = self.scores.loc[groups["fallback_share"].idxmax()].set_index(_KEYS)
        return groups.mean(numeric_only=True).assign(
            torque_rmse_interval=interval, served_by=worst["served_by"], reason=worst["reason"]
        )

    def overall(self) -> pd.DataFrame:
        """By plant and controller, the geometric mean of torque RMSE across scenarios, with its 95% interval."""
        logs = np.log(self.scores.set_index([*_KEYS, "seed"])["torque_rmse"])
        each = logs.groupby(["plant", "controller", "seed"], sort=False).mean()
        seeds = each.groupby(["plant", "controller"], sort=False)
        half = seeds.sem() * t.ppf(0.975, seeds.size() - 1)
        return np.exp(
            pd.DataFrame({"torque_rmse": seeds.mean(), "low": seeds.mean() - half, "high": seeds.mean() + half})
        )

    def to_dataframe(self) -> pd.DataFrame:
        """Torque RMSE in Nm/kg with its interval, one column for each controller, and why any ticks were not "ok"."""
        rows = self.summary()
        cells = rows["torque_rmse"].map("{:.3f}".format) + rows["torque_rmse_interval"].map(" ± {:.3f}".format)
        cells = cells.combine(rows["served_by"], row_label)
        order = rows.index.droplevel("controller").unique()
        table = cells.unstack("controller").loc[order, rows.index.unique("controller")]
        troubled = rows[rows["fallback_share"] > 0].reset_index("controller")
        if len(troubled):
            shares = troubled["fallback_share"].map(", {:.1%} not ok: ".format)
            notes = troubled["controller"] + shares + troubled["reason"]
            table[REASON] = notes.groupby(level=["plant", "scenario"]).agg(" | ".join).reindex(order, fill_value="")
        return table

    def _plotted(self) -> pd.DataFrame:
        """The summary with each lower rung's scores as a series of their own, blank in the other scenarios."""
        rows = self.summary().reset_index()
        rows["controller"] = rows["controller"].combine(rows["served_by"], row_label)
        grid = pd.MultiIndex.from_product([rows[key].unique() for key in _KEYS], names=_KEYS)
        return rows.set_index(_KEYS).reindex(grid)

    def to_dict(self) -> dict[str, Any]:
        """The summary and the settings, ready for JSON."""
        return {
            "suite": json.loads(self.summary().reset_index().to_json(orient="records")),
            "overall": json.loads(self.overall().reset_index().to_json(orient="records")),
            "settings": dict(self.settings),
        }

    def plot(self, plant: str = "reference", ax: Axes | None = None) -> Axes:
        """Torque RMSE with its interval in each scenario."""
        from simulation.plots.suite import plot_suite

        return plot_suite(self._plotted(), plant, ax)

    def save_figure(self, path: PathLike) -> None:
        """Save that plot for each plant."""
        from simulation.plots import save_figure
        from simulation.plots.suite import suite_figure

        save_figure(suite_figure(self._plotted()), path)

    def save_report(self, path: PathLike) -> None:
        """Save one self-contained HTML page with the scores, figure, settings, seeds and versions."""
        from simulation.plots.suite import suite_figure
        from simulation.reporting.page import COMPARED, Table, save_page

        caption = "Torque RMSE in Nm/kg after the first 3 s: the mean over seeds, with its 95% interval."
        figures = {"Each scenario.": suite_figure(self._plotted())}
        save_page(path, COMPARED, [Table("Scores", caption, self.to_dataframe())], figures, self.settings)


def compare_suite(
    models: Sequence[ModelSource] | Lineup = SUITE_MODELS,
    *,
    controllers: Mapping[str, Entrant] | None = None,
    scenarios: Mapping[str, Scenario] = SCENARIOS,
    plants: Sequence[str] = tuple(PLANTS),
    seeds: int = 5,
    duration: float = 20.0,
    optimizer: str | Optimizer | None = None,
    device: Device | None = None,
    limits: Limits | None = None,
    seed: int = 0,
    jobs: int = -1,
    progress: Progress = silent,
) -> Suite:
    """Run the three tuned baselines and MPC with each model. Each seed is another person, walk and noise.

    The runs go through joblib, so `with joblib.parallel_config(backend="dask")` spreads them over a cluster.

    Args:
        controllers: Your own, by name: a function from a run's reference to a new controller, or an object that
            holds no reference, which is copied for each run.
        optimizer: For the models; by default "sqp".
        limits: For every controller, your own too.
    """
    require_count(2, 1000, seeds=seeds)
    require_jobs(jobs)
    require_between(8.0, 3600.0, duration=duration)
    for plant in plants:
        choose("plant", plant, PLANTS)
    if "pybullet" in plants:
        require_extra("pybullet", "pybullet")
    lineup = models if isinstance(models, Lineup) else Lineup.shipped(models)
    optimizer = entrants.usable_optimizer(optimizer, bool(lineup.models))
    device = device or own_device(lineup.physics.physics.device)
    limits = limits or Limits()
    run = partial(_scores, lineup, controllers or {}, optimizer, device, limits, duration)
    every = product(plants, scenarios, range(seed, seed + seeds))
    cases = [case for case in every if case[0] == "reference" or not scenarios[case[1]].course]
    if not cases:
        raise InputError("no scenario can run on these plants; a course needs the reference plant")
    done = run_jobs(
        "scenarios", {case: partial(run, case[0], scenarios[case[1]], case[2]) for case in cases}, jobs, progress
    )
    rows = [
        {"plant": plant, "scenario": scenario, "controller": name, "seed": own, **scores}
        for (plant, scenario, own), each in done.items()
        for name, scores in each.items()
    ]
    settings = {
        "seeds": f"{seed} to {seed + seeds - 1}",
        "seconds a run": duration,
        "optimizer": str(optimizer),
        "limits": str(limits),
    }
    return Suite(pd.DataFrame(rows).infer_objects(), settings)


def _scores(
    lineup: Lineup,
    controllers: Mapping[str, Entrant],
    optimizer: str | Optimizer,
    device: Device,
    limits: Limits,
    duration: float,
    plant: str,
    scenario: Scenario,
    seed: int,
) -> dict[str, dict[str, Any]]:
    usual = generate_walk(seed=seed + 1000, person=seed)
    style: dict[str, Any] = {"mass": usual.mass + scenario.added_mass, "asymmetry": scenario.asymmetry}
    style |= {"seed": seed, "person": seed}
    walk = (
        generate_course(scenario.course, **style)
        if scenario.course
        else generate_walk(duration, scenario.speed, **style)
    )
    reference = replace(
        TerrainReference(usual.mass) if scenario.course else usual.reference(), strength=scenario.strength
    )
    options: dict[str, Any] = {
        "wearer": scenario.wearer,
        "sensors": scenario.sensors,
        "rate": lineup.physics.rate,
        "seed": seed,
    }
    makers = lineup.makers(reference, optimizer, limits)
    ours = {name: make() for name, make in makers.items() if name not in _UNTUNED}
    theirs = {name: entrants.build_fresh(name, entrant, reference) for name, entrant in controllers.items()}
    results = {}
    for name, controller in entrants.joined(ours, theirs, lineup.physics.rate).items():
        fault = SensorDelay(scenario.sensor_delay) if scenario.sensor_delay else None
        simulated = on_leg(PLANTS[plant], scenario.leg, seed)(walk, scenario.actual(device), **options)
        run = run_closed_loop(controller, simulated, reference, name=name, fault=fault, limits=limits)
        results[name] = {key: value for key, value in run.to_dict().items() if value is not None}
    return results
