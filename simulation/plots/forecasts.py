"""What a model believed during a run."""

from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes

from dynamics_models import Forecast, Model
from dynamics_models.plotting import axes_or_new, colour_of, draw_band, plain
from dynamics_models.signals import GAIT_SIGNALS, Array
from dynamics_models.training.authority import step_response
from dynamics_models.training.logs import at_rate
from dynamics_models.training.samples import replay
from simulation.logs import Logged
from simulation.plots.cycle import over_strides
from simulation.plots.series import series_of


def _forecasts(run: Logged, model: Model, every: int = 1) -> Iterator[tuple[float, Forecast, Array]]:
    """Replay the run: each tick's time, the model's forecast, and the currents that followed."""
    names = *model.info.signals, *(name for name in GAIT_SIGNALS if name in run.log)
    log, horizon = at_rate(run.log, names, model.rate), model.default_horizon
    history, mass = model.new_history(horizon, run.mass), run.mass or model.physics.mass
    forecast = model.bind(history)
    profile = run.reference and run.reference.profile(mass)
    for row in replay(log, history, None if not profile or profile.manner.given else profile, mass):
        if row % every == 0 and row < len(log) - horizon:
            yield (
                log.start + row / model.rate,
                forecast(),
                history.acting(log["motor_current"][None, row : row + horizon]),
            )


def plot_forecasts(run: Logged, model: Model, span: tuple[float, float] = (4.0, 5.5), ax: Axes | None = None) -> Axes:
    """The model's torque forecasts under the currents that followed, over what happened in `span` seconds."""
    ax, time, name = axes_or_new(ax), run.log["time"], model.info.name
    torque, _, label = series_of(run, "ankle_torque")
    shown, legend = slice(*np.searchsorted(time, span)), plain(f"{name} forecasts")
    ax.plot(time[shown], torque[shown], color="0.6", linewidth=3, label="what happened")
    for now, forecast, currents in _forecasts(run, model, max(model.default_horizon // 2, 1)):
        if span[0] <= now < span[1]:
            ticks = np.arange(1, currents.size + 1)
            torques = forecast.rollout(currents)[0, : len(ticks)] / (run.mass or 1.0)
            ax.plot(now + ticks / model.rate, torques, color=colour_of(name), linewidth=1, label=legend)
            legend = ""
    ax.set(xlabel="time, s", ylabel=label, xlim=span)
    ax.legend(fontsize="small", frameon=False)
    return ax


def plot_torque_per_amp(run: Logged, models: Mapping[str, Model], ax: Axes | None = None) -> Axes:
    """Each model's belief, over the gait cycle, of the mean torque that one more ampere gives in 50 ms."""
    ax = axes_or_new(ax)
    for name, model in models.items():
        rows = [
            (now, step_response(forecast.rollout(currents + 1), forecast.rollout(currents), model.rate).item())
            for now, forecast, currents in _forecasts(run, model)
        ]
        draw_band(ax, name, over_strides(run, np.interp(run.log["time"], *np.transpose(rows))))
    ax.set_ylabel("torque per amp, Nm/A")
    ax.legend(fontsize="small", frameon=False)
    return ax
