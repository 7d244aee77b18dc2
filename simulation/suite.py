"""`compare_suite`: the controllers in every scenario, on both plants, over several seeds."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import pandas as pd
from scipy.stats import t

from dynamics_models import Device
from dynamics_models.errors import choose, require_between, require_count, require_extra
from dynamics_models.files import PathLike
from dynamics_models.parallel import run_jobs
from dynamics_models.progress import Progress, silent
from mpc import Limits, Optimizer
from simulation.closed_loop import run_closed_loop
from simulation.faults import SensorDelay
from simulation.lineup import Lineup, ModelSource
from simulation.plants import PLANTS
from simulation.scenarios import SCENARIOS, Scenario
from simulation.walks import generate_walk

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SUITE_MODELS = ("analytical", "gru", "hybrid")
_KEYS = ["plant", "scenario", "controller"]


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
        """Each score's mean over the seeds, and half the width of torque RMSE's 95% interval (Student's t)."""
        groups = self.scores.drop(columns="seed").groupby(_KEYS, sort=False)
        rmse = groups["torque_rmse"]
        return groups.mean().assign(torque_rmse_interval=rmse.sem() * t.ppf(0.975, rmse.size() - 1))

    def to_dataframe(self) -> pd.DataFrame:
        """Torque RMSE in Nm/kg with its interval, one column for each controller."""
        rows = self.summary()
        cells = rows["torque_rmse"].map("{:.3f}".format) + rows["torque_rmse_interval"].map(" ± {:.3f}".format)
        order = rows.index.droplevel("controller").unique()
        return cells.unstack("controller").loc[order, rows.index.unique("controller")]

    def to_dict(self) -> dict[str, Any]:
        """The summary and the settings, ready for JSON."""
        return {
            "suite": json.loads(self.summary().reset_index().to_json(orient="records")),
            "settings": dict(self.settings),
        }

    def plot(self, plant: str = "reference", ax: "Axes | None" = None) -> "Axes":
        """Torque RMSE with its interval in each scenario."""
        from simulation.plots.suite import plot_suite

        return plot_suite(self.summary(), plant, ax)

    def save_figure(self, path: PathLike) -> None:
        """Save that plot for each plant."""
        from simulation.plots import save_figure
        from simulation.plots.suite import suite_figure

        save_figure(suite_figure(self.summary()), path)

    def save_report(self, path: PathLike) -> None:
        """Save one self-contained HTML page with the scores, figure, settings, seeds and versions."""
        from simulation.plots.suite import suite_figure
        from simulation.report import save_report

        caption = "Torque RMSE in Nm/kg after the first 3 s: the mean over seeds, with its 95% interval."
        save_report(path, caption, self.to_dataframe(), {"Each scenario.": suite_figure(self.summary())}, self.settings)


def compare_suite(
    models: Sequence[ModelSource] | Lineup = SUITE_MODELS,
    *,
    scenarios: Mapping[str, Scenario] = SCENARIOS,
    plants: Sequence[str] = tuple(PLANTS),
    seeds: int = 5,
    duration: float = 20.0,
    optimizer: str | Optimizer = "sqp",
    device: Device | None = None,
    limits: Limits | None = None,
    seed: int = 0,
    jobs: int = -1,
    progress: Progress = silent,
) -> Suite:
    """Run the two tuned baselines and MPC with each model. Each seed is another person, walk and noise.

    The runs go through joblib, so `with joblib.parallel_config(backend="dask")` spreads them over a cluster.
    """
    require_count(2, 1000, seeds=seeds)
    require_between(8.0, 3600.0, duration=duration)
    for plant in plants:
        choose("plant", plant, PLANTS)
    if "pybullet" in plants:
        require_extra("pybullet", "pybullet")
    lineup = models if isinstance(models, Lineup) else Lineup.shipped(models)
    run = partial(_scores, lineup, optimizer, device or Device(), limits, duration)
    cases = product(plants, scenarios, range(seed, seed + seeds))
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
        "limits": str(limits or Limits()),
    }
    return Suite(pd.DataFrame(rows).infer_objects(), settings)


def _scores(
    lineup: Lineup,
    optimizer: str | Optimizer,
    device: Device,
    limits: Limits | None,
    duration: float,
    plant: str,
    scenario: Scenario,
    seed: int,
) -> dict[str, dict[str, float]]:
    usual = generate_walk(seed=seed + 1000, person=seed)
    reference = replace(usual.reference(), strength=scenario.strength)
    walk = generate_walk(duration, scenario.speed, mass=usual.mass + scenario.added_mass, seed=seed, person=seed)
    options: dict[str, Any] = {
        "wearer": scenario.wearer,
        "sensors": scenario.sensors,
        "rate": lineup.physics.rate,
        "seed": seed,
    }
    results = {}
    for name, make in lineup.makers(reference, optimizer, limits).items():
        if name not in ("motor-off", "static-inverse"):
            fault = SensorDelay(scenario.sensor_delay) if scenario.sensor_delay else None
            run = run_closed_loop(
                make(), PLANTS[plant](walk, scenario.actual(device), **options), reference, fault=fault
            )
            results[name] = {key: value for key, value in asdict(run.scores).items() if value is not None}
    return results
