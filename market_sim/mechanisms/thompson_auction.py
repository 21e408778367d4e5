import math

from pydantic import Field

from market_sim.core.compile import step
from market_sim.core.mechanism import Mechanism
from market_sim.core.selection import pull_all, top_k
from market_sim.core.steps import Award, Setting, View, average


class ThompsonAuction(Mechanism):
    """Tries every arm once, then auctions on an index sampled from its beliefs, with critical payments."""

    tries_every_arm = True
    luck = "normal"

    spread: float = Field(0.5, ge=0, description="the belief's standard deviation after one pull")

    def draws(self, setting: Setting) -> int:
        return setting.arms

    def start(self, setting: Setting) -> float:
        return self.spread

    @staticmethod
    @step
    def clear(view: View, spread: float, award: Award) -> int:
        if view.round == 1:
            return pull_all(view, award, view.max_cost)
        for arm in range(len(view.pulls)):
            award.scratch[arm] = average(view, arm) + spread * view.luck[arm] / math.sqrt(view.pulls[arm])
        return top_k(view, award.scratch, award)
