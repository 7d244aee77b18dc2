"""Tables, plots and the report."""

import re

import matplotlib.pyplot as plt
import pandas as pd
import pytest

from dynamics_models import Trial
from mpc import Controller, MotorOff
from simulation import ReferencePlant, compare, plots, run_closed_loop
from simulation.faults import SensorFault

HOSTILE = '<script>alert("$x^$")</script>'


@pytest.fixture(scope="module")
def result(walk):
    return compare(walk, models=["gru"], controllers={HOSTILE: MotorOff()})


def test_every_plot_draws_on_the_axes_given_and_labels_them_with_units(result, shipped):
    run, model = result["gru"], shipped("gru")
    drawings = [
        lambda ax: result.plot("motor_current", ax),
        lambda ax: run.plot("ankle_angle", ax),
        lambda ax: plots.plot_loop(result.runs, ax),
        lambda ax: plots.plot_tick_times(result.runs, ax),
        lambda ax: plots.plot_forecasts(run, model, ax=ax),
        lambda ax: plots.plot_torque_per_amp(run, {"gru": model}, ax),
    ]
    figure = plt.figure()
    for draw, ax in zip(drawings, figure.subplots(len(drawings))):
        assert draw(ax) is ax and ", " in ax.get_xlabel() and ", " in ax.get_ylabel()
        assert {line.get_color() for line in ax.lines if line.get_label().startswith("gru")} == {plots.colour_of("gru")}
    figure.canvas.draw()
    plt.close(figure)


def test_a_trace_shades_the_fallback(shipped, walk, reference):
    run = run_closed_loop(
        Controller(shipped("gru"), reference),
        ReferencePlant(walk),
        reference,
        fault=SensorFault("nan", ["shank_angle"], 5),
    )
    (shade,) = run.plot(span=(4, 7)).collections
    first = run.log["time"][(run.log["time"] >= 4) & (run.log["status"] > 0)][0]
    assert 5 <= first < 5.05  # the first bad samples are bridged
    assert shade.get_label() == "fallback" and shade.get_paths()[0].get_extents().x0 == pytest.approx(first)


def test_the_report_is_self_contained_and_keeps_names_as_text(result, tmp_path):
    result.save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page + result._repr_html_() and "&lt;script&gt;" in page
    assert {source[:15] for source in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image/png;"}
    assert all(
        word in page
        for word in ("seed", "onnxruntime", "stance_damping", str(round(result["gru"].scores.torque_rmse, 3)))
    )


def test_a_name_cannot_become_a_spreadsheet_formula(tmp_path):
    Trial({"=1+1": [-1.0, 2.0]}, 100.0).save(tmp_path / "trial.csv")
    assert pd.read_csv(tmp_path / "trial.csv")["'=1+1"].tolist() == [-1, 2]
