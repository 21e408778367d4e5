from market_sim.jit import step
from market_sim.mechanisms.base import Mechanism
from market_sim.ranking import pay_bids, top_k
from market_sim.steps import Award, Floats, Setting, View


class Optimal(Mechanism):
    """Knows the means, hires the best mean / bid, and pays the bids. The AUCB paper's yardstick."""

    oracle = True

    def start(self, setting: Setting) -> Floats:
        return setting.means

    @staticmethod
    @step
    def clear(view: View, means: Floats, award: Award) -> int:
        return pay_bids(view, award, top_k(view, means[view.job], award))
