from market_sim.core.compile import step
from market_sim.core.mechanism import Mechanism
from market_sim.core.selection import top_k
from market_sim.core.steps import Award, Floats, Setting, View


class OracleAuction(Mechanism):
    """Knows the means, hires the best mean / bid, and makes critical payments."""

    oracle = True

    def start(self, setting: Setting) -> Floats:
        return setting.means

    @staticmethod
    @step
    def clear(view: View, means: Floats, award: Award) -> int:
        return top_k(view, means[view.job], award)
