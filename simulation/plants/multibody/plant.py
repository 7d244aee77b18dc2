"""The multibody plant: the wearer's springs and the drivetrain, acting on the leg."""

import math
import time
from functools import lru_cache

import casadi as ca
import numpy as np
from scipy.interpolate import make_interp_spline

from dynamics_models import Device, InputError, Wearer
from dynamics_models.compiled import function, in_place
from dynamics_models.files import PathLike, atomic
from dynamics_models.signals import DEFAULT_RATE
from simulation.plants.imperfections import Imperfections
from simulation.plants.lags import LateCommands, LateVelocity
from simulation.plants.multibody.intent import SOCKET_STIFFNESS, intent_of
from simulation.plants.multibody.leg import ANKLE, HIP, KNEE, MOVING, SOCKET_TILT, Leg
from simulation.plants.plant import Plant, SensorModel
from simulation.walks import Walk

_STIFFNESS = 20_000.0, 20_000.0, 1_000.0, 1_000.0  # harness forward and up (N/m), hip and knee (Nm/rad)
_DAMPING = 1_500.0, 1_500.0, 30.0, 30.0
_SOCKET_DAMPING = 600.0, 5.0
_FRAME_RATE = 25.0  # Hz
_PYLON = [HIP, KNEE, SOCKET_TILT]  # the joints whose angles add up to its own


class MultibodyPlant(Plant):
    """A pelvis in a compliant harness, a thigh, a shank, a compliant socket and a foot, on a treadmill.

    The harness, hip and knee are springs about the motion that would reproduce the record. The force under the
    other foot is the record's.

    PyBullet has no rotor inertia, so the rotor is integrated here. A rigid drive makes the ankle follow it through
    the joint's motor constraint, and feels the torque that this took. Behind a series spring the joint is free.

    Args:
        leg: Its departures apply, apart from backlash, the wearer's damping and the socket: this plant has its own.
        wearer: In place of the leg's. It scales those springs by its stiffness over the default wearer's.
        gui: Show PyBullet's window, and run no faster than real time.
        film: The span of the walk, in s, to keep pictures of for `save_gif`.
    """

    def __init__(
        self,
        walk: Walk,
        device: Device | None = None,
        *,
        leg: Imperfections | None = None,
        wearer: Wearer | None = None,
        sensors: SensorModel | None = None,
        rate: float = DEFAULT_RATE,
        seed: int = 0,
        gui: bool = False,
        film: tuple[float, float] = (0.0, 0.0),
    ) -> None:
        super().__init__(device, sensors, rate, seed, leg)
        leg, step = self.imperfections, 1 / rate / math.ceil(1000 / rate - 1e-9)
        record, self.mass, self._gui, self._film = walk.record, walk.mass, gui, film
        self.ticks, self._steps = int((len(record) - 1) / record.rate * rate + 1e-6), round(1 / rate / step)
        if not walk.is_level:
            raise InputError("the multibody plant walks forward on a level treadmill only")
        self.leg = Leg(self.device, walk.mass, step, gui)
        intent, stamps = intent_of(walk, self.leg), record["time"] - record.start
        wishes = np.hstack([intent.positions[:, :4], intent.velocities[:, :4], intent.efforts[:, :4]])
        self._wishes = make_interp_spline(stamps, wishes, k=1)
        self._substeps = (np.arange(self._steps) + 0.5) / self._steps / rate
        ticks = np.arange(self.ticks + 1) / rate
        self._belt, self._hip_offset = np.interp(ticks, stamps, intent.belt_speed), intent.hip_offset
        self._intact = np.interp(ticks, stamps, record["grf_intact"]) if "grf_intact" in record else None
        self._shank = None
        if "shank_angle" in record:
            beyond = make_interp_spline(stamps, record["shank_angle"] - intent.positions[:, _PYLON].sum(1))
            self._shank = np.column_stack([beyond(ticks), beyond(ticks, 1)])
        self._phases = walk.phases(ticks).tolist() if "host-phase" in self.sensors.fitted else None

        self._state, self._wish = np.zeros((len(MOVING), 3)), np.zeros(wishes.shape[1])
        self._drive = np.array([intent.positions[0, ANKLE], intent.velocities[0, ANKLE], 0.0, 0.0, 0.0])
        self._efforts = np.zeros(len(MOVING) + 4)
        firmness = (wearer or leg.wearer or Wearer()).stiffness / Wearer().stiffness
        law = _efforts_function(leg.actual(self.device), firmness, step)
        self._law = in_place(law, [self._state, self._wish, self._drive], [self._efforts])
        self.frames: list[np.ndarray] = []
        self.leg.place(intent.positions[0], intent.velocities[0])
        self.leg.run_belt(self._belt[0])
        self._read()
        self.motor_velocity = float(self.device.ratio(self.angle)) * self.velocity
        self._commands = LateCommands(leg.delay, 1 / rate, self._steps)
        self._tachometer = LateVelocity(leg.velocity_cutoff, leg.velocity_delay, step, self.motor_velocity)
        self.force, self.torque = record["grf_prosthesis"].item(0), record["ankle_torque"].item(0)

    def advance(self, current: float) -> None:
        leg, now, started = self.leg, self.tick / self.rate, time.perf_counter()
        leg.run_belt(self._belt.item(self.tick))
        speeds = []
        for wish, command in zip(self._wishes(now + self._substeps), self._commands.arriving(current)):
            self._drive[4] = command
            self._wish[:] = wish
            self._law()
            *efforts, _, speed, _, _ = values = self._efforts.tolist()
            self._drive[:4] = values[-4:]
            speeds.append(speed)
            leg.push(efforts)
            if self.device.series_stiffness is None:
                leg.turn_ankle(speed)
            leg.step()
            self._state[:] = leg.state()
        self._read()
        self.motor_velocity = self._tachometer.sensed(np.multiply(speeds, self.device.ratio(self._drive.item(0))))
        self.tick += 1
        if self._film[0] + len(self.frames) / _FRAME_RATE <= now < self._film[1]:
            self.frames.append(leg.picture())
        if self._gui:
            time.sleep(max(started + 1 / self.rate - time.perf_counter(), 0))

    def _read(self) -> None:
        self._state[:] = self.leg.state()
        self.angle, self.velocity, _ = self._state[ANKLE].tolist()
        self.force, self.torque = self.leg.ground_reaction()

    def wearer_signals(self) -> tuple[float | None, float | None, float | None]:
        intact = None if self._intact is None else self._intact.item(self.tick)
        return self._state.item(HIP, 0) + self._hip_offset, self.force, intact

    def shank(self) -> tuple[float, float] | None:
        """The record's, and the pylon's departure from its intended motion. This leg's own swing is half a person's."""
        if self._shank is None:
            return None
        angle, velocity = (self._shank[self.tick] + self._state[_PYLON, :2].sum(0)).tolist()
        return angle, velocity

    def phase(self) -> float | None:
        return None if self._phases is None else self._phases[self.tick]

    def save_gif(self, path: PathLike) -> None:
        """Write the pictures that `film` asked for."""
        from PIL import Image

        if not self.frames:
            raise InputError("there are no pictures: give `film`, and run the plant through that span")
        first, *others = map(Image.fromarray, self.frames)
        with atomic(path) as scratch:
            first.save(scratch, "GIF", save_all=True, append_images=others, duration=1000 / _FRAME_RATE, loop=0)


