import math
from typing import Any

from pydantic import Field

import market_sim as ms


class ThompsonAuction(ms.Mechanism):
    """Tries every arm once, then auctions on an index sampled from its beliefs, with critical payments."""

    tries_every_arm = True
    luck = "normal"

    spread: float = Field(0.5, ge=0, description="the belief's standard deviation after one pull")

    def draws(self, setting: ms.Setting) -> int:
        return setting.arms

    def ranges(self, setting: ms.Setting) -> dict[str, tuple[float, float]]:
        return {"spread": (0.02, 1)}

    @ms.step
    def clear(self, view: ms.View, state: Any, award: ms.Award) -> int:
        if view.round == 1:
            return ms.pull_all(view, award, view.max_cost)
        spread = self.spread
        for arm in range(len(view.pulls)):
            sample = ms.average(view, arm) + spread * view.luck[arm] / math.sqrt(view.pulls[arm])
            award.scratch[arm] = sample if view.pulls[arm] else math.inf
        return ms.top_k(view, award.scratch, award)
