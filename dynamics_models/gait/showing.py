"""From the expected stride at the wearer's phase to a preview, with no jump when what is followed changes."""

from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression, clip
from dynamics_models.gait.activity import Activity
from dynamics_models.gait.estimator import GaitEstimator
from dynamics_models.gait.preview import ANGLE, LOAD, NO_LOWEST, TORQUE, USUAL, Preview, run_away
from dynamics_models.gait.profile import Manner
from dynamics_models.records import select
from dynamics_models.signals import GRAVITY, IMU

_FADE = 0.1  # s over which the target passes between standing and walking
_HAND_OVER = 0.2  # s over which it passes from one stride or reference to another
_LONGEST_LEVER = 0.25  # m; push-off torque may not exceed the force, measured or else expected, on this lever
_FREE_TORQUE = 0.04  # Nm/kg that the target may ask for with no load, as the foot's own weight does
_STANDING_LOAD = 0.5  # body weights to assume without a load cell
_EASED = 0.25  # share of the torque that is taken off at once when the wearer halts, before walking ends
_UNLIKE = 0.025  # s of mismatch from which a stride is not the usual one
_LATE_STANCE = 0.35  # the phase from which the foot may leave the ground early
_DROP = 0.05  # rad below the expected angle from which the toes show that it has
_AIRBORNE = 0.02  # body weights of expected load below which a new profile may take over


@dataclass
class Showing:
    """The stage's state.

    Attributes:
        manner: That of the profile in use.
        period: Of a tick, s.
        coming: The expected stride at each tick of the preview, as its table has it.
        given: By a reference in Python.
        sag: By which this wearer's ankle lies below the profile's just before push-off, rad.
        share: Of walking in the target.
        load: As last measured, body weights.
        changed: Whether another stride or reference is followed from this tick on.
        offsets: What the table's columns lacked then of the last target. They fade for `handing` more seconds.
        ready: Whether a new profile could take over without changing a step under way.
    """

    manner: Manner
    period: Expression
    coming: Expression
    given: Preview
    preview: Preview
    offsets: Expression
    sag: Expression = 0.0
    share: Expression = 0.0
    load: Expression = 0.0
    changed: Expression = 0.0
    handing: Expression = 0.0
    ready: Expression = 1.0
    started: Expression = 0.0

    @classmethod
    def first(cls, manner: Manner, period: float, horizon: int) -> Showing:
        """Before the first tick."""
        blank = Preview.of(horizon, 0.0)
        return cls(manner, period, np.zeros_like(blank.table), blank, blank, np.zeros(blank.table.shape[1]))


def shown(state: Showing, gait: GaitEstimator) -> Showing:
    """This tick's preview."""
    manner, spring, tracker, terrain = state.manner, state.manner.spring, gait.tracker, gait.terrain
    measured, weight = gait.heard["grf_prosthesis"].reading, manner.mass * GRAVITY
    paced = ca.logic_or(gait.has(*IMU), gait.has("gait_phase"))
    guessed = ca.if_else(gait.contact.believed, gait.contact.value, 1) * _STANDING_LOAD
    load = ca.if_else(measured.believed, ca.fmax(measured.value, 0), ca.if_else(paced, guessed, state.load))

    # With no IMU every stride counts as level, unless the wearer has had one and may be relying on it for stairs.
    relied_on = gait.had_imu * manner.assists[Activity.STAIRS_DOWN]
    sure = ca.if_else(gait.sighted, terrain.sure, 1 - relied_on)
    assisted = tracker.walking * sure * sum(manner.assists[name] * share for name, share in terrain.activity.items())
    share = clip(state.share + ca.if_else(assisted, 1, -1) * gait.elapsed / _FADE, 0, 1)
    steady = assisted * (state.share == 1)
    angle = gait.heard["ankle_angle"].reading
    pushing = steady * (tracker.belief.mean.phase > _LATE_STANCE) * (state.coming[0, LOAD] > _AIRBORNE)
    lowest = ca.if_else(pushing, state.coming[0, ANGLE] - state.sag - _DROP, NO_LOWEST)
    resisted = 1 - angle.believed * run_away(lowest, angle.value)
    grounded = paced * ca.if_else(gait.contact.believed, gait.contact.value, 1) * resisted
    bearable = ca.if_else(measured.believed, load, grounded * (ca.fmax(state.coming[1, LOAD], 0) + _AIRBORNE))
    most = _FREE_TORQUE * manner.mass + _LONGEST_LEVER * bearable * weight
    table = share * state.coming
    table[:, LOAD] = ca.fmax(table[:, LOAD], 0)
    for column in TORQUE, USUAL:
        table[:, column] *= most / ca.fmax(-state.coming[1, column], most)
    table[:, TORQUE] *= 1 - _EASED * tracker.halted
    resting = (1 - share) * ca.if_else(spring.standing, load, ca.if_else(spring.weighed * measured.believed, load, 1))
    table[:, LOAD] += resting
    table[:, ANGLE] += (1 - share) * spring.equilibrium
    sprung = ca.if_else(spring.standing, resting, 1 - share)
    own = Preview(
        table,
        stiffness=spring.stiffness * sprung,
        damping=spring.damping * sprung,
        phase=steady * tracker.belief.mean.phase,
        phase_step=steady * tracker.belief.mean.cadence * state.period,
        priority=ca.fmax(share, spring.priority),
        habitual=1
        - (share > 0)
        * (1 - terrain.activity[Activity.WALKING] * (tracker.freedom > 0.5) * (tracker.mismatch < _UNLIKE)),
        weighs=spring.standing * paced,
        lowest=lowest,
        passive=spring.standing * paced * (1 - measured.believed) * (1 - share),
    )
    ready = ca.logic_or(share == 0, state.coming[0, LOAD] < _AIRBORNE)
    state = replace(state, share=share, load=load, ready=ready)
    return _handed_over(state, select(manner.given, state.given, own), gait)


def _handed_over(state: Showing, new: Preview, gait: GaitEstimator) -> Showing:
    old, angle = state.preview, gait.heard["ankle_angle"].reading.value
    gaps = (old.table[1, :] - new.table[0, :]).T
    # The target is to be as it was at the present angle, whatever the two springs are.
    gaps[TORQUE] += (new.stiffness - old.stiffness) * (angle - old.table[1, ANGLE])
    changed = state.changed * state.started
    offsets = ca.if_else(changed, gaps, state.offsets)
    handing = ca.if_else(changed, _HAND_OVER, ca.fmax(state.handing - gait.elapsed, 0))
    left = ca.fmax(handing - ca.DM(range(new.table.shape[0])) * state.period, 0) / _HAND_OVER
    table = ca.SX(new.table)
    for column in TORQUE, ANGLE, USUAL:
        table[:, column] += offsets[column] * left**2 * (3 - 2 * left)
    return replace(state, preview=replace(new, table=table), offsets=offsets, handing=handing, changed=0, started=1)
