"""A stand-in for Dephy's `flexsea` 12, as far as `opensourceleg` uses it."""

import math
from types import SimpleNamespace

from simulation.osl.drive import Drive, Telemetry

_COUNTS = 16384  # to a turn of the rotor
_I2T_FAULT = 0b10  # in `status_ex`
_GAINS = "kp", "ki", "kd", "k", "b", "ff"


def flexsea_modules(drive: Drive) -> dict[str, object]:
    """The modules to import in its place, by name, with this drive on every port."""

    class Device(_Device):
        _drive = drive

    return {"flexsea": SimpleNamespace(), "flexsea.device": SimpleNamespace(Device=Device)}


class _Device:
    """An ActPack: whole numbers of mA, mV, counts, degrees/s and ms. A failed command raises `RuntimeError`."""

    _drive: Drive

    def __init__(self, **options: object) -> None:
        self.connected = self.streaming = False
        self.gains: dict[str, int] = {}
        self._packet: dict[str, int] = {}
        self._drive.listeners.append(self._receive)

    def open(self) -> None:
        self.connected = True

    def close(self) -> None:
        self.connected = False

    def start_streaming(self, frequency: int) -> None:
        self.streaming = True

    def stop_streaming(self) -> None:
        self.streaming = False

    def read(self) -> dict[str, int]:
        """The last packet, however old."""
        if not self.streaming:
            raise RuntimeError("the device is not streaming")
        return dict(self._packet)

    def set_gains(self, **gains: int) -> None:
        self._require_link()
        self.gains = {name: gains[name] for name in _GAINS}

    def command_motor_current(self, value: int) -> None:
        """A loop without gains makes no current."""
        self._require_link()
        self._drive.receive(value / 1000 if any(self.gains.values()) else 0.0)

    def stop_motor(self) -> None:
        """This also clears the gains."""
        self._require_link()
        self._drive.receive(0.0)
        self.gains = dict.fromkeys(_GAINS, 0)

    def _require_link(self) -> None:
        if self._drive.quirks.link_down or not self.connected:
            raise RuntimeError("the command failed")

    def _receive(self, telemetry: Telemetry) -> None:
        self._packet = {
            "state_time": round(telemetry.time * 1000),
            "mot_ang": round(telemetry.angle / math.tau * _COUNTS),
            "mot_vel": round(math.degrees(telemetry.velocity)),
            "mot_cur": round(telemetry.current * 1000),
            "batt_volt": round(telemetry.voltage * 1000),
            "temperature": round(telemetry.temperature),
            "status_ex": _I2T_FAULT if telemetry.fault_code else 0,
        }
