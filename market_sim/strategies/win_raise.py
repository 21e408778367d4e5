from typing import Any

from pydantic import Field

import market_sim as ms


class WinRaise(ms.AdaptiveStrategy):
    """Raises its bid after a win, and lowers it after a loss, never below its cost."""

    up: float = Field(0.01, ge=0, description="the share by which a win raises the bid")
    down: float = Field(0.05, ge=0, lt=1, description="the share by which a loss lowers it")

    def start(self, cost: float, max_cost: float) -> dict[str, Any]:
        return {"ask": cost, "cost": cost, "max_cost": max_cost}

    @ms.step
    def bid(self, memory: Any, round: int, luck: float) -> float:
        return memory.ask

    @ms.step
    def learn(self, memory: Any, won: bool, payment: float, reward: float) -> None:
        moved = memory.ask * (1 + self.up if won else 1 - self.down)
        memory.ask = min(max(moved, memory.cost), memory.max_cost)
