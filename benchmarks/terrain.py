"""The gait estimator and `TerrainReference` in simulated closed loop: by sensor, on measured strides, and at a stop."""

from functools import partial
from itertools import cycle, product

import numpy as np
import pandas as pd

from benchmarks.legs import LEGS, PAIRS, geometric, run_parts, walks
from benchmarks.strides import HEIGHTS, at_height, people
from dynamics_models import load_model
from dynamics_models.gait import Activity
from dynamics_models.gait.activity import ACTIVITY_CODES
from dynamics_models.parallel import run_jobs
from dynamics_models.progress import silent
from mpc import Controller, GaitReference, TerrainReference
from simulation import (
    Imperfections,
    ReferencePlant,
    SensorModel,
    Stretch,
    generate_course,
    generate_walk,
    run_closed_loop,
    stop_dead,
    string_strides,
)
from simulation.logs import rms

SETS = {
    "all": ("load-cell", "other-foot", "hip", "imu"),
    "load cell and IMU": ("load-cell", "imu"),
    "load cell": ("load-cell",),
    "IMU": ("imu",),
    "foot switch and IMU": ("foot-switch", "imu"),
    "host's phase": ("host-phase",),
}
STRIDES = 6  # of each terrain


def run(walk, reference, fitted, leg, seed=0):
    plant = ReferencePlant(walk, leg=leg, sensors=SensorModel(fitted=fitted), seed=seed)
    return run_closed_loop(Controller(load_model("gru"), reference), plant, reference)


def table(work):
    return pd.DataFrame(run_jobs("", work, -1, silent)).T


def sensed(folder, name, leg, fitted):
    walk, training = walks(folder, name)
    scores = run(walk, training.reference(), fitted, leg).scores
    return {key: getattr(scores, key) for key in ("torque_rmse", "delivered_rmse", "phase_rmse", "fallback_share")}


def sensors(folder):
    cases = product(SETS, zip([leg for leg in LEGS if leg.startswith("typical")], cycle(PAIRS)))
    rows = table({(s, w, leg): partial(sensed, folder / "gait", w, LEGS[leg], SETS[s]) for s, (leg, w) in cases})
    for level in [0, 1], 0:
        means = rows.groupby(level=level, sort=False).agg(geometric)
        means["fallback_share"] = rows["fallback_share"].groupby(level=level).max()
        print(means.round(4).to_string())
    print(f"Tracking over that with all: {(means['torque_rmse'] / means['torque_rmse']['all']).round(2).to_dict()}")


def left_out(folder, person, source, fitted, seed):
    """By condition, from its third stride. Level walking comes first and between the others."""
    everyone = people(folder)
    own = everyone.pop(person)
    usual = min(
        (name for name in own if own[name].speed and not own[name].slope), key=lambda n: abs(own[n].speed - 1.2)
    )
    names = [usual, *(name for other in own if other != usual for name in (other, usual))]
    walk = string_strides([own[name] for name in names for _ in range(STRIDES)] + [own[usual]])
    others = [at_height(stride, name) for name, strides in everyone.items() for stride in strides.values()]
    reference = TerrainReference(85.0, others * (source == "the others'"), height=HEIGHTS.get(person))
    leg = Imperfections.typical(seed)
    log = run(walk, reference, fitted, leg, seed).log
    level = run(walk, GaitReference.level_walking(85.0), ("load-cell",), leg, seed).log
    torque, start, rows = walk.record["ankle_torque"], 0.0, []
    for name in names:
        stride = own[name]
        second, third, end = (round(100 * (start + count * stride.period)) for count in (1, 2, STRIDES))
        start += STRIDES * stride.period
        part = slice(third, end)
        # The last swing already belongs to the next terrain.
        judged = slice(third, end - round(30 * stride.period))
        row = {
            "condition": "level" if name == usual else "other speeds" if "m/s" in name else name,
            "activity": np.mean(log["estimated_activity"][part] == ACTIVITY_CODES[stride.activity]),
            "slope, deg": np.degrees(rms(log["estimated_slope"][part] - stride.slope)),
            "terrain": rms(log["target_torque"][judged] - torque[judged]) / 85,
            "level profile": rms(level["target_torque"][judged] - torque[judged]) / 85,
        }
        if person in HEIGHTS and stride.speed:
            row["speed"] = rms(log["estimated_speed"][part] - stride.speed)
        if stride.activity == Activity.STAIRS_DOWN:
            # The last stride's swing ends in a level step.
            loaded = log["true_force"][second : judged.stop] > 50
            row["level ticks"] = np.sum(loaded & (log["estimated_activity"][second : judged.stop] == 1))
        rows.append(row)
    return pd.DataFrame(rows)


