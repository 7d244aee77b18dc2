"""`opensourceleg`'s own Microstrain driver, on a stand-in for the MSCL node beneath it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

_BUFFER = 1024 * 100  # packets that MSCL keeps


@dataclass(frozen=True)
class _Point:
    name: str
    value: float

    def channelName(self) -> str:
        return self.name

    def as_float(self) -> float:
        return self.value


class Node:
    """It queues packets and hands out the oldest first, as MSCL does. The shank turns about its y axis.

    Attributes:
        waited: Seconds for which reads would have blocked.
    """

    def __init__(self, silent: Callable[[], bool]) -> None:
        self._packets: deque[list[_Point]] = deque(maxlen=_BUFFER)
        self._silent = silent
        self.waited = 0.0

    def stream(self, angle: float, velocity: float) -> None:
        """Queue a packet, in rad and rad/s."""
        values = {"estRoll": 0.0, "estPitch": angle, "estAngularRateX": 0.0, "estAngularRateY": velocity}
        if not self._silent():
            self._packets.append([_Point(*each) for each in values.items()])

    def getDataPackets(self, timeout: int = 0, maxPackets: int = 0) -> list[Any]:
        self.waited += timeout / 1000 * (not self._packets)
        count = min(maxPackets or _BUFFER, len(self._packets))
        return [SimpleNamespace(data=self._packets.popleft().copy) for _ in range(count)]


def microstrain(node: Node) -> Any:
    """The driver with its default settings, started. Its constructor would exit for want of MSCL."""
    from opensourceleg.sensors.imu import LordMicrostrainIMU

    imu = LordMicrostrainIMU.__new__(LordMicrostrainIMU)
    imu._init_variables(
        "shank", "", 921600, 200, update_timeout=500, max_packets=1, return_packets=False, offline=False
    )
    imu._node = node
    imu._is_streaming = True
    return imu
