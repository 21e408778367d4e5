import math
from typing import Any

import numpy as np
from pydantic import Field

import market_sim as ms


class MarkupBandit(ms.AdaptiveStrategy):
    """Learns its markup with Exp3, holding each choice for a block of rounds.

    One round cannot show the gain from a lie that works by changing what the platform learns.
    """

    uses_luck = True

    levels: int = Field(8, ge=2, le=1000, description="bids to choose from, evenly from its cost upwards")
    block: int = Field(5, ge=1, le=10**10, description="rounds for which it holds a bid")
    exploration: float = Field(0.05, gt=0, le=1, description="the share of blocks chosen at random")

    def start(self, cost: float, max_cost: float) -> dict[str, Any]:
        this_block = {"level": 0, "chance": 1, "age": 0, "payoff": 0}
        weights = np.full(self.levels, 1 / self.levels)
        return {"cost": cost, "max_cost": max_cost, "weights": weights, "best_payoff": 0, **this_block}

    @ms.step
    def bid(self, memory: Any, round: int, luck: float) -> float:
        if memory.age == 0:
            for level in range(self.levels):
                memory.level = level
                memory.chance = (1 - self.exploration) * memory.weights[level] + self.exploration / self.levels
                luck -= memory.chance
                if luck < 0:
                    break
        return memory.cost + (memory.max_cost - memory.cost) * memory.level / self.levels

    @ms.step
    def learn(self, memory: Any, won: bool, payment: float, reward: float) -> None:
        memory.payoff += payment - memory.cost if won else 0.0
        memory.age += 1
        if memory.age < self.block:
            return
        if memory.payoff > 0:
            # Exp3 wants gains in [0, 1]: measure a block against the best one so far.
            memory.best_payoff = max(memory.best_payoff, memory.payoff)
            gain = memory.payoff / memory.best_payoff / memory.chance
            memory.weights[int(memory.level)] *= math.exp(self.exploration * gain / self.levels)
            total = memory.weights.sum()
            for level in range(self.levels):
                memory.weights[level] /= total
        memory.age = memory.payoff = 0.0
