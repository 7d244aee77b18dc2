"""The description of a network in the paper's form."""

from dataclasses import dataclass, field
from typing import Literal

from dynamics_models.errors import InputError, require_count, require_positive
from dynamics_models.files import PathLike, Strict, parse, read_toml
from dynamics_models.signals import require_rate


@dataclass(frozen=True)
class NetworkSpec(Strict):
    """What a network expects and what it returns.

    Its input has shape (batch, window, signals), oldest row first, and holds `(value - offset) / scale` with the
    values in this project's units and signs. As in a trial, a row's current is the one commanded after its sensors.

    Attributes:
        rate: Rows per second, Hz.
        lead: Rows from the window's last to the predicted torque.
        offsets: One for each signal; none means zeros.
        scales: One for each signal; none means ones. They also take up a lab's other units and signs.
        output_offset: The torque is `sign * (output * output_scale + output_offset)`, in `unit`.
        sign: -1 if the network's push-off torque is positive.
        cutoffs: Hz of the zero-phase filter that each signal had in training, if any. Only `evaluate` uses them.
    """

    signals: tuple[str, ...]
    window: int
    rate: float
    lead: int = 1
    offsets: tuple[float, ...] = ()
    scales: tuple[float, ...] = ()
    output_offset: float = 0.0
    output_scale: float = 1.0
    unit: Literal["Nm", "Nm/kg"] = "Nm"
    sign: Literal[1, -1] = 1
    cutoffs: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("signals", "offsets", "scales"):
            kind = str if name == "signals" else float
            object.__setattr__(self, name, tuple(map(kind, getattr(self, name))))
        require_count(1, 200, window=self.window, lead=self.lead)
        require_rate(self.rate)
        require_positive(output_scale=self.output_scale, **self.cutoffs)
        if not self.signals or len(set(self.signals)) < len(self.signals):
            raise InputError("signals must name each of the network's inputs once")
        if {len(self.offsets), len(self.scales)} - {0, len(self.signals)} or 0 in self.scales:
            raise InputError(
                f"offsets and scales need one value for each of the {len(self.signals)} signals, and no scale of 0"
            )
        if self.unit not in ("Nm", "Nm/kg") or self.sign not in (1, -1):
            raise InputError("unit must be 'Nm' or 'Nm/kg', and sign 1 or -1")

    @classmethod
    def from_toml(cls, path: PathLike) -> NetworkSpec:
        """Read a description."""
        return parse(cls, read_toml(path), path)
