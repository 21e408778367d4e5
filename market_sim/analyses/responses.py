"""Best responses to a profile of bids, for equilibria and rings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from market_sim.analyses.lies import HONEST, Plan
from market_sim.analyses.reruns import Bids, Deviations, Play, Reruns
from market_sim.analyses.search import PlanSearch, best_bid, best_plan, first_bids
from market_sim.core.population import Population
from market_sim.execution import Cell, Job
from market_sim.execution.engines import Engine
from market_sim.execution.workers import threads
from market_sim.mechanisms import Mechanism

RUNS_PER_RESPONSE = 26  # roughly
_REFINEMENTS = 4
_SHORTLIST = 3
_CEILING = 3  # times the highest cost: bids are spread up to there, however high max_cost is
_MOST_CORES = 6  # a search has about a dozen bids to try at once

PlaySome = Callable[[Reruns, Sequence[Any]], list[Play]]
Share = Callable[[PlaySome, Sequence[Any]], list[Play]]  # deals the items out among the cores


class Responder:
    """Plays profiles of bids, and remembers the standing one."""

    def __init__(self, reruns: Reruns, share: Share) -> None:
        self.reruns, self._share = reruns, share
        self._standing: Deviations = {}
        self._plays: dict[int, Play] = {}

    def play(self, replication: int, profile: Deviations) -> Play:
        if profile != self._standing:
            self._standing, self._plays = dict(profile), {}
        if replication not in self._plays:
            self._plays[replication] = self.reruns.play(replication, profile)
        return self._plays[replication]

    def try_bids(self, replication: int, profile: Bids, arm: int, bids: Sequence[float]) -> list[Play]:
        def play_some(reruns: Reruns, some: Sequence[float]) -> list[Play]:
            return [reruns.play(replication, {**profile, arm: bid}) for bid in some]

        others = iter(self._share(play_some, [bid for bid in bids if bid != profile[arm]]))
        return [self.play(replication, profile) if bid == profile[arm] else next(others) for bid in bids]

    def respond(
        self, profile: Bids, arm: int, replications: Sequence[int], sharers: Sequence[int]
    ) -> tuple[float, float]:
        """The arm's best bid for the sum of the sharers' payoffs, and what it adds to that sum."""

        def score(replication: int, bids: Sequence[float]) -> list[float]:
            plays = self.try_bids(replication, profile, arm, bids)
            return [float(play.payoffs[list(sharers)].sum()) for play in plays]

        cost, max_cost = float(self.reruns.population.costs[arm]), self.reruns.population.max_cost
        tolerance = self.reruns.allowance(self.play(replications[0], profile).rounds * len(sharers))
        candidates = [cost, *first_bids(cost, max_cost)]
        return best_bid(score, replications, profile[arm], candidates, _REFINEMENTS, tolerance)

    def best_constant_plan(
        self, profile: Mapping[int, Plan], arm: int, least_gain: float, replications: range
    ) -> tuple[Plan, float]:
        """As `best_plan`, among bids that never change."""
        costs = self.reruns.population.costs.tolist()
        bid, gain = self.respond({at: plan.bid(costs[at]) for at, plan in profile.items()}, arm, replications, [arm])
        if gain <= least_gain:
            return profile[arm], 0.0
        return HONEST if bid == costs[arm] else Plan.of((1, bid)), gain

    def try_plans(self, replication: int, profile: Mapping[int, Plan], arm: int, plans: Sequence[Plan]) -> list[float]:
        """The arm's payoff under each plan."""

        def play_some(reruns: Reruns, some: Sequence[Plan]) -> list[Play]:
            return reruns.play_all(replication, [{arm: plan} for plan in some], lying)

        lying = {other: plan for other, plan in profile.items() if plan.changes}
        others = iter(self._share(play_some, [plan for plan in plans if plan != profile[arm]]))
        plays = (self.play(replication, profile) if plan == profile[arm] else next(others) for plan in plans)
        return [float(play.payoffs[arm]) for play in plays]

    def best_plan(
        self, profile: Mapping[int, Plan], arm: int, least_gain: float, replications: range
    ) -> tuple[Plan, float]:
        """The arm's best plan and its gain, or its standing plan if none gains more than `least_gain`.

        Plans are sought on a quarter of the replications. The best few must then gain on the others too, or arms
        would chase luck for ever.
        """

        def payoffs(plans: Sequence[Plan], some: range) -> Any:
            return np.mean([self.try_plans(replication, profile, arm, plans) for replication in some], axis=0)

        population, standing = self.reruns.population, profile[arm]
        seeking = replications[: max(len(replications) // 4, 1)]
        rounds = self.play(seeking[0], profile).rounds
        tolerance, ceiling = self.reruns.allowance(rounds), _CEILING * float(population.costs.max())
        search = PlanSearch(float(population.costs[arm]), population.max_cost, rounds, tolerance, ceiling)
        plan, gain = best_plan(lambda plans: payoffs(plans, seeking), search, standing)
        enough = max(least_gain, tolerance)
        if gain > enough and (confirming := replications[len(seeking) :]):
            ranked = sorted(search.scores, key=lambda own: -search.scores[own])
            shortlist = list(dict.fromkeys([standing, plan, *ranked[:_SHORTLIST]]))
            means = payoffs(shortlist, confirming)
            plan, gain = shortlist[np.argmax(means)], means.max() - means[0]
        return (plan, float(gain)) if gain > enough else (standing, 0.0)


@contextmanager
def responder(
    engine: Engine, population: Population, mechanism: Mechanism, held: int, cores: int = 1
) -> Iterator[Responder]:
    """Best responses come one after another, so spare cores go to the bids tried within each."""
    all_reruns = [Reruns(engine, population, mechanism, held) for _ in range(cores)]

    with threads(cores) as (pool, stoppable):

        def share(play_some: PlaySome, items: Sequence[Any]) -> list[Play]:
            size = max(-(-len(items) // cores), 1)  # neighbours stay together, as they often share their first rounds
            mine, *others = [items[first : first + size] for first in range(0, len(items), size)] or [[]]
            lent = [pool.submit(*stoppable(play_some, all_reruns[at], some)) for at, some in enumerate(others, 1)]
            return [*play_some(all_reruns[0], mine), *(play for future in lent for play in future.result())]

        yield Responder(all_reruns[0], share)


def spare_cores(job: Job, cells: Sequence[Cell]) -> int:
    """The cores that each cell's task may use for itself."""
    worthwhile = not job.in_python and job.executor is None and job.seconds(cells[0]) > 1e-3
    return min(max(job.jobs // len(cells), 1), _MOST_CORES) if worthwhile else 1
