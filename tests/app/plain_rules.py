"""A plug-in in ordinary Python, which only the Mesa engine can run."""

import market_sim as ms


class Greedier(ms.ArmAgent):
    """Raises its bid as it is hired."""

    def bid(self):
        return self.cost * (1 + min(self.pulls, 100) / 500)


class Tiring(ms.ArmAgent):
    """Makes a bad bid late in the run."""

    def bid(self):
        return self.cost if self.model.round < 5000 else -1.0
