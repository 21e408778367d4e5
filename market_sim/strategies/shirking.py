from pydantic import Field

import market_sim as ms
from market_sim import limits


class Shirking(ms.ConstantStrategy):
    """Bids its cost, but does poorer work for less, as `arms.shirking` allows."""

    after: int = Field(0, ge=0, le=limits.MAX_ROUNDS, description="the last round in which it does its full work")

    def bid(self, cost: float) -> float:
        return cost

    def shirks_after(self) -> int:
        return self.after
