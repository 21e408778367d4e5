import math
from typing import Any

from pydantic import Field

import market_sim as ms
from market_sim.mechanisms.greedy_ucb import upper_bounds


class FlatPrice(ms.Mechanism):
    """Posts one price, and hires by upper confidence bound among the arms that bid no more."""

    price: float | None = Field(None, gt=0, description="the posted price; half of max_cost by default")
    exploration: float = Field(2.0, ge=0, description="c in avg + sqrt(c ln t / n)")

    def check(self, setting: ms.Setting) -> None:
        super().check(setting)
        if self.price is not None and self.price > setting.max_cost:
            raise ms.InputError(f"{self.title!r} posts {self.price:g}, above max_cost = {setting.max_cost:g}.")

    def ranges(self, setting: ms.Setting) -> dict[str, tuple[float, float]]:
        return {"price": (setting.max_cost / 1000, setting.max_cost), "exploration": (0.01, 2)}

    def start(self, setting: ms.Setting) -> dict[str, Any]:
        return {"price": self.price or setting.max_cost / 2}

    @ms.step
    def clear(self, view: ms.View, state: Any, award: ms.Award) -> int:
        scores, price = upper_bounds(view, self.exploration, award.scratch), state.price
        for arm in range(len(scores)):
            scores[arm] = scores[arm] if view.bids[arm] <= price else -math.inf
        return ms.pull_best(view, scores, award, price)
