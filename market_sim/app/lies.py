"""What one arm would earn with another bid: in one round, and over the whole run on the same luck."""

from collections.abc import Iterable
from threading import Lock

import numpy as np

from market_sim.analyses.reruns import Reruns
from market_sim.app.rounds import AuctionRound
from market_sim.app.setup import Setup
from market_sim.core.stopping import stop_if_asked

_SLIDER_STOPS = 200
_STOPS_BETWEEN_TRIALS = 8


def slider_bids(setup: Setup) -> list[float]:
    return (np.arange(1, _SLIDER_STOPS + 1) / _SLIDER_STOPS * setup.population.max_cost).tolist()


def telling_arm(setup: Setup) -> int:
    """An arm that usually wins, but not by far: its bid matters both ways."""
    population = setup.population
    by_value = np.argsort(-population.average_means / population.costs, kind="stable")
    return int(by_value[(population.winners - 1) * 3 // 5])


def round_payoffs(auction: AuctionRound, arm: int, cost: float, bids: Iterable[float]) -> dict[float, float]:
    payments = {bid: auction.replay.payment(arm, bid) for bid in bids}
    return {bid: 0.0 if payment is None else payment - cost for bid, payment in payments.items()}


class WholeRuns:
    """Reruns of the market in which one arm holds one bid throughout."""

    def __init__(self, setup: Setup, arm: int) -> None:
        self.payoffs: dict[float, float] = {}  # by bid; replaced and never changed, as the page reads it meanwhile
        self.complete = False
        self._arm, self._bids = arm, slider_bids(setup)
        self._reruns = Reruns(setup.engine_for(setup.mechanism), setup.population, setup.mechanism)
        self._one_at_a_time = Lock()  # the reruns share their draws

    def fill(self, first: float) -> None:
        """Try this bid and the cost, then bids across the range, and then those near the best."""
        step, cost = _STOPS_BETWEEN_TRIALS, float(self._reruns.population.costs[self._arm])
        coarse = self._bids[step - 1 :: step]
        with self._one_at_a_time:
            self._try([first, cost, *coarse])
            best = self._bids.index(max(coarse, key=self.payoffs.__getitem__))
            self._try(self._bids[max(best - step, 0) : best + step : 2])
            self.complete = True

    def _try(self, bids: Iterable[float]) -> None:
        for bid in bids:
            stop_if_asked()
            if bid not in self.payoffs:
                payoff = float(self._reruns.play(0, {self._arm: bid}).payoffs[self._arm])
                self.payoffs = {**self.payoffs, bid: payoff}

    @property
    def allowance(self) -> float:
        """A gain no larger than this is rounding."""
        return self._reruns.allowance(self._reruns.population.likely_rounds(self._reruns.mechanism))
