"""The offline mathematics of blocking bandits: bounds, exact solvers and a planner.

The planner first solves exactly for more and more of the best arms, which gives a bound and often a proof. Failing a
proof, it runs a beam search that charges for each round that a good arm waits, and makes its best stretch a cycle.

Limits:
    - Means are finite and not negative, and delays are whole numbers up to 1,000,000.
    - A schedule holds at most 4,194,304 places (rounds × winners). If greedy has not repeated by then, its run is
      cut into a cycle, whose `rate` can be a little low. An arm with a longer delay than that is left out.
    - The exact solver stops at 62 arms or about 600 MB, and the integer program at a million nonzeros.
    - With many arms or winners the planner gains less, and at a low effort it may return greedy's cycle.
    - `time_limit` covers neither compiling nor greedy's own run (up to 2 s), and may be overrun by a second.
"""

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
