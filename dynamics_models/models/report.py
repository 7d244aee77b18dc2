"""What training found out about a model, stored with it."""

from dataclasses import dataclass, field

from dynamics_models.files import Strict


@dataclass(frozen=True)
class TrainingReport(Strict):
    """How well a model predicts, and what its constants rest on. Printed, it reads as a few lines.

    Attributes:
        mass: The wearer's, kg, as given or measured. None if the logs had no ground force, as on a bench: the
            physics' `mass` is then only a scale, and its `wearer` is whatever held the foot.
        errors: RMS torque error on held-out ticks, Nm: of the "model", and of the floors "persistence" (the
            latest label, held) and "mean stride" (at the true phase; "mean" if there are no strides).
        horizon: How far ahead those errors reach, s.
        notes: Each constant that sits at a bound of its fit, or that had to be assumed.
    """

    mass: float | None = None
    errors: dict[str, float] = field(default_factory=dict)
    horizon: float = 0.0
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        errors = ", ".join(f"{name} {error:.3g} Nm" for name, error in self.errors.items()) or "unknown"
        heading = f"held-out torque error over the next {self.horizon * 1000:.0f} ms: {errors}"
        return "\n".join([heading, *(f"note: {note}" for note in self.notes)])
