import math
from typing import Any

from market_sim.core.compile import step
from market_sim.core.mechanism import Mechanism
from market_sim.core.selection import pull_all, top_k
from market_sim.core.steps import Award, Floats, View


@step
def optimistic_index(view: View, index: Floats) -> Floats:
    """avg + sqrt((K + 1) ln(t − 1) / n), for arms that have all been pulled, in one division."""
    confidence = (view.winners + 1) * math.log(view.round - 1)
    for arm in range(len(index)):
        index[arm] = (view.rewards[arm] + math.sqrt(confidence * view.pulls[arm])) / view.pulls[arm]
    return index


class Aucb(Mechanism):
    """Tries every arm once, then auctions on an upper confidence bound, with critical payments.

    Algorithm 1 of Gao et al., INFOCOM 2021.
    """

    tries_every_arm = True

    @staticmethod
    @step
    def clear(view: View, state: Any, award: Award) -> int:
        if view.round == 1:
            return pull_all(view, award, view.max_cost)
        return top_k(view, optimistic_index(view, award.scratch), award)
