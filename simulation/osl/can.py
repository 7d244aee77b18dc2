"""A stand-in for `python-can`, with an AK80-9 in servo mode on the bus."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from simulation.osl.drive import Drive, Telemetry

MOTOR_ID = 104
_GEARBOX = 9.0
_POLE_PAIRS = 21
_SET_CURRENT = 1  # a packet's kind, which is above the low byte of its identifier
_STATUS = 0x29
_INT16 = 32767


class CanError(Exception):
    """A frame could not be sent."""


@dataclass
class Message:
    """One frame."""

    arbitration_id: int
    data: Sequence[int]
    is_extended_id: bool = True


def can_modules(drive: Drive) -> dict[str, object]:
    """The modules to import in its place, by name, with this drive on every channel."""
    interface = SimpleNamespace(Bus=lambda **options: _Bus(drive))
    can = SimpleNamespace(interface=interface, Notifier=_Notifier, Listener=object, Message=Message, CanError=CanError)
    return {"can": can}


class _Bus:
    """Commands are big-endian mA. Reports hold 0.1° behind the gearbox, 10 electrical rpm, 10 mA, °C and a code."""

    def __init__(self, drive: Drive) -> None:
        self._drive = drive
        self.listeners: list[Any] = []
        drive.listeners.append(self._report)

    def send(self, message: Message) -> None:
        if self._drive.quirks.link_down:
            raise CanError("the transmit buffer is full")
        if message.arbitration_id == _SET_CURRENT << 8 | MOTOR_ID:
            (milliamps,) = struct.unpack(">i", bytes(message.data))
            self._drive.receive(milliamps / 1000)

    def shutdown(self) -> None:
        self.listeners.clear()

    def _report(self, telemetry: Telemetry) -> None:
        position = math.degrees(telemetry.angle / _GEARBOX) * 10
        speed = telemetry.velocity * 60 / math.tau * _POLE_PAIRS / 10
        words = [min(max(round(value), -_INT16), _INT16) for value in (position, speed, telemetry.current * 100)]
        data = struct.pack(">hhhbB", *words, round(telemetry.temperature), telemetry.fault_code)
        for listener in self.listeners:
            listener.on_message_received(Message(_STATUS << 8 | MOTOR_ID, data))


class _Notifier:
    """Hands each frame to its listeners as it is sent, where the real one has a thread."""

    def __init__(self, bus: _Bus, listeners: Sequence[Any]) -> None:
        self._bus = bus
        bus.listeners.extend(listeners)

    def add_listener(self, listener: Any) -> None:
        self._bus.listeners.append(listener)
