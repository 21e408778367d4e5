"""Over the whole run, can an arm gain by another bid, held throughout or for half of the run?"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from market_sim.analyses.reruns import Play, Replications, Reruns
from market_sim.analyses.search import best_bid, first_bids, inflated_bids
from market_sim.core.population import Population
from market_sim.execution import Arrays
from market_sim.execution.engines import Engine
from market_sim.mechanisms import Mechanism

PATTERNS = ("constant", "honest-then-inflate", "inflate-then-honest")
TRIAL = np.dtype(
    [(name, "i8") for name in ("arm", "pattern", "replication", "pulls")]
    + [(name, "f8") for name in ("bid", "payoff", "gain", "reward_change")]
)
CHOICE = np.dtype([("arm", "i8"), ("pattern", "i8"), ("switch_round", "i8"), ("bid", "f8")])
RUNS_PER_ARM = 60  # roughly, at an effort of 1
_TIMED_BIDS = 3


class _Trials:
    """Runs deviations, and keeps each one's gain over bidding the cost."""

    def __init__(self, reruns: Reruns) -> None:
        self.reruns = reruns
        self.rows: dict[tuple[int, int, int, float], tuple[float, ...]] = {}
        self._honest: dict[tuple[int, int], Play] = {}

    def honest(self, arm: int, replication: int) -> Play:
        if (arm, replication) not in self._honest:
            cost = float(self.reruns.population.costs[arm])
            self._honest[arm, replication] = self.reruns.play(replication, {arm: cost})
        return self._honest[arm, replication]

    def switch_round(self, arm: int) -> int:
        return self.honest(arm, 0).rounds // 2

    def payoffs(self, arm: int, pattern: int, replication: int, bids: Sequence[float]) -> list[float]:
        return [self._payoff(arm, pattern, replication, bid) for bid in bids]

    def _payoff(self, arm: int, pattern: int, replication: int, bid: float) -> float:
        if (arm, pattern, replication, bid) in self.rows:
            return self.rows[arm, pattern, replication, bid][5]
        play = honest = self.honest(arm, replication)
        cost = float(self.reruns.population.costs[arm])
        if bid != cost and pattern == 0:
            play = self.reruns.play(replication, {arm: bid})
        elif bid != cost:
            first, then = (cost, bid) if PATTERNS[pattern] == "honest-then-inflate" else (bid, cost)
            play = self.reruns.play(replication, {arm: first}, (self.switch_round(arm), {arm: then}))
        pulls, payoff = max(play.pulls[arm], honest.pulls[arm]), float(play.payoffs[arm])
        changes = payoff - honest.payoffs[arm], play.reward - honest.reward
        self.rows[arm, pattern, replication, bid] = arm, pattern, replication, pulls, bid, payoff, *changes
        return payoff

    def table(self) -> np.ndarray:
        return np.array([self.rows[key] for key in sorted(self.rows)], TRIAL)


def search_deviations(
    engine: Engine,
    population: Population,
    mechanism: Mechanism,
    arms: Sequence[int],
    replications: Replications,
    timed: bool,
) -> Arrays:
    """Choose each arm's best lies on the search replications, then score them on the held-out ones."""
    reruns = Reruns(engine, population, mechanism, held=2)
    trials, choices = _Trials(reruns), []
    for arm in arms:
        cost, max_cost = float(population.costs[arm]), population.max_cost
        tolerance = reruns.allowance(trials.honest(arm, 0).rounds)
        refinements = 8 if replications.exact else 4
        score = partial(trials.payoffs, arm, 0)
        constant, _ = best_bid(score, replications.search, cost, first_bids(cost, max_cost), refinements, tolerance)
        choices.append((arm, 0, 0, constant))
        inflated = [max(constant, cost), *inflated_bids(cost, max_cost, _TIMED_BIDS)]
        for pattern in (1, 2) if timed else ():
            score = partial(trials.payoffs, arm, pattern)
            bid, _ = best_bid(score, replications.search[:1], cost, inflated, 0, tolerance)
            choices.append((arm, pattern, trials.switch_round(arm), bid))
    for replication in replications.holdout:
        for arm, pattern, _, bid in choices:
            trials.payoffs(arm, pattern, replication, [float(population.costs[arm]), bid])
    return {"trials": trials.table(), "choices": np.array(choices, CHOICE)}


def try_bids(
    engine: Engine,
    population: Population,
    mechanism: Mechanism,
    arm: int,
    bids: Sequence[float],
    replication: int,
) -> Arrays:
    trials = _Trials(Reruns(engine, population, mechanism))
    trials.payoffs(arm, 0, replication, bids)
    return {"trials": np.array([trials.rows[arm, 0, replication, bid] for bid in bids], TRIAL)}
