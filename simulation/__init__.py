"""Walks, plants, closed-loop runs and their scores."""

from simulation.bandwidth import FrequencyResponse, frequency_response
from simulation.experiments.collection import collect, collect_on_bench
from simulation.experiments.comparison import Comparison
from simulation.experiments.gain_search import tune_gains
from simulation.experiments.lineup import Lineup
from simulation.experiments.network_search import Tuning, tune
from simulation.experiments.recorded import report
from simulation.experiments.scenarios import SCENARIOS, Scenario
from simulation.experiments.single_walk import compare, simulate
from simulation.experiments.step_times import Timing, bench
from simulation.experiments.study_trials import study_trials
from simulation.experiments.suite import Suite, compare_suite
from simulation.loop.closed_loop import run_closed_loop
from simulation.loop.run import Run
from simulation.loop.scores import Scores
from simulation.plants import (
    EXTREME_LEGS,
    BenchPlant,
    Imperfections,
    Labels,
    MultibodyPlant,
    Plant,
    ReferencePlant,
    SensorModel,
    Socket,
)
from simulation.walks import (
    MIXED_COURSE,
    Stretch,
    Walk,
    generate_course,
    generate_walk,
    stop_dead,
    string_strides,
    vary,
)

__all__ = [
    "EXTREME_LEGS",
    "MIXED_COURSE",
    "SCENARIOS",
    "BenchPlant",
    "Comparison",
    "FrequencyResponse",
    "Imperfections",
    "Labels",
    "Lineup",
    "MultibodyPlant",
    "Plant",
    "ReferencePlant",
    "Run",
    "Scenario",
    "Scores",
    "SensorModel",
    "Socket",
    "Stretch",
    "Suite",
    "Timing",
    "Tuning",
    "Walk",
    "bench",
    "collect",
    "collect_on_bench",
    "compare",
    "compare_suite",
    "frequency_response",
    "generate_course",
    "generate_walk",
    "report",
    "run_closed_loop",
    "simulate",
    "stop_dead",
    "string_strides",
    "study_trials",
    "tune",
    "tune_gains",
    "vary",
]
