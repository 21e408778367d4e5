from typing import Any

import market_sim as ms


class OracleAuction(ms.Mechanism):
    """Knows the means, hires the best mean / bid, and makes critical payments."""

    oracle = True

    @ms.step
    def clear(self, view: ms.View, state: Any, award: ms.Award) -> int:
        return ms.top_k(view, view.means, award)
