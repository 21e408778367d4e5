from typing import Any

import market_sim as ms


class Optimal(ms.Mechanism):
    """Knows the means, hires the best mean / bid, and pays the bids. The AUCB paper's yardstick."""

    oracle = True

    @ms.step
    def clear(self, view: ms.View, state: Any, award: ms.Award) -> int:
        return ms.pay_bids(view, award, ms.top_k(view, view.means, award))
