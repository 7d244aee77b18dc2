"""What the study's figures need of its result."""

from collections.abc import Mapping
from typing import Protocol

import pandas as pd

from dynamics_models.signals import Array

PARTS = ("cycle", "stance", "swing")


class Errors(Protocol):
    """`Evaluation` is one, and describes these."""

    @property
    def strides(self) -> pd.DataFrame: ...

    @property
    def curves(self) -> Mapping[tuple[str, int], Array]: ...

    @property
    def unit(self) -> str: ...

    @property
    def walking(self) -> bool: ...
