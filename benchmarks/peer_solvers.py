"""Other libraries on our tracking problem, each set up to be as fast as we could make it.

Each gets the history encoded once, as an affine forecast, and a warm start. They are written as optimizers so
that they run in the same closed loop; `peers.py` charges them for the network and their own work only.
"""

import warnings
from dataclasses import dataclass

import casadi as ca
import daqp
import numpy as np
import torch
from pytorch_mppi import MPPI

from dynamics_models.training.networks.forecaster import Forecaster
from mpc import Optimizer

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # it warns of each optional feature that is not installed
    import do_mpc

IPOPT = {
    "ipopt.print_level": 0,
    "ipopt.sb": "yes",
    "print_time": False,
    "ipopt.tol": 1e-4,
    "ipopt.warm_start_init_point": "yes",
    "ipopt.mu_init": 1e-4,
    "ipopt.jac_c_constant": "yes",
    "ipopt.jac_d_constant": "yes",
}


def condensed(problem, forecast):
    """The problem as one parameter vector: Hessian, gradient, and the soft limits' rows and bounds."""
    matrix = forecast.matrix
    hessian, gradient = problem.quadratic(matrix)
    soft = matrix @ problem.soft
    return np.concatenate([hessian.ravel(), gradient, soft.ravel(), problem.soft_low, problem.soft_high])


def condensed_cost(u, p):
    """The cost in terms of `condensed`'s vector."""
    n, m = u.numel(), 2 * u.numel() - 1
    hessian, gradient, soft, low, high = ca.vertsplit(p, np.cumsum([0, n * n, n, (n + 1) * m, m, m]).tolist())
    values = ca.reshape(soft, m, n + 1) @ ca.vertcat(u, 1)
    excess = values - ca.fmin(ca.fmax(values, low), high)
    return ca.bilin(ca.reshape(hessian, n, n), u, u) + 2 * ca.dot(gradient, u) + ca.sumsqr(excess)


def condensed_size(n):
    return n * n + n + (n + 3) * (2 * n - 1)


def answer(problem, forecast, plan):
    plan = np.clip(plan, problem.floor, problem.ceiling)
    return plan, forecast.rollout(plan[None])[0]


def do_mpc_controller(model, stages, cost, changes):
    model.set_expression("cost", cost)
    step = model.set_variable("_p", "step")
    model.set_expression("excess", ca.vertcat(changes, -changes) - step)
    model.setup()
    mpc = do_mpc.controller.MPC(model)
    mpc.set_param(n_horizon=stages, t_step=0.01, store_lagr_multiplier=False, store_solver_stats=[], nlpsol_opts=IPOPT)
    mpc.set_objective(lterm=model.aux["cost"], mterm=ca.DM(0))
    mpc.set_nl_cons("rate", model.aux["excess"], ub=0)
    mpc.set_rterm(u=np.zeros(model.n_u))
    values = mpc.get_tvp_template()
    mpc.set_tvp_fun(lambda now: values)
    return mpc, values


def do_mpc_stepper(mpc, problem):
    largest_change = mpc.get_p_template(1)
    mpc.set_p_fun(lambda now: largest_change)
    mpc.setup()
    mpc.set_initial_guess()
    where = mpc.opt_x.f["_u"]

    def step(forecast, state):
        mpc._lb_opt_x.master[where], mpc._ub_opt_x.master[where] = problem.floor, problem.ceiling
        largest_change.master[0] = problem.step  # it is smaller while the controller climbs back from a lower rung
        mpc.make_step(state)
        mpc.data.init_storage()  # or its log makes each tick slower than the last
        return answer(problem, forecast, mpc.opt_x_num.master[where].full().ravel())

    return step


class DoMpcCondensed(Optimizer):
    """do-mpc with the whole plan as one stage's input, which spares it the states. It is the faster set-up."""

    def start(self, problem):
        n, model = problem.horizon, do_mpc.model.Model("discrete", "SX")
        state, u = model.set_variable("_x", "unused"), model.set_variable("_u", "u", (n, 1))
        p = model.set_variable("_tvp", "problem", (condensed_size(n), 1))
        model.set_rhs("unused", state)
        mpc, values = do_mpc_controller(model, 1, condensed_cost(u, p), ca.diff(u))
        step, origin = do_mpc_stepper(mpc, problem), np.zeros(1)

        def solve(forecast, time_is_up):
            values.master = ca.DM(np.tile(condensed(problem, forecast), 2))
            return step(forecast, origin)

        return solve


