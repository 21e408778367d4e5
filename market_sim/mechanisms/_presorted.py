from typing import Any

import market_sim as ms


class PresortedOptimal(ms.Mechanism, abstract=True):
    """`optimal`, for means and bids that never change: ranking them once is far quicker than in every round."""

    order: Any  # the arms, best first

    @ms.step
    def clear(self, view: ms.View, state: Any, award: ms.Award) -> int:
        count = 0
        for arm in self.order:
            award.winners[count], award.payments[count] = arm, view.bids[arm]
            count += view.available[arm]
            if count == view.winners:
                break
        return count


PresortedOptimal.shipped = True  # it is in no registry, as nobody chooses it
