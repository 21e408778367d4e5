"""Plug-ins that need an option, fail, or leave an audit in doubt."""

import market_sim as ms


class SetWage(ms.Mechanism):
    """Hires the first arm."""

    wage: float

    def clear(self, view, state, award):
        award.winners[0], award.payments[0] = 0, self.wage
        return 1


class AddsMargin(ms.ConstantStrategy):
    margin: float

    def bid(self, cost):
        return cost + self.margin


class GivesUp(ms.Mechanism):
    def clear(self, view, state, award):
        award.winners[0], award.payments[0] = 0, {30: None}.get(view.round, 1) * view.max_cost
        return 1


class Fragile(ms.ArmAgent):
    def bid(self):
        return self.cost + 0 / (30 - self.model.round)


class Lottery(ms.Mechanism):
    """Pays the first arm at random. A lie changes its every payment, but not their mean."""

    def draws(self, setting):
        return 1

    def clear(self, view, state, award):
        luck = view.luck[0] if view.bids[0] < 0.5 else 1 - view.luck[0]
        award.winners[0], award.payments[0] = 0, luck * view.max_cost
        return int(view.available[0])
