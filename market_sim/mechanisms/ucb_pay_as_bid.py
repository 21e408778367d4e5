from typing import Any

from market_sim.core.compile import step
from market_sim.core.mechanism import Mechanism
from market_sim.core.selection import pay_bids, pull_all, top_k
from market_sim.core.steps import Award, View
from market_sim.mechanisms.aucb import optimistic_index


class UcbPayAsBid(Mechanism):
    """Chooses as aucb does, and pays each winner its bid."""

    tries_every_arm = True

    @staticmethod
    @step
    def clear(view: View, state: Any, award: Award) -> int:
        if view.round == 1:
            return pull_all(view, award, view.max_cost)
        return pay_bids(view, award, top_k(view, optimistic_index(view, award.scratch), award))