def strides(folder):
    cases = product(("built-in", "the others'"), ("load cell and IMU", "IMU"), enumerate(people(folder / "strides")))
    work = {(a, b, who): partial(left_out, folder / "strides", who, a, SETS[b], seed) for a, b, (seed, who) in cases}
    rows = pd.concat(run_jobs("", work, -1, silent), names=["strides", "sensors", "person", None])
    how = {"activity": "mean", "slope, deg": rms, "speed": lambda v: rms(v.dropna()) if v.notna().any() else np.nan}
    how |= {"level ticks": "sum", "terrain": "mean", "level profile": "mean"}
    for keys in ["strides", "sensors", "condition"], ["strides", "sensors"]:
        print(rows.groupby(keys).agg(how).round(3).to_string())
    print(rows.groupby(["strides", "sensors", "person"]).agg(how).round(3).to_string())


def stopped(walk, reference, after, fitted, leg, when):
    """The most plantarflexion (Nm) that is asked for, and that comes, beyond what the frozen posture needs."""
    walk = stop_dead(walk.between(0, when + 4), when, after)
    log, needed = run(walk, reference, fitted, leg).log, walk.record["ankle_torque"]
    first = np.flatnonzero(np.abs(np.diff(needed)) > 1e-9)[-1]
    return {name: (needed[-1] - log[name][first:]).max() for name in ("target_torque", "ankle_torque")}


def stops(folder):
    known = {name: (pair[0], pair[1].reference()) for name in PAIRS for pair in [walks(folder / "gait", name)]}
    known["built-in"] = generate_walk(person=1), GaitReference.level_walking(85.0)
    cases = product(list(SETS)[1:5], (0.15, 0.3), known, enumerate(("ideal", "typical 0", "typical 1", "typical 2")))
    work = {
        (s, after, name, leg): partial(stopped, *known[name], after, SETS[s], LEGS[leg], 8 + 2.5 * number)
        for s, after, name, (number, leg) in cases
    }
    added = table(work).groupby(level=[0, 1], sort=False).agg(["median", "max"])
    print(f"Added, Nm\n{added.round(1).to_string()}")


def pushed(doing, fitted, reference, seed):
    """From 2.5 s into it: the share of ticks that count as stepping forward, and the most torque asked for, Nm."""
    course = [Stretch(6), Stretch(2, "standing"), Stretch(10, doing, 0.7), Stretch(1, "standing")]
    log = run(generate_course(course, person=seed, seed=seed), reference, fitted, Imperfections.typical(seed), seed).log
    return {"stepping": np.mean(log["estimated_activity"][800:] > 0), "most torque": -log["target_torque"][800:].min()}


def others(folder):
    references = {"gait": GaitReference.level_walking(85.0), "terrain": TerrainReference(85.0)}
    cases = product(("marching", "backward", "sitting"), ("load cell and IMU", "IMU"), references, range(8))
    rows = table({(*case,): partial(pushed, case[0], SETS[case[1]], references[case[2]], case[3]) for case in cases})
    print(rows.groupby(level=[0, 1], sort=False).max().round(3).to_string())


if __name__ == "__main__":
    run_parts(__doc__, "holds the folders gait and strides", sensors, strides, stops, others)
