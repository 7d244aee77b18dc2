"""Models built on a network in the paper's form."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dynamics_models.models.analytical import PhysicsForecast
from dynamics_models.models.forecast import Forecast, OffsetForecast
from dynamics_models.models.history import History
from dynamics_models.models.info import ModelInfo
from dynamics_models.models.manifest import Manifest
from dynamics_models.models.model import BufferedModel
from dynamics_models.models.physics import Physics
from dynamics_models.models.torque_network import TorqueNetwork
from dynamics_models.signals import Array

_NUDGE = 0.25  # A; float32 networks need a large step for a clean difference


class WindowModel(BufferedModel):
    """Torque from a `TorqueNetwork` and angle from the physics.

    Attributes:
        trust: None lets the network say what current does. Otherwise the physics does, and the network's
            departure from it, times these factors, corrects the first outputs: torques, then angles.
    """

    def __init__(
        self, info: ModelInfo, physics: Physics, network: TorqueNetwork, trust: tuple[float, ...] | None = None
    ) -> None:
        super().__init__(info, physics)
        self.network, self.trust = network, trust

    def bind(self, history: History) -> Callable[[], Forecast]:
        rolled = RolledForecast(self.network, self.physics, history)
        if self.trust is None:
            return rolled.refresh
        trust, horizon = np.reshape(self.trust, (2, -1)), history.horizon
        factors = np.pad(trust, ((0, 0), (0, horizon)))[:, :horizon].ravel()

        def correct() -> Forecast:
            rolled.refresh()
            return OffsetForecast(rolled.of_angle(), factors * rolled.departure())

        return correct

    def _stored(self) -> tuple[Manifest, dict[str, bytes]]:
        manifest = Manifest.of(self.info, self.physics, spec=self.network.spec, trust=self.trust)
        return manifest, {"graph.onnx": self.network.graph}


class RolledForecast(Forecast):
    """Rolls the window forward: the ankle's signals by the physics, the wearer's by the last stride."""

    def __init__(self, network: TorqueNetwork, physics: Physics, history: History) -> None:
        self._network, self._physics, self._history = network, physics, history
        self._ankle = PhysicsForecast(physics, history)
        self._columns = [history.channels.index(name) for name in network.spec.signals]

    def refresh(self) -> Forecast:
        """Read the history again."""
        history, spec = self._history, self._network.spec
        self._ankle.refresh()
        signals, ahead = history.window[:, self._columns], np.arange(history.horizon)
        coming = signals[np.full_like(ahead, -1)]
        if history.phase_step and len(ahead) <= (stride := round(1 / history.phase_step)) < len(signals):
            coming += signals[ahead - 1 - stride] - signals[-1 - stride]
        self._past = spec.window + spec.lead - 2  # rows before this tick's
        self._rows = np.vstack([signals[len(signals) - 1 - self._past : -1], coming])
        if "motor_current" in spec.signals:  # the history holds each current one row later than a trial does
            self._rows[: self._past, spec.signals.index("motor_current")] = history["motor_current"][
                len(signals) - self._past :
            ]
        return self

    def of_angle(self) -> Forecast:
        return self._ankle

    def departure(self) -> float:
        """The network's next torque less the physics', Nm, if the current were held."""
        held = np.full((1, self._history.horizon), self._history["motor_current"][-1])
        outputs = self._ankle.rollout(held)
        return float(self._torques(held, outputs, 1)[0, 0] - outputs[0, 0])

    def rollout(self, currents: Array) -> Array:
        outputs, horizon = self._ankle.rollout(currents), currents.shape[1]
        outputs[:, :horizon] = self._torques(currents, outputs, horizon)
        return outputs

    def jacobian(self, currents: Array) -> Array:
        return self.linearize(currents)[:-1].T

    def linearize(self, currents: Array) -> Array:
        horizon = len(currents)
        outputs = self.rollout(np.vstack([currents + _NUDGE * np.eye(horizon), currents]))
        slope = (outputs[:-1] - outputs[-1]) / _NUDGE * np.tile(np.tri(horizon).T, 2)
        return np.vstack([slope, outputs[-1] - currents @ slope])

    def _torques(self, currents: Array, ankle: Array, ticks: int) -> Array:
        """The network's first `ticks` torques, given the physics' outputs under these currents."""
        spec, history, physics, horizon = self._network.spec, self._history, self._physics, currents.shape[1]
        rows = np.repeat(self._rows[None], len(currents), axis=0)
        coming = {"ankle_angle": ankle[:, horizon:], "ankle_torque": ankle[:, :horizon]}
        if "motor_velocity" in spec.signals and horizon > 1:
            angle, speeds = history["ankle_angle"][-1], [np.full(len(currents), history["velocity"][-1])]
            for step in np.diff(ankle[:, horizon:], prepend=angle).T:  # the mean speed is that of the two ends
                speeds.append(2 * step * physics.rate - speeds[-1])
            coming["motor_velocity"] = np.transpose(speeds[1:]) * physics.device.ratio(angle)
        for index, name in enumerate(spec.signals):
            if name == "motor_current":
                rows[:, self._past :, index] = currents
            elif name in coming:
                rows[:, self._past + 1 :, index] = coming[name][:, :-1]
        windows = sliding_window_view(rows, spec.window, axis=1)[:, :ticks].swapaxes(2, 3)
        torques = self._network.predict(windows.reshape(-1, spec.window, len(spec.signals)), physics.mass)
        return torques.reshape(len(currents), ticks)
