import math
from typing import NamedTuple

import numpy as np

from market_sim.core.compile import step
from market_sim.core.mechanism import Mechanism
from market_sim.core.selection import pull_best, top_k
from market_sim.core.steps import Award, Flags, Floats, Setting, View, average, fits


class State(NamedTuple):
    allowance: float
    bonus: float
    frozen: Flags
    estimates: Floats


@step
def pull_least_pulled(view: View, award: Award) -> int:
    """Explore without reading a bid."""
    for arm in range(len(view.pulls)):
        award.scratch[arm] = -view.pulls[arm]
    return pull_best(view, award.scratch, award, view.max_cost)


class Separate(Mechanism):
    """Explores evenly with a set part of the budget, then freezes its index and auctions on it.

    The "exploration-separate" baseline of Gao et al., INFOCOM 2021.
    """

    needs_budget = True
    tries_every_arm = True

    def start(self, setting: Setting) -> State:
        # Counted in pulls at max_cost, so that the unit of money changes nothing.
        pulls = setting.budget / setting.max_cost
        spread = setting.arms * math.log(setting.arms * pulls) / 2
        exploring_pulls = spread ** (1 / 3) * pulls ** (2 / 3)
        bonus = math.sqrt(spread / exploring_pulls)
        return State(exploring_pulls * setting.max_cost, bonus, np.zeros(1, bool), np.zeros(setting.arms))

    @staticmethod
    @step
    def clear(view: View, state: State, award: Award) -> int:
        if not state.frozen[0]:
            if fits(view, state.allowance) or 0 in view.pulls:
                return pull_least_pulled(view, award)
            state.frozen[0] = True
            for arm in range(len(view.pulls)):
                state.estimates[arm] = average(view, arm) + state.bonus
        return top_k(view, state.estimates, award)
