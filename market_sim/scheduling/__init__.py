"""The offline mathematics of blocking bandits: bounds, exact solvers and a planner."""

from market_sim.scheduling.bounds import lp_bound, typed_lp_bound
from market_sim.scheduling.covering import pinwheel
from market_sim.scheduling.finite import best_finite_schedule
from market_sim.scheduling.greedy import greedy_schedule
from market_sim.scheduling.guarantees import (
    greedy_lower_bound,
    k_greedy,
    k_star,
    k_star_epsilon,
    regret_bound,
)
from market_sim.scheduling.plan import FiniteSchedule, PinwheelAnswer, Plan
from market_sim.scheduling.planner import best_cycle, best_schedule, plan_schedule

__all__ = [
    "FiniteSchedule",
    "PinwheelAnswer",
    "Plan",
    "best_cycle",
    "best_finite_schedule",
    "best_schedule",
    "greedy_lower_bound",
    "greedy_schedule",
    "k_greedy",
    "k_star",
    "k_star_epsilon",
    "lp_bound",
    "pinwheel",
    "plan_schedule",
    "regret_bound",
    "typed_lp_bound",
]
