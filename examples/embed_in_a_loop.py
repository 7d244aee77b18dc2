"""The controller inside your own loop. A simulated plant stands where your drivers would."""

from dynamics_models import load_model
from mpc import Controller, GaitReference, Limits, Observation
from simulation import ReferencePlant, generate_walk

controller = Controller(
    load_model("gru"),
    GaitReference.level_walking(mass=85.0),
    limits=Limits(max_current=14.0, max_current_rate=1000.0),
)
plant, status = ReferencePlant(generate_walk(5.0), rate=500.0), None  # a 500 Hz host around the 100 Hz model
for _ in range(plant.ticks):
    sensors = plant.observe()
    command = controller.step(
        Observation(
            time=sensors.time,
            ankle_angle=sensors.ankle_angle,
            grf_prosthesis=sensors.grf_prosthesis,
            motor_velocity=sensors.motor_velocity,
            shank_angle=sensors.shank_angle,
            shank_velocity=sensors.shank_velocity,
        )
    )
    plant.advance(command.current)
    if command.status != status:
        status = command.status
        print(f"{sensors.time:.2f} s: {status} {command.reason}")
