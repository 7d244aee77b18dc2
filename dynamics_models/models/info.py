"""What a model reads, how large it is, and what training found out about it."""

from dataclasses import dataclass, field

from dynamics_models.errors import InputError, require_count
from dynamics_models.files import Strict
from dynamics_models.models.physics import LAGS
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


@dataclass(frozen=True)
class NetworkSize(Strict):
    """How large a network is.

    Attributes:
        hidden: Units in each layer of the history encoder.
        layers: Layers of an FFN or GRU encoder.
        decoder: Units of the DA-GRU's decoder.
        head: Units in each of the head's two layers.
    """

    hidden: int = 24
    layers: int = 1
    decoder: int = 16
    head: int = 64

    def __post_init__(self) -> None:
        require_count(1, 2048, hidden=self.hidden, decoder=self.decoder, head=self.head)
        require_count(1, 8, layers=self.layers)
