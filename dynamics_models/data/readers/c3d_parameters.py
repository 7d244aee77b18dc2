"""Looking up a C3D file's parameters."""

from collections.abc import Mapping
from itertools import count, takewhile
from typing import Any

import numpy as np

from dynamics_models.signals import Array

_LATIN_1 = {0xDC00 + byte: byte for byte in range(128, 256)}  # from Python's escapes for bytes that are not UTF-8


class Parameters:
    """Values by GROUP:NAME, in any letter case. A list of over 255 goes on in NAME2, NAME3 and so on."""

    def __init__(self, groups: Mapping[str, Mapping[str, Any]]) -> None:
        self._values = {
            f"{group}:{name}".upper(): parameter["value"]
            for group, parameters in groups.items()
            for name, parameter in parameters.items()
            if "value" in parameter
        }

    def array(self, key: str) -> Array:
        """One parameter in its own shape; empty if there is none."""
        return np.asarray(self._values.get(key, []))

    def values(self, key: str) -> list[Any]:
        """All of a list."""
        keys = [key, *takewhile(self._values.__contains__, (f"{key}{number}" for number in count(2)))]
        return [value for each in keys for value in self.array(each).ravel("F").tolist()]

    def texts(self, key: str, length: int = 0) -> list[str]:
        """All of a list of strings, with blanks after it up to `length`."""
        texts = [str(value).translate(_LATIN_1).strip() for value in self.values(key)]
        return texts + [""] * (length - len(texts))

    def text(self, key: str) -> str:
        """The first string, or an empty one."""
        return self.texts(key, 1)[0]

    def number(self, key: str) -> float:
        """The first number, or 0."""
        return float(next(iter(self.values(key)), 0.0) or 0.0)