class DoMpcStages(Optimizer):
    """do-mpc as its manual uses it: a stage for each tick. The state is the earlier currents."""

    def start(self, problem):
        n, model = problem.horizon, do_mpc.model.Model("discrete", "SX")
        past, u = model.set_variable("_x", "past", (n - 1, 1)), model.set_variable("_u", "u")
        rows = ca.reshape(model.set_variable("_tvp", "rows", (6 * (n + 3), 1)), n + 3, 6)
        model.set_rhs("past", ca.vertcat(u, past[:-1]))
        # Each stage has six residuals, each with its bounds: torque, angle, change, current, and two soft limits.
        terms = rows[: n + 1, :].T @ ca.vertcat(u, past, 1)
        cost = ca.sumsqr(terms - ca.fmin(ca.fmax(terms, rows[-2, :].T), rows[-1, :].T))
        mpc, values = do_mpc_controller(model, n, cost, u - past[0])
        step, stage = do_mpc_stepper(mpc, problem), np.arange(n)
        newest_first = np.where(stage[:, None] >= stage, stage[:, None] - stage, n + 3)
        pick = np.hstack([newest_first, np.tile([n, n + 1, n + 2], (n, 1))])

        def solve(forecast, time_is_up):
            matrix = forecast.matrix
            table = np.zeros((n + 4, 6 * n))
            table[: n + 1, : 4 * n] = problem.residuals(matrix)
            soft = np.vstack([matrix @ problem.soft, problem.soft_low, problem.soft_high])
            table[: n + 3, 4 * n : 5 * n], table[: n + 3, 5 * n + 1 :] = soft[:, :n], soft[:, n:]
            staged = table.reshape(n + 4, 6, n)[pick, :, stage[:, None]].transpose(0, 2, 1)
            values.master = ca.DM(np.concatenate([staged.ravel(), staged[-1].ravel()]))
            return step(forecast, np.full(n - 1, (problem.floor[0] + problem.ceiling[0]) / 2))

        return solve


class CasadiIpopt(Optimizer):
    """A parametric CasADi program with exact derivatives."""

    def start(self, problem):
        n = problem.horizon
        u, p = ca.SX.sym("u", n), ca.SX.sym("p", condensed_size(n))
        solver = ca.nlpsol("solver", "ipopt", {"x": u, "p": p, "f": condensed_cost(u, p), "g": ca.diff(u)}, IPOPT)

        def solve(forecast, time_is_up):
            bounds = {"lbx": problem.floor, "ubx": problem.ceiling, "lbg": problem.lower[n:], "ubg": problem.upper[n:]}
            result = solver(x0=problem.guess(), p=condensed(problem, forecast), **bounds)
            return answer(problem, forecast, result["x"].full().ravel())

        return solve


@dataclass
class PytorchMppi(Optimizer):
    """pytorch_mppi with all of the cost in one vectorised terminal call. Noise and temperature were searched."""

    samples: int = 256
    noise: float = 3.0
    temperature: float = 3.0

    def start(self, problem):
        now, zero = {}, torch.zeros(self.samples)

        def cost(states, actions):
            plans = actions.reshape(self.samples, -1)
            tracking = torch.addmm(now["residuals"][-1], plans, now["residuals"][:-1])
            soft = torch.addmm(now["soft"][-1], plans, now["soft"][:-1])
            return tracking.square().sum(1) + (soft - soft.clamp(now["low"], now["high"])).square().sum(1)

        torch.manual_seed(0)
        limit = torch.tensor([problem.device.motor.largest_current])
        mppi = MPPI(
            lambda state, action: state,
            lambda state, action: zero,
            1,
            torch.tensor([[self.noise**2]]),
            self.samples,
            problem.horizon,
            terminal_state_cost=cost,
            lambda_=self.temperature,
            u_max=limit,
            U_init=torch.zeros(problem.horizon, 1),
        )
        origin = torch.zeros(1)

        def solve(forecast, time_is_up):
            matrix = forecast.matrix
            residuals = problem.residuals(matrix)
            arrays = residuals, matrix @ problem.soft, problem.soft_low, problem.soft_high
            now.update(zip(("residuals", "soft", "low", "high"), (torch.from_numpy(a).float() for a in arrays)))
            mppi.u_init = mppi.U[-1].clone()
            with torch.no_grad():
                mppi.command(origin)
            return answer(problem, forecast, mppi.U.numpy().ravel().astype(float))

        return solve


class PlainDaqp(Optimizer):
    """A lean loop around DAQP, in fixed buffers, with no soft limits and no checks."""

    def start(self, problem):
        n, effort = problem.horizon, problem.effort
        fixed, per_amp = effort[:-1] @ effort[:-1].T, effort[0, 0] ** 2
        rows, senses, tracking = problem.differences, np.zeros(2 * n - 1, np.intc), np.zeros((n + 1, 2 * n))
        slope, offset, preview, posed = tracking[:-1], tracking[-1], problem._preview, problem._posed

        def solve(forecast, time_is_up):
            matrix = forecast.matrix
            tracking[:] = matrix.dot(problem.mix) if preview.stiffness else matrix
            np.subtract(offset, problem.targets, offset)
            np.multiply(tracking, problem.scales, tracking)
            gradient = slope.dot(offset)
            gradient[0] -= per_amp * posed.last
            plan = daqp.solve(slope.dot(slope.T) + fixed, gradient, rows, problem.upper, problem.lower, senses)[0]
            return plan, plan.dot(matrix[:-1]) + matrix[-1]

        return solve


def on_onnxruntime(model, features):
    """The call that runs the model's graph, on one thread and with its batch fixed."""
    run, inputs = model.session.run, np.zeros((1, len(model.weights["feature_mean"])), np.float32)
    features, feed, wanted = features[: inputs.size], {"input": inputs}, ["output"]

    def evaluate():
        inputs[0] = features
        return run(wanted, feed)[0][0]

    return evaluate


def on_torch(model, features):
    """The same weights run by torch itself, with the scaling folded in beforehand."""
    network = Forecaster.of(model).frozen()
    features = torch.from_numpy(features[: len(network.feature_mean)])[None]

    def evaluate():
        with torch.inference_mode():
            return network(features.float())[0].numpy()

    return evaluate
