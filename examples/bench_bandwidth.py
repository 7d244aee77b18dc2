"""Train on a simulated locked ankle, then compare torque bandwidths and save a plot."""

from functools import partial

from dynamics_models import train
from mpc import Controller, StaticInverse
from simulation import collect_on_bench, frequency_response
from simulation.plots import save_figure

model = train(collect_on_bench(), "analytical")
response = frequency_response(
    {"static-inverse": partial(StaticInverse, model), "analytical": partial(Controller, model)}
)
print(response.to_dataframe())
save_figure(response.plot().figure, "bandwidth.png")
