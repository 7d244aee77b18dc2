"""What the simulated wearer does: measured walks, generated ones, and variations on either."""

from simulation.walks.course import MIXED_COURSE, Stretch
from simulation.walks.generator import generate_course, generate_walk
from simulation.walks.strung import string_strides
from simulation.walks.variation import stop_dead, vary
from simulation.walks.walk import Walk

__all__ = ["MIXED_COURSE", "Stretch", "Walk", "generate_course", "generate_walk", "stop_dead", "string_strides", "vary"]
