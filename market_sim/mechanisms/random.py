from typing import Any

from market_sim.core.compile import step
from market_sim.core.mechanism import Mechanism
from market_sim.core.selection import pull_at_random
from market_sim.core.steps import Award, Setting, View


class Random(Mechanism):
    """Hires at random, and pays max_cost: the critical bid when no bid can lose."""

    def draws(self, setting: Setting) -> int:
        return setting.winners

    @staticmethod
    @step
    def clear(view: View, state: Any, award: Award) -> int:
        return pull_at_random(view, award, view.max_cost)
