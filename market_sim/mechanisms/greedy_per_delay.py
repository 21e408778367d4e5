from market_sim.mechanisms.greedy import Greedy
from market_sim.steps import Floats, Setting


class GreedyPerDelay(Greedy):
    """Knows the means, and pulls the available arms with the best mean / delay."""

    def start(self, setting: Setting) -> Floats:
        return setting.means / setting.delays
