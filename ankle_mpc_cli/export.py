"""`ankle-mpc export`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ankle_mpc_cli import options as o
from ankle_mpc_cli.output import note, print_json
from dynamics_models import InputError


def export(
    context: typer.Context,
    mass: Annotated[float, Option(metavar="KG", help="The wearer's.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the CMake project goes.")],
    model: Annotated[str, Option(metavar="NAME|FILE", help="A model, or a baseline such as pd-observer.")] = "gru",
    optimizer: Annotated[str | None, Option(help="sqp (the default), mppi, cem or mppi-sqp.")] = None,
    reference: o.ReferenceFile = o.LEVEL_WALKING,
    reference_mass: Annotated[float | None, Option(metavar="KG", help="If --reference is another person's.")] = None,
    speed: Annotated[float, Option(help="Of the level-walking reference, m/s.")] = 1.0,
    strength: Annotated[float, Option(help="A factor on the reference's torque.")] = 1.0,
    max_current: o.MaxCurrent = 14.0,
    min_current: o.MinCurrent = None,
    max_current_rate: o.MaxCurrentRate = 1000.0,
    min_angle: Annotated[float | None, Option(help="Soft limit, rad; by default just short of the stop.")] = None,
    max_angle: Annotated[float | None, Option(help="The same in dorsiflexion.")] = None,
    json: o.Json = False,
) -> None:
    """Write a controller, with all its guards, as a C99 library and a program that replays trials.

    Example: ankle-mpc export --model gru --mass 85 --out controller
    """
    from dataclasses import replace

    import mpc.export
    from mpc import Limits
    from mpc.export.project import FILES
    from mpc.guarded import GuardedController
    from simulation.experiments.lineup import named_controller

    if reference in (o.LEVEL_WALKING, o.TERRAIN):
        o.refuse_unused(context, "it is for a file given as --reference", "reference_mass")
    if reference != o.LEVEL_WALKING:
        o.refuse_unused(context, "it is for the level-walking reference", "speed")
    gait = o.reference_of(reference, mass if reference_mass is None else reference_mass, speed, mass)
    assert gait is not None
    limits = Limits(max_current, max_current_rate, min_current, min_angle, max_angle)
    controller = named_controller(model, replace(gait, strength=strength), optimizer, limits)[1]
    if not isinstance(controller, GuardedController):
        raise InputError(f"{model} has nothing to export")
    mpc.export.export(controller, out)
    if json:
        print_json({"folder": str(out), "files": list(FILES), "period": controller.period})
    note(f"saved {out}; build it with `cmake -S {out} -B {out}/build && cmake --build {out}/build`")
    if controller.model.physics.simulation_only:
        note("this model was fitted to simulated logs, so ankle_mpc_init refuses it for hardware")
