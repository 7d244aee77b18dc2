"""The one interface behind which every model stands."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

from dynamics_models.errors import InputError, require_count
from dynamics_models.estimation.outlook import Adaptation
from dynamics_models.files import PathLike
from dynamics_models.models.forecast import Forecast
from dynamics_models.models.history import History, Replayed, Shape
from dynamics_models.models.info import MAX_HORIZON, ModelInfo
from dynamics_models.models.manifest import Manifest, write_archive
from dynamics_models.models.physics import LAGS, Physics


class Model(ABC):
    """Forecasts ankle torque and angle. It holds no per-run state, so controllers can share it.

    Attributes:
        info: What the model reads and what is known about it.
        physics: The analytical model's constants for the same device and wearer: the observer and fallback.
    """

    def __init__(self, info: ModelInfo, physics: Physics) -> None:
        if missing := set(physics.signals) - set(info.signals):
            raise InputError(f"a model's signals must include those of its physics: add {', '.join(sorted(missing))}")
        self.info, self.physics = info, physics

    def __repr__(self) -> str:
        return f"<{self.info.name} model of {self.physics.device.name} at {self.rate:g} Hz>"

    @property
    def rate(self) -> float:
        """Ticks per second, Hz."""
        return self.physics.rate

    @property
    def default_horizon(self) -> int:
        """Its own horizon, or 0.1 s, in ticks."""
        return self.info.horizon or max(round(0.1 * self.rate), 2)

    @property
    def traceable(self) -> bool:
        """Whether its forecasts can be compiled into the tick. Those of a class of your own stay in Python."""
        return False

    @abstractmethod
    def forecast(self, history: History) -> Forecast:
        """Forecast `history.horizon` ticks ahead."""

    def bind(self, history: History) -> Callable[[], Forecast]:
        """Return `forecast` tied to one history. Override it to allocate buffers once per run."""
        return partial(self.forecast, history)

    def shape(self, horizon: int, delay: float | None = None) -> Shape:
        """That of the history which it reads, for a horizon in ticks and a stated delay in s."""
        require_count(1, MAX_HORIZON, horizon=horizon)
        longest = self.info.horizon or horizon
        if horizon > longest:
            raise InputError(f"this {self.info.name} model forecasts {longest} ticks; train one with horizon={horizon}")
        info, span = self.info, max(longest, 2)  # slopes take three points
        rows = max(info.window, info.memory, LAGS)
        return Shape(self.physics, tuple(info.signals), rows, horizon, span, info.adaptive, delay)

    def new_history(self, horizon: int, mass: float | None = None, adaptation: Adaptation | None = None) -> Replayed:
        """An empty history to `push` a log through, for a wearer of `mass` kg."""
        return Replayed(self.shape(horizon), mass or self.physics.mass, adaptation or Adaptation())

    def save(self, path: PathLike) -> None:
        """Write the model as one file, whole or not at all."""
        write_archive(path, *self._stored())

    def _stored(self) -> tuple[Manifest, dict[str, bytes]]:
        """Its file's description, and the other members by name."""
        raise InputError(f"a {type(self).__name__} is code, which a model file cannot hold")


class BufferedModel(Model):
    """A model whose real work is in `bind`."""

    @abstractmethod
    def bind(self, history: History) -> Callable[[], Forecast]:
        """Allocate one run's buffers, and return the function that forecasts with them."""

    def forecast(self, history: History) -> Forecast:
        return self.bind(history)()
