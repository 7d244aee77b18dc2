import math

import numpy as np

from dynamics_models import AffineForecast, Model, Trial
from dynamics_models.training.samples import replay
from mpc import Observation


def history_at(model, trial, stride, row, horizon=10):
    """The model's history once `row` of a logged trial is in."""
    history = model.new_history(horizon)
    for _ in replay(trial.rows(0, row + 1), history, stride, 85.0):
        pass
    return history


def observations(trial: Trial):
    names = [name for name in trial.signals if name not in ("motor_current", "ankle_torque")]
    return [Observation(k / trial.rate, **{name: trial[name].item(k) for name in names}) for k in range(len(trial))]


def standing(time):
    """A wearer who sways a little, with sensors that agree."""
    wobble = math.sin(40 * time)
    return Observation(
        time, 0.05 + 0.01 * math.sin(time), 0.15 + 0.003 * wobble, 417 + wobble, 417 - wobble, 18 * math.cos(time)
    )


class Spy:
    """Passes a controller's commands through, and keeps them."""

    def __init__(self, controller):
        self.controller, self.commands = controller, []

    def step(self, observation):
        self.commands.append(self.controller.step(observation))
        return self.commands[-1]


class Flaky(Model):
    """A real model that misbehaves while `trouble` is set."""

    def __init__(self, model):
        super().__init__(model.info, model.physics)
        self.model, self.trouble = model, None

    def bind(self, history):
        sound = self.model.bind(history)
        return lambda: self.spoiled(sound(), history.horizon) if self.trouble else sound()

    def forecast(self, history):
        return self.bind(history)()

    def spoiled(self, forecast, horizon):
        matrix = forecast.linearize(np.zeros(horizon))
        if self.trouble == "raise":
            raise RuntimeError("out of order")
        if self.trouble == "nan":
            matrix[3, 7] = np.nan
        if self.trouble == "wrong":
            matrix[-1, horizon:] += 0.1
        return AffineForecast(matrix)
