from pydantic import Field

import market_sim as ms


class Shading(ms.ConstantStrategy):
    """Bids below its cost, to win more often."""

    factor: float = Field(0.8, gt=0, lt=1, description="bid / cost")

    def bid(self, cost: float) -> float:
        return cost * self.factor


class Inflating(ms.ConstantStrategy):
    """Bids above its cost, to be paid more."""

    factor: float = Field(1.25, gt=1, description="bid / cost")

    def bid(self, cost: float) -> float:
        return cost * self.factor


class Fixed(ms.ConstantStrategy):
    """Makes the given bid, whatever its cost."""

    amount: float = Field(gt=0, alias="bid", description="the bid")

    def bid(self, cost: float) -> float:
        return self.amount
