"""Simulated legs, and simple controllers to drive them."""

from functools import cache
from pathlib import Path

from dynamics_models import Device
from mpc import Command, Limits
from simulation import BenchPlant, ReferencePlant, SensorModel, generate_walk
from simulation.plants.bench import FREE

EXAMPLES = Path(__file__).parents[1] / "examples"
OSL = Device.from_toml(EXAMPLES / "devices" / "open_source_leg.toml")
EXO = Device.from_toml(EXAMPLES / "devices" / "one_way_exoskeleton.toml")
SENSORS = SensorModel(encoder_steps=16384, velocity_noise=0.5)
WIDE = Limits(30.0, 1500.0)
ACTUATORS = "dephy", "tmotor"

_walk = cache(generate_walk)


class Steady:
    """Asks for one current, and keeps what it saw."""

    def __init__(self, current=-8.0):
        self.current = current
        self.seen = []

    def step(self, observation):
        self.seen.append(observation)
        return Command(self.current)


def rig_for(plant, actuator="dephy", **quirks):
    from simulation.osl import Quirks, Rig

    return Rig(plant, actuator=actuator, quirks=Quirks(**quirks))


def free_rig(device=OSL, **options):
    return rig_for(BenchPlant(10, device, fixture=FREE, sensors=SENSORS, rate=1000), **options)


def locked_rig(device=OSL, **options):
    return rig_for(BenchPlant(30, device, sensors=SENSORS, rate=1000), **options)


def walking_rig(device=OSL, **options):
    return rig_for(ReferencePlant(_walk(12), device, sensors=SENSORS, rate=1000), **options)


def commands_of(rig):
    """A list that gets the time (s) and current (A) of each command that reaches the rig's drive."""
    commands = []
    receive = rig.drive.receive

    def noting(current):
        commands.append((rig.clock(), current))
        receive(current)

    rig.drive.receive = noting
    return commands
