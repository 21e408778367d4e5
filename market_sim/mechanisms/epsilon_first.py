from typing import NamedTuple

import numpy as np
from pydantic import Field

from market_sim.core.compile import step
from market_sim.core.mechanism import Mechanism
from market_sim.core.selection import pull_at_random, top_k
from market_sim.core.steps import Award, Flags, Floats, Setting, View, average, fits


class State(NamedTuple):
    allowance: float
    update: bool
    explored: Flags
    estimates: Floats


class EpsilonFirst(Mechanism):
    """Hires at random with a share of the budget, then auctions on the averages, with critical payments."""

    needs_budget = True

    epsilon: float = Field(0.1, ge=0, le=1, description="the share of the budget spent exploring")
    update: bool = Field(True, description="whether the averages still change afterwards")

    def draws(self, setting: Setting) -> int:
        return setting.winners

    def start(self, setting: Setting) -> State:
        return State(self.epsilon * setting.budget, self.update, np.zeros(1, bool), np.zeros(setting.arms))

    @staticmethod
    @step
    def clear(view: View, state: State, award: Award) -> int:
        if not state.explored[0] and fits(view, state.allowance):
            return pull_at_random(view, award, view.max_cost)
        if state.update or not state.explored[0]:
            for arm in range(len(view.pulls)):
                state.estimates[arm] = average(view, arm)
        state.explored[0] = True
        return top_k(view, state.estimates, award)
