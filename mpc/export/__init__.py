"""A controller as C99, for a microcontroller or another language."""

from mpc.export.project import export

__all__ = ["export"]
