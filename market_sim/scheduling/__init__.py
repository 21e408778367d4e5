"""The offline mathematics of blocking bandits: bounds, exact solvers and a planner."""

from market_sim.scheduling.bounds import lp_bound, typed_lp_bound
from market_sim.scheduling.greedy import greedy_schedule
from market_sim.scheduling.plan import Plan
from market_sim.scheduling.planner import plan_schedule

__all__ = ["Plan", "greedy_schedule", "lp_bound", "plan_schedule", "typed_lp_bound"]
