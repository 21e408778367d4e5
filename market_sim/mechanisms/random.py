from typing import Any

import market_sim as ms


class Random(ms.Mechanism):
    """Hires at random, and pays max_cost: the critical bid when no bid can lose."""

    def draws(self, setting: ms.Setting) -> int:
        return setting.winners

    @ms.step
    def clear(self, view: ms.View, state: Any, award: ms.Award) -> int:
        return ms.pull_at_random(view, award, view.max_cost)
