from market_sim.core.steps import Floats, Setting
from market_sim.mechanisms.greedy import Greedy


class GreedyPerDelay(Greedy):
    """Knows the means, and pulls the available arms with the best mean / delay."""

    def start(self, setting: Setting) -> Floats:
        return setting.means / setting.delays
