"""A picture by which to check an imported recording."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from dynamics_models.data.trial import Trial
from dynamics_models.plotting import axes_or_new, plain
from dynamics_models.signals import GAIT_SENSORS, UNITS

_HINTS = {
    "ankle_angle": "dorsiflexion up",
    "hip_angle": "flexion up",
    "shank_angle": "foot forward up",
    "foot_contact": "stance at 1",
    "gait_phase": "0 at heel strike",
    "grf_prosthesis": "stance up, swing at 0",
    "ankle_torque": "push-off down",
}
_DETAIL = 4.0  # s
_POINTS = 20_000  # drawn for the whole recording


def trial_figure(pieces: Sequence[Trial]) -> Figure:
    """Each signal over the whole recording, and over a few seconds from its middle."""
    longest = max(pieces, key=len)
    known = [name for name in dict.fromkeys([*UNITS, *GAIT_SENSORS]) if name in longest]
    names = known + [name for name in longest.signals if name not in known][:4]
    first = max(round(len(longest) / 2 - _DETAIL / 2 * longest.rate), 0)
    detail, step = longest.rows(first, first + round(_DETAIL * longest.rate)), 1 + sum(map(len, pieces)) // _POINTS
    figure = Figure(figsize=(11, 0.6 + 1.3 * len(names)), layout="constrained")
    axes = figure.subplots(len(names), 2, squeeze=False, sharex="col", sharey="row", width_ratios=(2, 1))
    for name, (whole, part) in zip(names, axes):
        for piece in pieces[:500]:
            whole.plot(piece["time"][::step], piece[name][::step], color="#0072B2", linewidth=0.6)
        axes_or_new(whole).set_ylabel(f"{plain(name)}\n{UNITS.get(name, '')}", fontsize="small")
        axes_or_new(part).plot(detail["time"], detail[name], color="#0072B2")
        part.set_title(_HINTS.get(name, ""), fontsize="small", loc="right")
    for ax in axes[-1]:
        ax.set_xlabel("time, s")
    return figure
