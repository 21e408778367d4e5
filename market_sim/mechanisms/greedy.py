from market_sim.core.compile import step
from market_sim.core.mechanism import Mechanism
from market_sim.core.selection import pull_best
from market_sim.core.steps import Award, Floats, Setting, View


class Greedy(Mechanism):
    """Knows the means, and pulls the best available arms. Oracle Greedy of Basu et al., NeurIPS 2019."""

    oracle = True
    scheduler = True

    def start(self, setting: Setting) -> Floats:
        return setting.means

    @staticmethod
    @step
    def clear(view: View, scores: Floats, award: Award) -> int:
        return pull_best(view, scores[view.job], award, 0.0)
