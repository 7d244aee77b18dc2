"""One tick of the reference plant: a rotor, a foot, a socket and a yielding wearer.

It shares the device's laws with the models, but has its own integrator, backlash and socket.
"""

import math
from typing import NamedTuple

import casadi as ca

from dynamics_models import Device, Wearer
from dynamics_models.compiled import Expression, clip, function
from simulation.plants.imperfections import Imperfections

KNOT = 6  # the record's torque, angle and load, and their rates


class Body(NamedTuple):
    """What differs between legs. It is an input, so one function serves them all."""

    stiffness: Expression  # the wearer's, Nm/rad
    damping: Expression  # Nm s/rad
    socket_stiffness: Expression  # Nm/rad; 0 for no socket
    socket_inertia: Expression  # kg m²
    backlash: Expression  # rad
    torque_constant: Expression  # this and the next two are factors on the datasheet's values
    inertia: Expression
    supply: Expression

    @classmethod
    def of(cls, wearer: Wearer, leg: Imperfections) -> Body:
        """The numbers of one leg."""
        socket = (0.0, 1.0) if leg.socket is None else (leg.socket.stiffness, leg.socket.inertia)
        return cls(
            wearer.stiffness, wearer.damping, *socket, leg.backlash, leg.torque_constant, leg.inertia, leg.supply
        )


class _State(NamedTuple):
    foot: Expression  # rad
    rotor: Expression  # at the drivetrain's output
    socket: Expression  # its mass's departure from the record
    foot_speed: Expression  # rad/s
    rotor_speed: Expression
    socket_speed: Expression
    current: Expression  # in the winding, A


class _Record(NamedTuple):
    torque: Expression
    angle: Expression
    velocity: Expression
    load: Expression


STATE = _State._fields


def tick_function(device: Device, period: float, segments: int, steps: int) -> ca.Function:
    """From a `Body`, the state, each step's command and the record's knots to the next state.

    It also gives the ankle's angle, speed and torque, the load and the departure from the recorded angle; and the
    rotor's speed after each step.
    """
    constants, start = ca.SX.sym("body", len(Body._fields)), ca.SX.sym("state", len(STATE))
    commands, knots = ca.SX.sym("commands", steps), ca.SX.sym("knots", KNOT, segments + 1)
    body, state, speeds = Body(*ca.vertsplit(constants)), _State(*ca.vertsplit(start)), []
    each, span = steps // segments, period / segments
    for index in range(steps):
        record = _between(knots[:, index // each], knots[:, index // each + 1], (index % each + 0.5) / each, span)
        state, ratio = _step(device, body, state, commands[index], record, period / steps)
        speeds.append(ratio * state.rotor_speed)
    record = _between(knots[:, -2], knots[:, -1], 1.0, span)
    truth = state.foot, state.foot_speed, _torque(body, state, record), record.load, state.foot - record.angle
    return function([constants, start, commands, ca.vec(knots)], [ca.vertcat(*state, *truth, *speeds)])


def _between(before: Expression, after: Expression, share: float, span: float) -> _Record:
    """The record between two knots, by cubic Hermite interpolation."""
    rise = after[:3] - before[:3]
    second = 3 * rise - span * (2 * before[3:] + after[3:])
    third = span * (before[3:] + after[3:]) - 2 * rise
    torque, angle, load = ca.vertsplit(before[:3] + share * (span * before[3:] + share * (second + share * third)))
    velocity = before[4] + (2 * share * second[1] + 3 * share**2 * third[1]) / span
    return _Record(torque, angle, velocity, ca.fmax(load, 0))


def _torque(body: Body, state: _State, record: _Record) -> Expression:
    """The ankle torque, Nm."""
    departure = state.foot - record.angle
    direct = body.stiffness * departure + body.damping * (state.foot_speed - record.velocity)
    sprung = body.socket_stiffness * (departure - state.socket)
    return record.torque + record.load * ca.if_else(body.socket_stiffness, sprung, direct)


def _drift(state: _State, time: float) -> _State:
    return state._replace(
        foot=state.foot + time * state.foot_speed,
        rotor=state.rotor + time * state.rotor_speed,
        socket=state.socket + time * state.socket_speed,
    )


def _step(
    device: Device, body: Body, state: _State, command: Expression, record: _Record, step: float
) -> tuple[_State, Expression]:
    """Leapfrog, with damping by the trapezoidal rule and the current loop solved exactly. Also gives the ratio."""
    motor, state = device.motor, _drift(state, step / 2)
    ratio = device.ratio(state.rotor)
    back_emf, supply = (
        body.torque_constant * motor.torque_constant * ratio * state.rotor_speed,
        body.supply * motor.voltage,
    )
    goal = clip(command, motor.min_current, motor.max_current)
    goal = clip(goal, (-supply - back_emf) / motor.resistance, (supply - back_emf) / motor.resistance)
    settling = -math.expm1(-step / motor.current_lag)
    flowing = body.torque_constant * (goal + (state.current - goal) * settling * motor.current_lag / step)

    drive = device.drive_torque(state.rotor, state.rotor_speed, flowing)
    on_foot = device.passive_torque(state.foot) - _torque(body, state, record)
    friction = device.friction.slope(state.rotor_speed, ratio * motor.torque_constant * flowing)
    rotor_mass = body.inertia * device.rotor_inertia(state.rotor) + step / 2 * friction
    foot_mass = device.foot_inertia + step / 2 * record.load * body.damping * (body.socket_stiffness == 0)
    play = state.rotor - state.foot
    if device.series_stiffness is None:
        # Where the play would be used up by the end of the step, an impulse closes it without a bounce.
        closing = state.rotor_speed + step * drive / rotor_mass - state.foot_speed - step * on_foot / foot_mass
        allowed = clip(closing, (-body.backlash / 2 - play) / step, (body.backlash / 2 - play) / step)
        passed_on = (closing - allowed) / (step / rotor_mass + step / foot_mass)
    else:
        passed_on = device.series_stiffness * (play - clip(play, -body.backlash / 2, body.backlash / 2))

    on_socket = body.socket_stiffness * (state.foot - record.angle - state.socket)
    on_socket -= body.stiffness * state.socket + body.damping * state.socket_speed
    state = state._replace(
        foot_speed=state.foot_speed + step * (on_foot + passed_on) / foot_mass,
        rotor_speed=state.rotor_speed + step * (drive - passed_on) / rotor_mass,
        socket_speed=state.socket_speed + step * on_socket / (body.socket_inertia + step / 2 * body.damping),
        current=state.current + settling * (goal - state.current),
    )
    return _drift(state, step / 2), ratio
