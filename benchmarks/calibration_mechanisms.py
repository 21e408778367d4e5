"""Mechanisms whose truth is known: two that are truthful only on average, and others with planted flaws."""

import numpy as np

import market_sim as ms


class Rebate(ms.Mechanism):
    """Truthful in expectation, by the resampling of Babaioff, Kleinberg and Slivkins. A rare, large rebate makes it so.

    With a `share` below 1, the rebate is too small, and a higher bid gains.
    """

    chance: float = 0.02
    share: float = 1.0

    def draws(self, setting):
        return 2 * setting.arms

    @ms.step
    def clear(self, view, state, award):
        best, highest, rebate = -1, -1.0, 0.0
        for arm in range(len(view.bids)):
            value, redrawn = view.max_cost - view.bids[arm], view.luck[2 * arm] < self.chance
            score = value * view.luck[2 * arm + 1] ** (1 / (1 - self.chance)) if redrawn else value
            if view.available[arm] and score > highest:
                best, highest, rebate = arm, score, self.share * value / self.chance * redrawn
        if best < 0:
            return 0
        award.winners[0], award.payments[0] = best, view.bids[best] + rebate
        return 1


class PaysForSuccess(ms.Mechanism):
    """The oracle's auction, with each price scaled by reward / mean. Honesty is best on average."""

    oracle = True

    @ms.step
    def clear(self, view, state, award):
        return ms.top_k(view, view.means, award)

    @ms.step
    def pay(self, view, state, award, count):
        for place in range(count):
            award.payments[place] *= award.rewards[place] / view.means[award.winners[place]]


class Forgetful(ms.Mechanism):
    """Auctions on a moving average, so an arm can keep its first, hopeful estimate by waiting."""

    def start(self, setting):
        return {"estimates": np.ones(setting.arms)}

    @ms.step
    def clear(self, view, state, award):
        return ms.top_k(view, state.estimates, award)

    @ms.step
    def learn(self, view, state, award, count):
        for place in range(count):
            arm = award.winners[place]
            state.estimates[arm] += 0.1 * (award.rewards[place] - state.estimates[arm])


class OneAuction(ms.Mechanism):
    """It hires nobody until an auction in round `at`, which sets the price for all who bid less from then on."""

    at: int = 1

    def start(self, setting):
        return {"price": 0.0, "equal": np.ones(setting.arms)}

    @ms.step
    def clear(self, view, state, award):
        if view.round == self.at:
            count = ms.top_k(view, state.equal, award)
            state.price = award.payments[0]
            return count
        for arm in range(len(view.bids)):
            award.scratch[arm] = -float(arm) if view.bids[arm] < state.price else -np.inf
        return ms.pull_best(view, award.scratch, award, state.price)


class Tips(ms.Mechanism):
    """The oracle's auction, with a tip on top. Each option plants one way to earn it."""

    oracle = True

    of_bid: float = 0.0  # always, this share of the bid
    for_returning: float = 0.0  # after a round that the arm sat out
    jackpot: float = 0.0  # so many times the bid, with chance 1 / 1,000

    def draws(self, setting):
        return int(self.jackpot > 0)

    def start(self, setting):
        return {"was_away": np.zeros(setting.arms)}

    @ms.step
    def clear(self, view, state, award):
        count = ms.top_k(view, view.means, award)
        share = self.of_bid + (self.jackpot if self.jackpot > 0 and view.luck[0] < 0.001 else 0.0)
        for place in range(count):
            arm = award.winners[place]
            award.payments[place] += share * view.bids[arm] + self.for_returning * state.was_away[arm]
        for arm in range(len(view.bids)):
            state.was_away[arm] = view.abstained[arm]
        return count
