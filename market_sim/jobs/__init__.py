"""Turning a scenario into tasks, and running those anywhere."""

from market_sim.jobs.job import Job, JobOptions
from market_sim.jobs.study import Cell, Study
from market_sim.jobs.workers import Arrays, Task

__all__ = ["Arrays", "Cell", "Job", "JobOptions", "Study", "Task"]
