"""Offering each step of a run to a subscriber, without ever waiting for it."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from dynamics_models.errors import require_type
from mpc.hardware.exits import log
from mpc.hardware.steps import Insight, Step

_BACKLOG = 1000  # steps
_WAKE = 0.02  # s between the subscriber's looks for new steps, so that the loop need not wake it


@contextmanager
def subscribed(subscriber: Callable[[Step], object] | None) -> Iterator[Callable[..., None]]:
    """The function that offers a step, from `Insight.step`'s arguments. The last ones may arrive after the block."""
    if subscriber is None:
        yield lambda *step: None
        return
    require_type(Callable, subscriber=subscriber)
    steps = deque[Step](maxlen=_BACKLOG)
    insight = Insight()
    over = threading.Event()

    def offer(*step: Any) -> None:
        steps.append(insight.step(*step))

    threading.Thread(target=_deliver, args=(steps, subscriber, over), name="subscriber", daemon=True).start()
    try:
        yield offer
    finally:
        over.set()


def _deliver(steps: deque[Step], subscriber: Callable[[Step], object], over: threading.Event) -> None:
    last = failed = False
    while not last:
        last = over.wait(_WAKE)
        while steps:
            try:
                subscriber(steps.popleft())
            except Exception:  # a user's subscriber may raise anything
                if not failed:
                    log.exception("the subscriber failed; the run goes on, and this is not logged again")
                failed = True
