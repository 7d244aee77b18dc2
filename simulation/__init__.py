"""Walks, plants, closed-loop runs and their scores."""

from simulation.bandwidth import FrequencyResponse, frequency_response
from simulation.closed_loop import run_closed_loop
from simulation.collection import collect, collect_on_bench
from simulation.comparing import compare, simulate
from simulation.comparison import Comparison
from simulation.gains import tune_gains
from simulation.lineup import Lineup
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
from simulation.run import Run
from simulation.scenarios import SCENARIOS, Scenario
from simulation.scores import Scores
from simulation.study_trials import study_trials
from simulation.suite import Suite, compare_suite
from simulation.timing import Timing, bench
from simulation.tuning import Tuning, tune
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
    "run_closed_loop",
    "simulate",
    "stop_dead",
    "string_strides",
    "study_trials",
    "tune",
    "tune_gains",
    "vary",
]
