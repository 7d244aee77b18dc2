"""Walks, plants, closed-loop runs and their scores."""

from simulation.closed_loop import run_closed_loop
from simulation.collection import collect
from simulation.comparing import compare, simulate
from simulation.comparison import Comparison
from simulation.gains import tune_gains
from simulation.lineup import Lineup
from simulation.plants import Plant, ReferencePlant, SensorModel
from simulation.run import Run
from simulation.scores import Scores
from simulation.study_trials import study_trials
from simulation.timing import Timing, bench
from simulation.tuning import Tuning, tune
from simulation.walks import Walk, generate_walk, vary

__all__ = [
    "Comparison",
    "Lineup",
    "Plant",
    "ReferencePlant",
    "Run",
    "Scores",
    "SensorModel",
    "Timing",
    "Tuning",
    "Walk",
    "bench",
    "collect",
    "compare",
    "generate_walk",
    "run_closed_loop",
    "simulate",
    "study_trials",
    "tune",
    "tune_gains",
    "vary",
]
