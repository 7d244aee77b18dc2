"""Scoring a run. docs/simulation.md states the rules."""

from dataclasses import dataclass

import numpy as np

from dynamics_models import Device, InputError, Trial
from dynamics_models.gait.activity import ACTIVITY_CODES, Activity
from dynamics_models.gait.events import SWING_FORCE, strides, true_phase
from dynamics_models.gait.profile import Profile
from dynamics_models.gait.record import TRUTHS
from dynamics_models.signals import GRAVITY, Array
from mpc import Reference
from simulation.logs import WARM_UP, ground_force, rms

_FELT = "target_torque", "ankle_torque"


@dataclass(frozen=True)
class Scores:
    """A run's scores after the warm-up. Torques are in Nm/kg, or Nm with no wearer. None means not applicable.

    Attributes:
        torque_rmse: Against the target given one tick earlier.
        delivered_rmse: Against the reference's stride at the true phase, which is what the wearer feels.
        peak_error: The largest error against the target.
        worst_stride_rmse: `torque_rmse` over the worst single stride.
        target_deviation: RMS distance of that target from the mean stride at the true phase.
        phase_rmse: Of the estimated gait phase, in cycles, while the wearer is taken to be stepping.
        swing_angle_rmse: rad, where the force under the prosthesis is below 50 N.
        current_rms: Of the command, A.
        current_change: RMS from one tick to the next, A.
        current_peak: A.
        current_rate_peak: A/s.
        energy_per_stride: Electrical, J, with nothing recovered.
        push_off_work: Positive ankle work under load in the second half of stance, J per stride.
        fallback_share: Of ticks whose status is not "ok", from 0 to 1.
        step_time: Median, s. It alone depends on the machine.
    """

    torque_rmse: float
    worst_stride_rmse: float | None
    target_deviation: float | None
    swing_angle_rmse: float | None
    current_rms: float
    current_peak: float
    current_rate_peak: float
    energy_per_stride: float | None
    push_off_work: float | None
    fallback_share: float
    step_time: float
    delivered_rmse: float | None = None
    peak_error: float = 0.0
    current_change: float = 0.0
    phase_rmse: float | None = None


def score(log: Trial, mass: float | None, device: Device, reference: Reference | None = None) -> Scores:
    """Score a simulated or recorded run's log."""
    if log.duration < WARM_UP + 0.5:
        raise InputError(f"{log.name}: scores leave out the first {WARM_UP:g} s, and the run is {log.duration:.1f} s")
    commands, log = log["motor_current"], log.rows(round(WARM_UP * log.rate))
    error = (log["ankle_torque"] - log["target_torque"]) / (mass or 1.0)
    current, angle = log["motor_current"], log["true_angle" if "true_angle" in log else "ankle_angle"]
    worst = delivered = deviation = swing = energy = work = phase_error = None
    if mass is not None and (force := ground_force(log)) is not None:
        if (force < SWING_FORCE).any():
            swing = rms((angle - log["target_angle"])[force < SWING_FORCE])
        load = force / (mass * GRAVITY)
        spans, phase = np.ceil(strides(load, log.rate)).astype(int), true_phase(load, log.rate)
        if len(spans):
            walking, motor = np.isfinite(phase), device.motor
            worst = max(rms(error[start:stop]) for start, stop in spans)
            pushing = walking & (np.nan_to_num(phase) > 0.3) & (force >= SWING_FORCE)
            work = float(np.maximum(log["ankle_torque"] * np.gradient(angle), 0)[pushing].sum()) / len(spans)
            if "motor_velocity" in log:
                volts = np.clip(
                    current * motor.resistance + motor.torque_constant * log["motor_velocity"],
                    -motor.voltage,
                    motor.voltage,
                )
                energy = float(np.maximum(volts * current, 0)[walking].sum()) / log.rate / len(spans)
            ideal = np.nan * phase if reference is None else _ideal_torque(log, phase, reference.profile(mass))
            if (known := np.isfinite(ideal)).any():
                deviation, delivered = (rms((log[name] - ideal)[known]) / mass for name in _FELT)
            if "estimated_phase" in log and (followed := walking & (log["estimated_activity"] > 0)).any():
                phase_error = rms((log["estimated_phase"] - phase + 0.5)[followed] % 1 - 0.5)
    return Scores(
        torque_rmse=rms(error),
        worst_stride_rmse=worst,
        target_deviation=deviation,
        swing_angle_rmse=swing,
        current_rms=rms(current),
        current_peak=float(np.abs(commands).max()),
        current_rate_peak=float(np.abs(np.diff(commands, prepend=0.0)).max() * log.rate),
        energy_per_stride=energy,
        push_off_work=work,
        fallback_share=float(np.mean(log["status"] > 0)),
        step_time=float(np.median(log["step_time"])),
        delivered_rmse=delivered,
        peak_error=float(np.abs(error).max()),
        current_change=rms(np.diff(current)),
        phase_rmse=phase_error,
    )


def _ideal_torque(log: Trial, phase: Array, profile: Profile) -> Array:
    """At the true phase, Nm; NaN where there is none. A log that does not say otherwise is of level walking."""
    level = np.zeros(len(log))
    assumed = log.signals.get("estimated_speed", level + 1), level, level + ACTIVITY_CODES[Activity.WALKING]
    gait = (log.signals.get(name, value) for name, value in zip(TRUTHS, assumed))
    return np.where(np.isfinite(phase), profile.torque_at(np.nan_to_num(phase), *gait), np.nan)
