"""The tick: its one state, and the stages that move it on.

    pace → screen → preview → estimate → supervise → forecast → solve → blend → limit

The stages here are CasADi expressions, in three runs. `sensed` ends before `preview`, where the reference plugs in.
`thought` ends before `forecast` and `solve`, where the model and the optimizer do. `mpc.routine` joins them.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import casadi as ca
import numpy as np

from dynamics_models import Device
from dynamics_models.compiled import Expression, clip, is_finite
from dynamics_models.device.stepping import Motion
from dynamics_models.estimation.estimator import Estimator
from dynamics_models.estimation.forgetting import relearning
from dynamics_models.estimation.present import once_acting
from dynamics_models.gait.preview import ANGLE, LOAD, Preview
from dynamics_models.kalman import Reading
from dynamics_models.models.history import Memory, Shape, remembered
from dynamics_models.records import select
from mpc.caution import Caution, caution_of
from mpc.limiter import Allowed, Winding, heated, limited
from mpc.supervision.checks import BRIDGE, CHECKS
from mpc.supervision.ladder import Ladder, blended, camless, cornered, passive_current, slew
from mpc.supervision.pace import Pace, paced
from mpc.supervision.residuals import Balance, Promise, Wiring, balanced, kept, mistimed, promised, unloaded, wired
from mpc.supervision.screen import Context, Screen, misled, screen_residuals, screened
from mpc.supervision.supervisor import Alarms, Level, Supervisor, tripped

RUNGS = "first", "second"
_TOLD = "held", "stopped", "reference"  # checks that Python trips before `thought`
_ANSWERED = tuple(f"{rung} {what}" for rung in RUNGS for what in ("failed", "late"))  # and after it
_LONGEST_COMPARED = 6.0  # periods across which two sensors can be held against each other
_SUSPECT = 0.6  # share of a disagreement's tolerance above which a tick teaches nothing


@dataclass(frozen=True)
class Situation:
    """What a control law is given.

    Attributes:
        ahead: The motion when a command given now begins to act.
        torque_ahead: The ankle torque then, Nm.
        low: With `high`, the currents allowed now, A.
        rate: Their fastest change, A/s.
        last: The last command, A.
        continuing: Whether the first rung served the last tick.
    """

    estimator: Estimator
    preview: Preview
    ahead: Motion
    torque_ahead: Expression
    caution: Caution
    allowed: Allowed
    low: Expression
    high: Expression
    rate: Expression
    last: Expression
    continuing: Expression


@dataclass(frozen=True)
class Design:
    """The constants that fix a controller's equations.

    Attributes:
        law: The stage `(shape, its state, Situation) → its state`: it poses MPC's problem, or is a conventional law.
        law_layout: Whatever else fixes the shape of that stage's state.
    """

    shape: Shape
    supervisor: Supervisor
    law: Callable[[Shape, Any, Situation], Any]
    law_layout: tuple[str, ...] = ()

    @property
    def signals(self) -> tuple[str, ...]:
        """Every one that is screened."""
        return self.supervisor.signals

    @property
    def device(self) -> Device:
        """As the model describes it."""
        return self.shape.physics.device


@dataclass
class Call:
    """The arguments of one `step`, with NaN for any that is missing or not a number.

    Attributes:
        sent: With `applied`, a current (A) and whether it was given.
    """

    time: Expression
    sent: Reading
    applied: Reading
    winding_temperature: Expression
    readings: dict[str, Expression]


@dataclass
class Answers:
    """What the caller and the plug-ins have said.

    Attributes:
        served: The `Level` that gave `plan` (A) and its `forecast`; `Level.PASSIVE` if none did.
        trouble: By check, 1 if it is to trip.
    """

    plan: Expression
    forecast: Expression
    served: Expression = Level.PASSIVE
    trouble: dict[str, Expression] = field(default_factory=lambda: dict.fromkeys([*_TOLD, *_ANSWERED], 0.0))


@dataclass
class Charge:
    """The currents since the last tick, A s.

    Attributes:
        measured: Whether any was measured.
        reported: The most implausible report among them, over the motor's largest current.
    """

    sent: Expression = 0.0
    flowed: Expression = 0.0
    measured: Expression = 0.0
    reported: Expression = 0.0


@dataclass
class Tick:
    """All that a controller remembers, with its settings and the inputs of the present call.

    Attributes:
        law: The state of `Design.law`.
        promises: Each rung's forecast of the angle.
        active: For each check, whether it bars a rung.
        target: The torque (Nm) that the reference asks for at the next tick, with `target_angle` (rad).
        current: The command, A.
    """

    call: Call
    answers: Answers
    allowed: Allowed
    pace: Pace
    screen: Screen
    memory: Memory
    alarms: Alarms
    promises: dict[str, Promise]
    law: Any
    ladder: Ladder
    winding: Winding
    active: Expression
    charge: Charge = field(default_factory=Charge)
    balance: Balance = field(default_factory=Balance)
    wiring: Wiring = field(default_factory=Wiring.first)
    caution: Caution = field(default_factory=Caution)
    target: Expression = 0.0
    target_angle: Expression = 0.0
    current: Expression = 0.0

    @classmethod
    def first(cls, design: Design, screen: Screen, memory: Memory, law: Any, forecast_tolerance: float) -> Tick:
        """Before the first call."""
        period = design.shape.period
        horizon = design.shape.horizon
        return cls(
            call=Call(0.0, Reading(), Reading(), 0.0, dict.fromkeys(design.signals, 0.0)),
            answers=Answers(np.zeros(horizon), np.zeros(2 * horizon)),
            allowed=Allowed(),
            pace=Pace.first(period),
            screen=screen,
            memory=memory,
            alarms=design.supervisor.first(),
            promises={rung: Promise.first(period, horizon, forecast_tolerance) for rung in RUNGS},
            law=law,
            ladder=Ladder(np.zeros(horizon), np.ones(len(Level))),
            winding=Winding.cold(design.device),
            active=np.zeros(len(design.supervisor.checks)),
        )


def sensed(design: Design, tick: Tick) -> Tick:
    """`pace` and `screen`, on every call."""
    device = design.device
    period = design.shape.period
    call = tick.call
    memory = tick.memory
    pace = paced(period, tick.pace, call.time)

    reports = [
        ca.if_else(given.believed, ca.fmin(ca.fabs(given.value) / device.motor.largest_current, 1e9), 0)
        for given in (call.sent, call.applied)
    ]
    trusted = [1 - CHECKS["current"].exceeded(report) for report in reports]
    sent = ca.if_else(call.sent.believed * trusted[0], call.sent.value, tick.current)
    measured = call.applied.believed * trusted[1]
    flowed = ca.if_else(measured, call.applied.value, sent)
    charge = Charge(
        sent=tick.charge.sent + sent * pace.interval,
        flowed=tick.charge.flowed + flowed * pace.interval,
        measured=ca.fmax(tick.charge.measured, measured),
        reported=ca.fmax(tick.charge.reported, ca.fmax(*reports)),
    )

    distrusted = design.supervisor.distrusted(tick.alarms)
    timely = (pace.stuck + tick.pace.stuck == 0) * (pace.elapsed < _LONGEST_COMPARED * period)
    context = Context(
        mass=memory.wearing.mass,
        elapsed=pace.elapsed,
        timely=timely,
        estimator=memory.estimator,
        preview=memory.sensed.preview,
        flowed=charge.flowed / pace.elapsed,
        distrusted=distrusted,
    )
    return replace(
        tick,
        pace=pace,
        current=ca.if_else(tick.pace.next_tick == 0, sent, tick.current),  # a first call takes over what is flowing
        charge=charge,
        winding=heated(device, tick.winding, flowed, pace.interval, call.winding_temperature),
        screen=select(pace.due, screened(device, period, tick.screen, call.readings, context), tick.screen),
    )


def thought(design: Design, tick: Tick) -> Tick:
    """`estimate` and `supervise`, and the law, on a call that is a tick."""
    device = design.device
    shape = design.shape
    screen = tick.screen
    elapsed = tick.pace.elapsed
    period = shape.period
    mass = tick.memory.wearing.mass
    preview = tick.memory.sensed.preview

    residuals = _clock_residuals(period, tick.pace) | screen_residuals(screen)
    untimely = {name: CHECKS[name].exceeded(residuals[name]) for name in ("starting", "stall", "slow", "stuck")}
    just_stuck = untimely["stuck"] * (tick.pace.assumed <= period)
    gap = ca.mmax(ca.vertcat(untimely["starting"], untimely["stall"], just_stuck, misled(screen, elapsed)))
    news = replace(
        tick.memory.sensed,
        readings={name: screen.sensors[name].reading for name in shape.heard},
        sent=tick.charge.sent / elapsed,
        flowed=Reading(tick.charge.flowed / elapsed, tick.charge.measured),
        elapsed=elapsed,
        gap=gap,
        learn=_teaches(design, tick) * (sum(untimely.values()) == 0),
    )
    memory = remembered(shape, replace(tick.memory, sensed=news))
    estimator = memory.estimator

    balance, of_balance = balanced(device, mass, tick.balance, screen, estimator, news)
    swinging = unloaded(mass, screen, estimator) * (tick.answers.served < Level.PASSIVE)
    wiring, residuals["reversed"] = wired(device, period, tick.wiring, screen, estimator, elapsed, swinging)
    estimator = relearning(estimator, memory.wearing.spread, *mistimed(device, wiring, estimator))
    memory = replace(memory, estimator=estimator)
    promises = {rung: kept(device, period, promise, estimator) for rung, promise in tick.promises.items()}
    # A forecast may miss by more while the lags are unsure, and under a wearer whose motion nothing foresees.
    unforeseen = ca.fmin(estimator.outlook[0, LOAD], 1) * (1 - preview.foresees)
    strictness = tick.caution.swing**0.5 / (1 + unforeseen)
    residuals |= of_balance | {f"{rung} wrong": each.miss * strictness for rung, each in promises.items()}
    residuals |= {name: tick.answers.trouble[name] for name in _TOLD}
    residuals["current"] = tick.charge.reported
    residuals |= design.supervisor.unweighed(tick.alarms, preview.weighs, screen.heard, screen.clean)
    residuals |= dict.fromkeys(_ANSWERED, 0.0)  # time passes for these now; `acted` says whether they trip
    alarms = design.supervisor.supervised(tick.alarms, residuals, elapsed)

    ahead, torque_ahead = once_acting(device, period, estimator)
    load = ca.fmax(estimator.outlook[0, LOAD], estimator.unweighed > BRIDGE)  # unknown, it must be held
    ladder = replace(
        tick.ladder,
        barred=ca.vertcat(*design.supervisor.barred(alarms, preview.weighs)),
        passive=passive_current(device, mass, ahead, load, elapsed),
        speed=ahead.rotor_speed,
        cornered=cornered(ahead, tick.allowed, preview),
        camless=camless(device, mass),
        impaired=ca.mmax(ca.vertcat(*design.supervisor.impaired(alarms, screen.heard).values())),
        yielded=clip(preview.passive, 0, 1),
    )
    caution = caution_of(device, tick.caution, estimator, elapsed)
    allowed = tick.allowed
    derating = tick.winding.derating
    situation = Situation(
        estimator=estimator,
        preview=preview,
        ahead=ahead,
        torque_ahead=torque_ahead,
        caution=caution,
        allowed=allowed,
        low=derating * allowed.low,
        high=derating * allowed.high,
        rate=ca.fmin(allowed.rate, slew(device, tick.ladder)),
        last=ca.fmin(ca.fmax(tick.current, allowed.low), allowed.high),
        continuing=tick.answers.served == Level.FIRST,
    )
    target = preview.target(estimator.motion.foot, estimator.motion.foot_speed)
    return replace(
        tick,
        memory=memory,
        charge=Charge(),
        balance=balance,
        wiring=wiring,
        promises=promises,
        alarms=alarms,
        ladder=ladder,
        caution=caution,
        law=design.law(shape, tick.law, situation),
        target=ca.if_else(tick.answers.trouble["reference"], 0, target),
        target_angle=preview.table[1, ANGLE],
    )


def acted(design: Design, tick: Tick) -> Tick:
    """`blend` and `limit`, on every call."""
    answers = tick.answers
    pace = tick.pace
    supervisor = design.supervisor
    angles = answers.forecast[design.shape.horizon :]
    alarms = supervisor.supervised(tick.alarms, {name: answers.trouble[name] for name in _ANSWERED}, 0.0)
    promises = {
        rung: promised(tick.promises[rung], answers.plan, angles, (answers.served == level) * is_finite(angles[0]))
        for level, rung in enumerate(RUNGS)
    }
    ladder = blended(
        design.device, design.shape.period, tick.ladder, answers.served, answers.plan, tick.current, pace.elapsed
    )
    tick = select(pace.due, replace(tick, alarms=alarms, promises=promises, ladder=ladder), tick)
    current = limited(
        design.shape.period, tick.allowed, tick.winding.derating, tick.current, tick.ladder.wanted, pace.interval
    )
    answers = replace(answers, trouble=answers.trouble | dict.fromkeys(_ANSWERED, 0.0))
    active = supervisor.active(tick.alarms, tick.memory.sensed.preview.weighs, tick.screen.heard)
    return replace(tick, answers=answers, current=current, active=active)


def _clock_residuals(period: float, pace: Pace) -> dict[str, Expression]:
    running = pace.stuck == 0
    return {
        "starting": pace.now == 0,
        "stall": running * pace.interval / period,
        "slow": running * pace.usual / period,
        "stuck": 1 - running,
    }


def _teaches(design: Design, tick: Tick) -> Expression:
    """Whether this tick may teach the estimator anything that lasts: a fault must not be learned as a trait."""
    agreement = tick.screen.agreement
    preview = tick.memory.sensed.preview
    learn = (agreement.strain < _SUSPECT) * (agreement.doubt == 0) * (1 - tripped(tick.alarms["reversed"]))
    learn *= (tick.alarms["unloaded torque"].count == 0) * (1 - tick.answers.trouble["reference"])
    for name in design.shape.physics.signals:
        stand_in = preview.weighs if name == "grf_prosthesis" else 0
        learn *= ca.fmax(tick.screen.sensors[name].reading.believed, stand_in)
    return learn
