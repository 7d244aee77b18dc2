"""The one interface behind which every model stands."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from dynamics_models.errors import InputError, require_count
from dynamics_models.estimation.outlook import Adaptation
from dynamics_models.files import PathLike, Strict
from dynamics_models.models.forecast import Forecast
from dynamics_models.models.history import History, Replayed, Shape
from dynamics_models.models.physics import LAGS, Physics
from dynamics_models.models.report import TrainingReport

MAX_HORIZON = 100  # ticks
MAX_SIGNALS = 200


@dataclass(frozen=True)
class Authority(Strict):
    """Whether a model's response to current can be trusted, as judged when it was trained.

    Attributes:
        excitation: RMS current in the logs, A, that gait and sensors do not explain.
        response: Torque per amp under load, as a multiple of what the device's description implies.
        refusal: Why a controller must not use the model; empty if it may.
    """

    excitation: float
    response: float
    refusal: str = ""


@dataclass(frozen=True)
class ModelInfo(Strict):
    """What a model reads, and what is known about it.

    Attributes:
        name: Its kind, such as "gru".
        signals: Sensor signals that it reads. It always sees the past currents too.
        window: Ticks of history that it reads.
        memory: Ticks of history that it uses if they are there, when that is more.
        horizon: The longest horizon that it can forecast, in ticks; None for any.
        ranges: Lowest and highest value of each signal in its training data.
        angle_error: RMS error of its angle forecasts on held-out data, rad.
        authority: The verdict of training; None if there was none.
        report: Its held-out error and the notes of its fit; None if none was stored.
        adaptive: Whether its forecasts follow the wearer in `history.present`, and a network's build on the physics'.
            For any other model, a controller adds what the physics says that the estimated wearer changes.
    """

    name: str
    signals: tuple[str, ...]
    window: int = LAGS
    horizon: int | None = None
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    angle_error: float = 0.0
    authority: Authority | None = None
    memory: int = 0
    report: TrainingReport | None = None
    adaptive: bool = False

    def __post_init__(self) -> None:
        if len(self.signals) > MAX_SIGNALS:
            raise InputError(f"a model reads at most {MAX_SIGNALS} signals, not {len(self.signals)}")
        if len(set(self.signals)) < len(self.signals):
            raise InputError("signals must name each sensor once")
        require_count(1, 500, window=self.window)
        require_count(0, 3000, memory=self.memory)
        if self.horizon is not None:
            require_count(1, MAX_HORIZON, horizon=self.horizon)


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
        from dynamics_models.models.storage import save_model

        save_model(self, path)


class BufferedModel(Model):
    """A model whose real work is in `bind`."""

    @abstractmethod
    def bind(self, history: History) -> Callable[[], Forecast]:
        """Allocate one run's buffers, and return the function that forecasts with them."""

    def forecast(self, history: History) -> Forecast:
        return self.bind(history)()
