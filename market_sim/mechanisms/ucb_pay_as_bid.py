from typing import Any

from market_sim.jit import step
from market_sim.mechanisms.aucb import optimistic_index
from market_sim.mechanisms.base import Mechanism
from market_sim.ranking import pay_bids, pull_all, top_k
from market_sim.steps import Award, View


class UcbPayAsBid(Mechanism):
    """Chooses as aucb does, and pays each winner its bid."""

    tries_every_arm = True

    @staticmethod
    @step
    def clear(view: View, state: Any, award: Award) -> int:
        if view.round == 1:
            return pull_all(view, award, view.max_cost)
        return pay_bids(view, award, top_k(view, optimistic_index(view, award.scratch), award))
