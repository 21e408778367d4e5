from pydantic import Field

from market_sim.core.compile import step
from market_sim.core.steps import Floats
from market_sim.core.strategy import AdaptiveStrategy

BID, COST, MAX_COST, UP, DOWN = range(5)


class WinRaise(AdaptiveStrategy):
    """Raises its bid after a win, and lowers it after a loss, never below its cost."""

    up: float = Field(0.01, ge=0, description="the share by which a win raises the bid")
    down: float = Field(0.05, ge=0, lt=1, description="the share by which a loss lowers it")

    def start(self, cost: float, max_cost: float) -> list[float]:
        return [cost, cost, max_cost, 1 + self.up, 1 - self.down]

    @staticmethod
    @step
    def bid(memory: Floats, round: int, luck: float) -> float:
        return memory[BID]

    @staticmethod
    @step
    def learn(memory: Floats, won: bool, payment: float, reward: float) -> None:
        moved = memory[BID] * (memory[UP] if won else memory[DOWN])
        memory[BID] = min(max(moved, memory[COST]), memory[MAX_COST])
