"""The drive's electronics, below any vendor's protocol, and the ways in which a real leg departs from the ideal."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from simulation.plants import ReferencePlant


@dataclass
class Quirks:
    """What is unusual or broken in a rig. Any of it can be changed during a run.

    Attributes:
        motor_offset: The motor's angle at the ankle less the encoder's, with the spring at rest, rad.
        loadcell_sign: The sign of the load cell's `fz` in standing.
        case_temperature: °C.
        delay: From a command to the current loop, s.
        current_noise: Standard deviation of the reported current, A.
        current_gain: The current made over that asked for; 0.001 for a driver that takes mA in place of A.
        link_down: Sending fails, and the drive holds its last command. Its reports still arrive.
        silent: No more reports arrive. Commands still do.
        fault_code: TMotor's error code; on Dephy's drive, any but 0 is its I²t fault.
        failing_encoder_reads: How many of the coming reads fail.
        failing_loadcell_reads: The same for the load cell.
        silent_imu: The IMU sends no more packets.
    """

    motor_offset: float = 0.0
    loadcell_sign: int = -1
    case_temperature: float = 25.0
    delay: float = 0.0
    current_noise: float = 0.05
    current_gain: float = 1.0
    link_down: bool = False
    silent: bool = False
    fault_code: int = 0
    failing_encoder_reads: int = 0
    failing_loadcell_reads: int = 0
    silent_imu: bool = False


@dataclass(frozen=True)
class Telemetry:
    """What the drive measures, in s, rad and rad/s of the rotor, A, V and °C."""

    time: float
    angle: float
    velocity: float
    current: float
    voltage: float
    temperature: float
    fault_code: int


class Drive:
    """Holds the last current that reached it, for ever, and streams what it measures.

    Attributes:
        command: That current, A.
        listeners: Each is called with every report.
    """

    def __init__(self, quirks: Quirks, clock: Callable[[], float]) -> None:
        self.quirks = quirks
        self.command = 0.0
        self.listeners: list[Callable[[Telemetry], None]] = []
        self._clock = clock
        self._queue: deque[tuple[float, float]] = deque()
        self._acting = 0.0
        self._rng = np.random.default_rng(0)

    def receive(self, current: float) -> None:
        """Take a command, A."""
        self.command = current
        self._queue.append((self._clock() + self.quirks.delay, current))

    def goal(self, time: float) -> float:
        """The current that the loop aims for at `time`, A."""
        while self._queue and self._queue[0][0] <= time:
            self._acting = self._queue.popleft()[1]
        return self._acting * self.quirks.current_gain

    def stream(self, time: float, plant: ReferencePlant, velocity: float) -> None:
        """Send one report, with this measured speed of the rotor in rad/s."""
        quirks, device, state = self.quirks, plant.device, plant.state
        if quirks.silent:
            return
        output = state.item(len(state) // 2 - 1)
        flowing = state.item(-1) if plant.tick < plant.ticks else self.goal(time)
        telemetry = Telemetry(
            time=time,
            angle=(output + quirks.motor_offset) * float(device.ratio(0.0)),
            velocity=velocity,
            current=flowing + quirks.current_noise * self._rng.standard_normal(),
            voltage=device.motor.voltage,
            temperature=quirks.case_temperature,
            fault_code=quirks.fault_code,
        )
        for listener in self.listeners:
            listener(telemetry)
