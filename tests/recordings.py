"""A small recording for the readers' tests, and ways to save it in the working folder."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

TIME = np.arange(200) / 100
ANGLE, TORQUE = np.round(0.2 * np.sin(5 * TIME), 6), np.round(-50 - 40 * np.cos(5 * TIME), 4)
FRAME = pd.DataFrame({"time": TIME, "ankle_angle": ANGLE, "ankle_torque": TORQUE})


def write(text, name="trial.csv"):
    Path(name).write_text(text, encoding="utf-8", newline="")
    return name


def mapped(text):
    return write(text, "map.toml")


def assert_clean(trial):
    assert trial.rate == 100
    assert trial["ankle_angle"] == pytest.approx(ANGLE, abs=1e-6)
    assert trial["ankle_torque"] == pytest.approx(TORQUE, abs=1e-4)
