import math
from typing import Any

from pydantic import Field

import market_sim as ms
from market_sim.mechanisms._trials import (
    auction,
    index_of,
    trial_fits,
    trial_state,
    with_abstainers,
    without_decliners,
)


class EpsilonFirst(ms.Mechanism):
    """Hires at random with a share of the budget, then auctions on the averages, with critical payments."""

    needs_budget = True

    epsilon: float = Field(0.1, ge=0, le=1, description="the share of the budget spent exploring")
    update: bool = Field(True, description="whether the averages still change afterwards")

    def draws(self, setting: ms.Setting) -> int:
        return setting.winners

    def ranges(self, setting: ms.Setting) -> dict[str, tuple[float, float]]:
        return {"epsilon": (0.002, 0.5)}

    def start(self, setting: ms.Setting) -> dict[str, Any]:
        return trial_state(setting)

    @ms.step
    def clear(self, view: ms.View, state: Any, award: ms.Award) -> int:
        exploring = not state.committed
        if exploring or self.update:
            for arm in range(len(view.pulls)):
                has_met = (state.index[arm] < math.inf) | (exploring & view.invited[arm])
                state.index[arm] = index_of(view, state, arm) if has_met else math.inf
        if exploring and trial_fits(view, state, self.epsilon * view.budget):
            count = ms.pull_at_random(with_abstainers(view), award, view.max_cost)
            return without_decliners(view, state, award, count)
        state.committed = True
        return auction(view, state, award)
