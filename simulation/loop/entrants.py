"""Users' controllers in a simulation: building one for a run, seeing through its wrappers, and resetting it."""

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping
from numbers import Real
from typing import Any

from dynamics_models import InputError
from dynamics_models.errors import choose
from mpc import OPTIMIZERS, Optimizer, Reference, Steppable

Maker = Callable[[Reference], Steppable]  # builds a new controller that tracks a run's reference
Entrant = Steppable | Maker

DEFAULT_OPTIMIZER = "sqp"
_WRAPPED = ("controller", "base")  # the attributes in which a wrapper keeps other controllers
_RATE_TOLERANCE = 1e-3  # relative


def is_controller(candidate: object) -> bool:
    """Whether this is a controller object. Its class has a `step` too, but is not one."""
    return isinstance(candidate, Steppable) and not isinstance(candidate, type)


def layers(controller: object) -> Iterator[object]:
    """A controller and all those that it wraps, outermost first."""
    yield controller
    for name in _WRAPPED:
        if is_controller(inner := getattr(controller, name, None)):
            yield from layers(inner)


def declared(controller: object, name: str, kind: type) -> Any:
    """The outermost attribute of this name and kind in a controller or those that it wraps; else None."""
    values = (getattr(layer, name, None) for layer in layers(controller))
    return next((value for value in values if isinstance(value, kind)), None)


def declared_rate(controller: object) -> float | None:
    """The rate that a controller's `period` implies, Hz."""
    period = declared(controller, "period", Real)
    return 1 / float(period) if period else None


def reset(controller: object) -> None:
    """Call `reset()` on a controller and on each that it wraps, where they have one."""
    for layer in layers(controller):
        method = getattr(layer, "reset", None)
        if callable(method) and _accepts(method):
            method()


def build(name: str, entrant: Entrant, reference: Reference) -> Steppable:
    """The controller itself, or the one that a function makes for this reference."""
    if isinstance(entrant, Steppable) and is_controller(entrant):
        return entrant
    made = entrant(reference) if callable(entrant) and _accepts(entrant, reference) else None
    if made is None or not is_controller(made):
        raise InputError(f"{name} must be an object with `step`, or a function from the reference to such an object")
    return made


def build_fresh(name: str, entrant: Entrant, reference: Reference) -> Steppable:
    """Like `build`, but an object is copied, so that no run sees what another left in it."""
    if is_controller(entrant):
        advice = "give a function that builds it, such as `lambda reference: Controller(model, reference)`"
        if declared(entrant, "reference", Reference) is not None:
            raise InputError(f"{name} holds one reference, and each run has its own; {advice}")
        try:
            entrant = copy.deepcopy(entrant)
        except TypeError as error:
            raise InputError(f"{name} cannot be copied for each run ({error}); {advice}") from None
    controller = build(name, entrant, reference)
    reset(controller)
    return controller


def joined(ours: Mapping[str, Steppable], theirs: Mapping[str, Steppable], rate: float) -> dict[str, Steppable]:
    """All the controllers of one comparison. Raises unless their names differ and all are for `rate` Hz."""
    if taken := ours.keys() & theirs.keys():
        raise InputError(f"the name {taken.pop()!r} is taken; give your controller another")
    everyone = {**ours, **theirs}
    for name, controller in everyone.items():
        own = declared_rate(controller) or rate
        if abs(own / rate - 1) > _RATE_TOLERANCE:
            raise InputError(f"{name} runs at {own:g} Hz and the others at {rate:g} Hz")
    return everyone


def usable_optimizer(optimizer: str | Optimizer | None, has_models: bool) -> str | Optimizer:
    """The optimizer for the models that are put under MPC. Raises if one is given and there are none."""
    if optimizer is None:
        return DEFAULT_OPTIMIZER
    if not isinstance(optimizer, Optimizer):
        choose("optimizer", optimizer, OPTIMIZERS)()
    if not has_models:
        raise InputError(
            "the optimizer would not be used: it is for models, while a baseline has none and a controller object "
            "has its own"
        )
    return optimizer


def _accepts(function: Callable[..., object], *arguments: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    return True