@lru_cache(maxsize=16)
def _efforts_function(device: Device, firmness: float, step: float) -> ca.Function:
    """From the joints' state, the wearer's intent and the drive's state to the joints' efforts and its next state.

    The drive's state is its angle, speed, current and last load, and the command.
    """
    state, wish, drive = ca.SX.sym("state", 3, len(MOVING)), ca.SX.sym("wish", 4, 3), ca.SX.sym("drive", 5)
    q, v = state[0, :].T, state[1, :].T
    wearer = wish[:, 2] + firmness * ca.DM(_STIFFNESS) * (wish[:, 0] - q[:4]) + ca.DM(_DAMPING) * (wish[:, 1] - v[:4])
    socket = -ca.DM(SOCKET_STIFFNESS) * q[4:ANKLE] - ca.DM(_SOCKET_DAMPING) * v[4:ANKLE]
    angle, speed, current, last_load, command = ca.vertsplit(drive)
    ankle = device.passive_torque(q[ANKLE])
    if device.series_stiffness is None:
        # The constraint's torque is a step old, which would feed every oscillation, so it is extrapolated.
        angle, load = q[ANKLE], 2 * state[2, ANKLE] - last_load
    else:
        load = device.series_stiffness * (angle - q[ANKLE])
        ankle += load
    goal = device.motor.reachable(command, device.ratio(angle) * speed)
    after = goal + (current - goal) * math.exp(-step / device.motor.current_lag)
    speed += step * (device.drive_torque(angle, speed, (current + after) / 2) - load) / device.rotor_inertia(angle)
    return function(
        [state, wish, drive], [ca.vertcat(wearer, socket, ankle, angle + step * speed, speed, after, state[2, ANKLE])]
    )
