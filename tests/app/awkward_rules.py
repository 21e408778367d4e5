"""Plug-ins that need an option, or that fail."""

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
