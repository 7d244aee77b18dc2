"""Every model with every optimizer, and the tracking problem against CVXPY."""

import copy
from dataclasses import replace
from itertools import product

import cvxpy as cp
import numpy as np
import pytest

from dynamics_models import InputError
from dynamics_models.models.forecast import MappedForecast
from dynamics_models.models.storage import MODEL_NAMES
from mpc import CEM, CVXPY, IPOPT, MPPI, OPTIMIZERS, SQP, Controller, ImpedanceReference, Limits, Refined, Weights
from simulation import simulate
from tests.helpers import Spy, observations


@pytest.mark.parametrize(("name", "optimizer"), list(product(MODEL_NAMES, OPTIMIZERS)))
def test_contract(shipped, walk, reference, name, optimizer):
    limits, short = Limits(8.0, 400.0, min_current=-9.0), walk.between(0, 4.3)
    spy = Spy(Controller(shipped(name), reference, optimizer, limits))
    scores = simulate(spy, short, reference=reference).scores
    assert scores.fallback_share == 0
    assert scores.torque_rmse < 0.4 * simulate("motor-off", short, reference=reference).scores.torque_rmse
    for before, command in zip(spy.commands[50:], spy.commands[51:]):
        assert command.plan.min() >= -9 - 1e-5 and command.plan.max() <= 8 + 1e-5
        assert np.abs(np.diff(command.plan, prepend=before.current)).max() <= 4 + 1e-5
        assert command.current == pytest.approx(command.plan[0], abs=1e-5)
        assert command.forecast_torque.shape == command.forecast_angle.shape == (10,)


@pytest.mark.parametrize("impedance", [False, True])
def test_the_qp_matches_the_problem_written_out_in_cvxpy(shipped, logs, reference, impedance):
    model, weights, limits = shipped("gru"), Weights(), Limits(4.0, 150.0, min_angle=-0.1, max_angle=0.15)
    reference = ImpedanceReference(200.0, 3.0, 0.05, mass=85.0) if impedance else reference
    model = copy.copy(model)  # with no stride to go by, it would stand down for missing the log's angles
    model.info = replace(model.info, angle_error=1.0)
    controller, last, checked = Controller(model, reference, limits=limits, clock=float), 0.0, 0
    for tick, observation in enumerate(observations(logs[0].rows(0, 440))):
        command = controller.step(observation, applied_current=logs[0]["motor_current"][tick - 1])
        if tick > 300 and tick % 7 == 0 and command.status == "ok" and abs(observation.motor_velocity) < 3000:
            preview, history = controller.preview, controller.history
            matrix = history.commands @ model.forecast(history).linearize(np.zeros(10))
            u = cp.Variable(10)
            torque, angle = (u @ matrix[:-1] + matrix[-1])[:10], (u @ matrix[:-1] + matrix[-1])[10:]
            table, now = preview.table[1:11], controller._state.memory.features.present.motion.foot
            speed, change = cp.diff(cp.hstack([now, angle])) * 100, cp.diff(cp.hstack([last, u]))
            wanted = table[:, 0] - preview.stiffness * (angle - table[:, 1]) - preview.damping * speed
            swing = np.maximum(1 - history.outlook[1:11, 2] / weights.swing_load, 0.4 * (preview.phase_step > 0))
            swing *= controller._state.caution.swing
            stage = weights.torque * (controller.gain * preview.priority) ** 2 * cp.square(torque - wanted)
            stage += weights.current * cp.square(u)
            stage += weights.swing_angle * cp.square(cp.multiply(swing, angle - table[:, 1]))
            stage += weights.current_change * cp.square(change)
            # The weight goes inside the square, or the solver can fail on the scaling.
            soft = sum(cp.sum_squares(cp.pos(weights.angle_limit**0.5 * over)) for over in (angle - 0.15, -0.1 - angle))
            cost = np.exp(-np.arange(10) * 0.01 / weights.fade) @ stage + soft
            cp.Problem(cp.Minimize(cost), [cp.abs(u) <= 4, cp.abs(change) <= 1.5]).solve("CLARABEL")
            assert command.plan == pytest.approx(u.value, abs=0.02)
            checked += 1
        last = command.current
    assert checked >= 8


@pytest.mark.parametrize("name", ["gru", "analytical"])
def test_sqp_is_as_good_as_converged_ipopt(shipped, walk, reference, name):
    controller, ratios = Controller(shipped(name), reference), []

    class Judge(Spy):
        def step(self, observation):
            command, problem = controller.step(observation), controller.problem
            if observation.time > 3:
                forecast = MappedForecast(shipped(name).forecast(controller.history), controller.history.commands)
                plans = np.array([command.plan, IPOPT().start(problem)(forecast, lambda: False)[0]])
                ratios.append(np.divide(*problem.cost(plans, forecast.rollout(plans))))
            return command

    simulate(Judge(controller), walk.between(0, 4.2), reference=reference)
    assert min(ratios) > 0.97
    assert np.quantile(ratios, 0.99 if name == "gru" else 0.5) < 1.01


def ceiling(currents, torques, angles):
    return 1e3 * np.maximum(-100 - torques, 0).sum(axis=1)


@pytest.mark.parametrize(
    "optimizer",
    [
        MPPI(cost=ceiling),
        CEM(cost=ceiling),
        Refined(MPPI(cost=ceiling)),
        CVXPY(cost=lambda plan: 1e3 * cp.sum(cp.pos(-100 - plan.torque))),
    ],
    ids=lambda optimizer: type(optimizer).__name__,
)
def test_a_users_cost_caps_the_torque(shipped, walk, reference, optimizer):
    log = simulate(Controller(shipped("gru"), reference, optimizer), walk.between(0, 6)).log.rows(300)
    assert log["target_torque"].min() < -118 < -110 < log["ankle_torque"].min()


def test_a_power_budget_is_kept(shipped, walk, reference):
    def powers(optimizer):
        log = simulate(Controller(shipped("gru"), reference, optimizer), walk.between(0, 5)).log.rows(300)
        current, speed = log["motor_current"][:-1], (log["motor_velocity"][1:] + log["motor_velocity"][:-1]) / 2
        return current * (0.8 * current + 0.00775 * speed)

    # The constraint takes the motor's speed from the last plan, so a tick that the wearer hurries can pass it a little.
    bounded = powers(CVXPY(constraints=lambda plan: [plan.power <= 60]))
    assert 57 < np.quantile(bounded, 0.97) < 63 and bounded.max() < 75 and np.mean(powers(SQP()) > 100) > 0.05


def test_impossible_constraints_fall_back_and_nonconvex_ones_are_refused(shipped, walk, reference):
    impossible = CVXPY(constraints=lambda plan: [plan.current >= 20])
    run = simulate(Controller(shipped("gru"), reference, impossible), walk.between(0, 4))
    assert set(run.log["status"][50:]) == {1} and "CVXPY found the problem infeasible" in run.reasons
    with pytest.raises(InputError, match="not convex"):
        Controller(shipped("gru"), reference, CVXPY(cost=lambda plan: -cp.sum_squares(plan.torque)))


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_one_tick_horizon_works(shipped, walk, reference, optimizer):
    run = simulate(Controller(shipped("gru"), reference, optimizer, horizon=1), walk.between(0, 3.6))
    assert run.scores.fallback_share == 0


def test_cem_never_averages_in_a_plan_that_a_cost_forbids():
    plans, costs = np.zeros((64, 3)), np.full(64, np.inf)
    plans[:2], costs[:2] = 5.0, (0.0, 1.0)
    assert CEM().refit(plans, costs)[0] == pytest.approx(5.0)
