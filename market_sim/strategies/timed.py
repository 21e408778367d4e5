from typing import Annotated, Literal

from pydantic import Field

import market_sim as ms
from market_sim import limits

_Round = Annotated[int, Field(ge=1, le=limits.MAX_ROUNDS)]
_Bid = Annotated[float, Field(gt=0)] | Literal["abstain", "cost"]


def as_ask(bid: float | str, cost: float) -> float:
    return {"abstain": ms.ABSTAIN, "cost": cost}[bid] if isinstance(bid, str) else bid


class Timed(ms.TimedStrategy):
    """Changes its bid at set rounds, and bids its cost before the first."""

    bids: tuple[tuple[_Round, _Bid], ...] = Field(
        (), description='pairs of a round and the bid from then on, as in [[1, "abstain"], [500, 0.4], [900, "cost"]]'
    )

    def plan(self, cost: float) -> list[tuple[int, float]]:
        return [(round, as_ask(bid, cost)) for round, bid in self.bids]
