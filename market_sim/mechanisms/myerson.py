from typing import Any

from pydantic import Field

import market_sim as ms

_WEIGHT = 0.3  # of max_cost; the best on the default market


class Myerson(ms.Mechanism):
    """Knows the means, hires the best weight × mean − bid, and makes critical payments.

    The yardstick for truthful rules: for uniform costs, and the right weight, none that fills every place buys more
    reward for the money.

    Example:
        ms.run({"mechanisms": [{"name": "myerson", "weight": 0.25}, "learn-then-commit"], "budget": 1e4})
    """

    oracle = True

    weight: float | None = Field(None, ge=0, description="λ in λ × mean − bid; 0.3 × max_cost by default")

    def ranges(self, setting: ms.Setting) -> dict[str, tuple[float, float]]:
        return {"weight": (setting.max_cost / 100, 10 * setting.max_cost)}

    def start(self, setting: ms.Setting) -> dict[str, Any]:
        return {"weight": _WEIGHT * setting.max_cost if self.weight is None else self.weight}

    @ms.step
    def clear(self, view: ms.View, state: Any, award: ms.Award) -> int:
        weight = state.weight
        for arm in range(len(view.means)):
            award.scratch[arm] = weight * view.means[arm] - view.bids[arm]
        count = ms.pull_best(view, award.scratch, award, 0.0)
        first_loser = ms.first_losing_score(award)
        for place in range(count):
            award.payments[place] = min(weight * view.means[award.winners[place]] - first_loser, view.max_cost)
        return count
