from numpy.typing import ArrayLike

from market_sim.scheduling.greedy import greedy_schedule
from market_sim.scheduling.plan import Plan


def plan_schedule(means: ArrayLike, delays: ArrayLike, winners: int = 1, effort: float = 1.0) -> Plan:
    return greedy_schedule(means, delays, winners)
