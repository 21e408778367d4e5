from typing import Any

from pydantic import Field

import market_sim as ms


class Reactive(ms.AdaptiveStrategy):
    """Makes one bid after a win and another after a loss, or follows its last payment."""

    after_win: float = Field(1.25, gt=0, description="bid / cost after a win")
    otherwise: float = Field(1.0, gt=0, description="bid / cost at first, and after a round that it did not win")
    follows_payment: bool = Field(False, description="whether after_win multiplies the payment, and not the cost")
    rests: bool = Field(False, description="whether it sits out after a win, in place of bidding")

    def start(self, cost: float, max_cost: float) -> dict[str, Any]:
        return {"ask": self.otherwise * cost, "cost": cost}

    @ms.step
    def bid(self, memory: Any, round: int, luck: float) -> float:
        return memory.ask

    @ms.step
    def learn(self, memory: Any, won: bool, payment: float, reward: float) -> None:
        if not won:
            memory.ask = self.otherwise * memory.cost
        elif self.rests:
            memory.ask = ms.ABSTAIN
        else:
            memory.ask = self.after_win * (payment if self.follows_payment and payment > 0 else memory.cost)
