"""The estimator's constants.

They were searched in simulated closed loop, on the two training walks and generated people, over typical and extreme
legs in walking, standing and with the foot in the air. A noise is the standard deviation that it adds in a second.
"""

from dataclasses import dataclass, replace

from dynamics_models.device import Device


@dataclass(frozen=True)
class Sway:
    """How the wearer's unforeseen torque goes on by itself.

    Attributes:
        frequency: rad/s.
        decay: Of its rate, 1/s.
        load_floor: Body weights added to the load, in proportion to which it shrinks.
        growth: The most that a rising load multiplies it by in a tick.
    """

    frequency: float
    decay: float
    load_floor: float
    growth: float


@dataclass(frozen=True)
class Tuning:
    """Each constant, with its unit and its reason."""

    # The wearer's unforeseen torque.
    sway: Sway = Sway(13.0, 80.0, 0.05, 1.03)  # within the filter
    forecast_sway: Sway = Sway(11.0, 60.0, 0.9, 0.99)  # over a horizon, until training fits something better
    rate_trust: float = 0.75  # share of its estimated rate that such a forecast goes on with
    light_load: float = 0.1  # body weights below which the foot counts as in the air
    swing_sway: float = 100.0  # rad/s with which the torque dies away there
    lever: float = (
        1.1  # times the usual lever with which a load unlike the expected one acts; more rings on a real body
    )
    swing_noise: float = 160.0  # Nm/s
    stance_noise: float = 3000.0  # Nm/s per body weight
    flank_noise: float = 490.0  # Nm/s per body weight a second
    level_noise: float = 0.0007  # s; the torque's own noise over that of its rate
    stiff: float = 300.0  # Nm/rad that double the stance variance
    damped: float = 68.0  # Nm s/rad that do
    socketed: float = 1100.0  # Nm/rad of socket that do
    idle_noise: float = 0.9  # a factor on it while the wearer does not walk
    surprise_rate: float = 2.0  # 1/s at which it follows the errors
    calmest: float = 0.95  # the logarithm of the most that they may lower it by
    limb_noise: float = 0.55  # rad/s

    # While an IMU or the host's phase stands in for the load cell.
    guessed_flank: float = 0.8  # times the noise on a flank of the load that is added
    guessed_share: float = 0.4  # of their corrections that the wearer's traits take, and only above:
    full_load: float = 0.8  # body weights

    # The drivetrain.
    offset: float = 1.45  # Nm that its description may miss
    sensed_offset: float = 6.0  # the same where a torque sensor can show it
    offset_memory: float = 0.33  # s
    play_width: float = 10.0  # Nm passed on within which backlash may be open
    play_noise: float = 13.0  # Nm there
    angle_noise: float = 0.012  # rad, for that backlash
    speed_noise: float = 0.037  # A s
    drive_noise: float = 0.01  # share of a change of current that is misplaced in time
    blur: float = 0.036  # of the supply, by which its limit is always blurred
    supply_blur: float = 1.8  # standard deviations by which it is blurred besides
    clip_noise: float = 1.0  # times that blur, by which a limited current may be off
    clip_reach: float = 0.5  # times that blur below the limit, from which it may be

    # The sensors.
    tachometer: float = 0.012  # rad/s at the ankle, at least
    noisiness_rate: float = 3.0  # 1/s at which a noisier one is found out
    noisiness_decay: float = 0.07
    late_noise: float = 0.28  # share of the speed that a change of current adds during its delay
    encoder: float = 0.0007  # rad
    quiet_miss: float = 0.008  # rad, RMS, by which its miss may change in a tick before the foot counts as rattling
    rattle_noise: float = 3.0  # times the mean square beyond that, which is added to its variance
    rattle_memory: float = 0.2  # s
    torque_sensor: float = 2.0  # Nm
    supply_memory: float = 0.05  # s over which a measured supply is averaged
    outlier: float = 3.0  # standard deviations beyond which a reading counts for less

    # Seconds in which a trait may wander by its whole spread.
    wander: float = 100.0
    lag_wander: float = 250.0
    supply_wander: float = 50.0
    wearer_wander: float = 40.0

    # Errors beyond the filter's own expectation say that a trait is wrong, however sure of it the filter has become.
    misfit_memory: float = 0.1  # s over which their square is averaged
    lag_haste: float = 40.0  # times their usual rate at which the lags then wander, for each unit of it above 1
    wearer_haste: float = 3.0  # the same for the wearer
    delay_pace: float = (
        0.3  # of a tick that the delay may move in one: its slope says nothing of the next tick's current
    )

    # Shares of their corrections that traits take.
    free_load: float = 0.025  # body weights below which the drivetrain's take them all
    stance_share: float = 0.47  # gain and inertia, under load
    cam_share: float = 0.07  # friction and cam, under load
    idle_drive: float = 0.25  # a further factor on those two while the wearer does not walk
    idle_stiffness: float = 0.04  # the wearer's then, when their own motion would pass for softness
    idle_damping: float = 0.45


TUNING = Tuning()

# Searched likewise on the Open-Source Leg. Its spring measures the torque well, and its light foot rattles.
_SPRUNG = replace(
    TUNING,
    sway=Sway(19.0, 180.0, 0.12, 1.13),
    stance_noise=7400.0,
    flank_noise=900.0,
    stiff=810.0,
    damped=10.0,
    idle_noise=4.0,
    surprise_rate=1.1,
    play_width=17.0,
    play_noise=21.0,
    angle_noise=0.0065,
    speed_noise=0.048,
    tachometer=0.044,
    late_noise=0.1,
    encoder=0.0004,
    outlier=0.7,
    lag_wander=90.0,
    free_load=0.09,
    stance_share=0.8,
    idle_stiffness=0.18,
)


def tuning_for(device: Device) -> Tuning:
    """The filter's constants for a rigid drive, or for one with a series spring."""
    return TUNING if device.series_stiffness is None else _SPRUNG
