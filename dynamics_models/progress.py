"""How long work reports to whoever shows it."""

from collections.abc import Callable

Progress = Callable[[str, int, int, float | None], None]  # task, steps done, steps in all, latest score or None


def silent(task: str, done: int, total: int, score: float | None) -> None:
    """Report nothing."""
