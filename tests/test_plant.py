import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline

from simulation import ReferencePlant, SensorModel


def ratio(angle):
    d, b = 0.06, np.hypot(0.06, 0.134)
    beta = np.arccos(d / b) + angle + np.radians(4.5)
    return 2 * np.pi * 3249 / 169 / 0.004 * d * b * np.sin(beta) / np.sqrt(b * b + d * d - 2 * b * d * np.cos(beta))


def friction(angle, velocity, current):
    return 2 * velocity + (3 + 0.1 * abs(ratio(angle) * 0.00775 * current)) * np.tanh(velocity / 0.05)


def test_the_plant_matches_the_equations_solved_by_scipy(walk):
    record, plant = walk.record, ReferencePlant(walk)
    angle, torque, force = (
        CubicSpline(record["time"], record[n]) for n in ("ankle_angle", "ankle_torque", "grf_prosthesis")
    )

    def ankle_torque(t, q, w):
        return torque(t) + max(force(t), 0) / (85 * 9.81) * (400 * (q - angle(t)) + 8 * (w - angle(t, 1)))

    def motion(t, state, command):
        q, w, i = state
        emf = 0.00775 * ratio(q) * w
        cam = -(250 * q + 900 * max(q, 0) ** 2 + 1500 * q**3) + 5000 * (np.clip(q, -0.52, 0.45) - q)
        net = 0.75 * ratio(q) * 0.00775 * i + cam - friction(q, w, i) - ankle_torque(t, q, w)
        return (
            w,
            net / (4.49e-7 * ratio(q) ** 2 + 0.01),
            (np.clip(command, (-60 - emf) / 0.8, (60 - emf) / 0.8) - i) / 0.0012,
        )

    state = plant.state
    for tick, command in enumerate(8 * np.sin(np.arange(150) / 4)):
        plant.advance(command)
        state = solve_ivp(motion, (tick / 100, (tick + 1) / 100), state, args=(command,), rtol=1e-7, atol=1e-9).y[:, -1]
        assert plant.angle == pytest.approx(state[0], abs=5e-4)
        assert plant.torque == pytest.approx(ankle_torque((tick + 1) / 100, *state[:2]), abs=0.3)


def test_energy_balances(walk):
    plant, rows = ReferencePlant(walk.between(0, 3), rate=1000), []
    for tick in range(2500):
        rows.append([*plant.state, plant.torque])
        plant.advance(5 * np.sin(tick / 50))
    angle, velocity, current, torque = np.transpose(rows)
    motor, lost, delivered = (
        np.sum((force[1:] + force[:-1]) / 2 * np.diff(angle))
        for force in (0.75 * ratio(angle) * 0.00775 * current, friction(angle, velocity, current), torque)
    )
    stored = 125 * angle**2 + 300 * np.maximum(angle, 0) ** 3 + 375 * angle**4
    kinetic = np.sum((4.49e-7 * ratio(angle[1:]) ** 2 + 0.01) * np.diff(velocity**2) / 2)
    assert lost > 10
    assert motor - lost - delivered == pytest.approx(stored[-1] - stored[0] + kinetic, abs=0.003 * lost)


def test_back_emf_caps_the_speed(walk):
    plant, fastest = ReferencePlant(walk), 0
    for tick in range(400):
        plant.advance(14.0 if tick // 15 % 2 else -14.0)
        speed, current = plant.motor_velocity, plant.state[-1]
        assert (
            abs(0.8 * current + 0.00775 * speed) < 65
        )  # 71 without the cap; the current lags a fast-changing back-EMF
        fastest = max(fastest, abs(speed))
    assert fastest > (60 - 0.8 * 14) / 0.00775


def test_sensors_have_their_stated_noise_and_steps(walk):
    noisy, exact = ReferencePlant(walk), ReferencePlant(walk, sensors=SensorModel(2**40, 0, 0, 0))
    errors = []
    for _ in range(noisy.ticks):
        a, b = noisy.observe(), exact.observe()
        errors.append(
            [a.grf_prosthesis - b.grf_prosthesis, a.hip_angle - b.hip_angle, a.motor_velocity - b.motor_velocity]
        )
        assert (steps := a.ankle_angle * 4096 / (2 * np.pi)) == pytest.approx(round(steps))
        noisy.advance(0.0), exact.advance(0.0)
    assert np.std(errors, axis=0) == pytest.approx([5, 0.003, 20], rel=0.1)
