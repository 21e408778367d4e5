from typing import Any

import market_sim as ms
from market_sim.mechanisms.aucb import optimistic_index


class UcbPayAsBid(ms.Mechanism):
    """Chooses as aucb does, and pays each winner its bid."""

    tries_every_arm = True

    @ms.step
    def clear(self, view: ms.View, state: Any, award: ms.Award) -> int:
        if view.round == 1:
            return ms.pull_all(view, award, view.max_cost)
        return ms.pay_bids(view, award, ms.top_k(view, optimistic_index(view, award.scratch), award))
