import math

from pydantic import Field

from market_sim.core.compile import step
from market_sim.core.steps import Floats
from market_sim.core.strategy import AdaptiveStrategy

COST, MAX_COST, LEVELS, BLOCK, EXPLORATION, LEVEL, CHANCE, AGE, PAYOFF, BEST_PAYOFF, WEIGHTS = range(11)


class MarkupBandit(AdaptiveStrategy):
    """Learns its markup with Exp3, holding each choice for a block of rounds.

    One round cannot show the gain from a lie that works by changing what the platform learns.
    """

    uses_luck = True

    levels: int = Field(8, ge=2, le=1000, description="bids to choose from, evenly from its cost upwards")
    block: int = Field(5, ge=1, description="rounds for which it holds a bid")
    exploration: float = Field(0.05, gt=0, le=1, description="the share of blocks chosen at random")

    def start(self, cost: float, max_cost: float) -> list[float]:
        settings = [cost, max_cost, self.levels, self.block, self.exploration]
        return [*settings, 0, 1, 0, 0, 0, *[1 / self.levels] * self.levels]

    @staticmethod
    @step
    def bid(memory: Floats, round: int, luck: float) -> float:
        levels, exploration = memory[LEVELS], memory[EXPLORATION]
        if memory[AGE] == 0:
            for level in range(int(levels)):
                memory[LEVEL] = level
                memory[CHANCE] = (1 - exploration) * memory[WEIGHTS + level] + exploration / levels
                luck -= memory[CHANCE]
                if luck < 0:
                    break
        return memory[COST] + (memory[MAX_COST] - memory[COST]) * memory[LEVEL] / levels

    @staticmethod
    @step
    def learn(memory: Floats, won: bool, payment: float, reward: float) -> None:
        memory[PAYOFF] += payment - memory[COST] if won else 0.0
        memory[AGE] += 1
        if memory[AGE] < memory[BLOCK]:
            return
        if memory[PAYOFF] > 0:
            # Exp3 wants gains in [0, 1]: measure a block against the best one so far.
            memory[BEST_PAYOFF] = max(memory[BEST_PAYOFF], memory[PAYOFF])
            gain = memory[PAYOFF] / memory[BEST_PAYOFF] / memory[CHANCE]
            weights = memory[WEIGHTS : WEIGHTS + int(memory[LEVELS])]
            weights[int(memory[LEVEL])] *= math.exp(memory[EXPLORATION] * gain / memory[LEVELS])
            total = weights.sum()
            for level in range(len(weights)):
                weights[level] /= total
        memory[AGE] = memory[PAYOFF] = 0.0
