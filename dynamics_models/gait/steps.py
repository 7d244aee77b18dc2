"""Live events: the prosthesis's heel strikes, from its load, and the ends of its swings, from the shank."""

from dataclasses import dataclass, replace

import casadi as ca

from dynamics_models.compiled import Expression, clip
from dynamics_models.gait.events import CONTACT, LOADED
from dynamics_models.kalman import Reading
from dynamics_models.records import select

LONG_AGO = 1e3  # s
_SWING, _LONGEST_STANCE = (0.2, 0.9), 1.8  # s
_FORWARD, _STILL = 1.0, 0.1  # rad/s above which the shank swings forward, and below which it has stopped
_LEAST_SWING = 0.3  # rad


@dataclass
class Steps:
    """The prosthesis's contacts. Times are in s.

    Attributes:
        stepped: Whether this contact, or the last, has borne the wearer.
        whole_stance: Whether it was seen from its start.
        other_lifted: Whether the other foot left the ground during it.
        load: The last one, body weights.
        struck: Whether a contact was seen to begin in this tick, `late` seconds ago.
        plausible: Whether this contact followed a plausible step. If all of that was seen, it lasted `period`.
    """

    contact: Expression = 0.0
    stepped: Expression = 0.0
    whole_stance: Expression = 0.0
    other_lifted: Expression = 0.0
    stance: Expression = 0.0
    swing: Expression = 0.0
    load: Expression = 0.0
    struck: Expression = 0.0
    late: Expression = 0.0
    plausible: Expression = 0.0
    period: Expression = 0.0


def stepped(state: Steps, load: Reading, other: Reading, elapsed: Expression) -> Steps:
    """Take in the two feet's loads, in body weights."""
    bearing, stays = load.value > LOADED, load.value >= 0.6 * CONTACT
    alone = ca.logic_or(1 - other.believed, other.value < 2 * CONTACT)
    quiet = replace(state, struck=0, load=load.value)
    in_stance = replace(
        quiet,
        contact=stays,
        stepped=ca.logic_or(state.stepped, bearing),
        other_lifted=ca.logic_or(state.other_lifted, bearing * alone),
        stance=state.stance + elapsed,
        swing=stays * state.swing,
        plausible=stays * state.plausible,
    )
    timely = (state.swing > _SWING[0]) * (state.swing < _SWING[1]) * (state.stance < _LONGEST_STANCE)
    late = elapsed * clip((load.value - CONTACT) / (load.value - state.load + 1e-9), 0, 0.7)
    landed = Steps(
        contact=1,
        whole_stance=state.swing > _SWING[0],
        stance=late,
        swing=state.swing,
        load=load.value,
        struck=state.swing > 0,
        late=late,
        plausible=state.stepped * state.other_lifted * timely,
        period=state.whole_stance * (state.stance + state.swing + elapsed - late),
    )
    in_swing = select(load.value > CONTACT, landed, replace(quiet, swing=state.swing + elapsed))
    unseen = replace(state, struck=0, whole_stance=0, plausible=0)
    return select(load.believed, select(state.contact, in_stance, in_swing), unseen)


@dataclass
class Swings:
    """The shank's forward swings.

    Attributes:
        travel: Of the present one, rad; 0 between them.
        ended: Whether one ended in this tick. It then came `period` seconds after the one before.
        since: Seconds since one ended.
        velocity: The last one, rad/s.
    """

    travel: Expression = 0.0
    ended: Expression = 0.0
    period: Expression = LONG_AGO
    since: Expression = LONG_AGO
    velocity: Expression = 0.0


def swung(state: Swings, velocity: Reading, elapsed: Expression) -> Swings:
    """Take in the shank's velocity, rad/s."""
    forward = velocity.believed * (velocity.value > ca.if_else(state.travel > 0, _STILL, _FORWARD))
    ended = velocity.believed * (1 - forward) * (state.travel > _LEAST_SWING)
    since = ca.if_else(velocity.believed, state.since + elapsed, LONG_AGO)
    late = elapsed * clip((_STILL - velocity.value) / (state.velocity - velocity.value + 1e-9), 0, 1)
    return Swings(
        travel=forward * (state.travel + velocity.value * elapsed),
        ended=ended,
        period=ca.if_else(ended, since - late, state.period),
        since=ca.if_else(ended, late, since),
        velocity=velocity.value,
    )
