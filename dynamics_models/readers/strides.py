"""Reading a mean stride from a file."""

from dynamics_models.files import PathLike
from dynamics_models.gait import Stride, prepare_record
from dynamics_models.readers.trials import read_trial


def read_stride(path: PathLike, mass: float) -> Stride:
    """The mean stride of a walk by a person of `mass` kg."""
    return Stride.mean_of(prepare_record(read_trial(path), mass, mass), mass=mass)
