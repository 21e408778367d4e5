"""Best responses to a profile of bids, for equilibria and rings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from market_sim.analyses.reruns import Bids, Play, Reruns
from market_sim.analyses.search import best_bid, first_bids
from market_sim.core.population import Population
from market_sim.execution import Cell, Job
from market_sim.execution.engines import Engine
from market_sim.execution.workers import threads
from market_sim.mechanisms import Mechanism

RUNS_PER_RESPONSE = 26  # roughly
_REFINEMENTS = 4
_MOST_CORES = 6  # a search has about a dozen bids to try at once


class Responder:
    """Plays profiles of bids, and remembers the standing one."""

    def __init__(self, reruns: Reruns, play_all: Callable[[int, Sequence[Bids]], list[Play]]) -> None:
        self.reruns, self._play_all = reruns, play_all
        self._standing: Bids = {}
        self._plays: dict[int, Play] = {}

    def play(self, replication: int, profile: Bids) -> Play:
        if profile != self._standing:
            self._standing, self._plays = dict(profile), {}
        if replication not in self._plays:
            self._plays[replication] = self.reruns.play(replication, profile)
        return self._plays[replication]

    def try_bids(self, replication: int, profile: Bids, arm: int, bids: Sequence[float]) -> list[Play]:
        others = iter(self._play_all(replication, [{**profile, arm: bid} for bid in bids if bid != profile[arm]]))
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


@contextmanager
def responder(
    engine: Engine, population: Population, mechanism: Mechanism, held: int, cores: int = 1
) -> Iterator[Responder]:
    """Best responses come one after another, so spare cores go to the bids tried within each."""
    all_reruns = [Reruns(engine, population, mechanism, held) for _ in range(cores)]

    def play_some(reruns: Reruns, replication: int, profiles: Sequence[Bids]) -> list[Play]:
        return [reruns.play(replication, profile) for profile in profiles]

    with threads(cores) as (pool, stoppable):

        def play_all(replication: int, profiles: Sequence[Bids]) -> list[Play]:
            shares = range(1, min(cores, len(profiles)))
            lent = [
                pool.submit(*stoppable(play_some, all_reruns[at], replication, profiles[at::cores])) for at in shares
            ]
            done = [play_some(all_reruns[0], replication, profiles[::cores]), *(future.result() for future in lent)]
            return [done[at % cores][at // cores] for at in range(len(profiles))]

        yield Responder(all_reruns[0], play_all)


def spare_cores(job: Job, cells: Sequence[Cell]) -> int:
    """The cores that each cell's task may use for itself."""
    worthwhile = not job.in_python and job.executor is None and job.seconds(cells[0]) > 1e-3
    return min(max(job.jobs // len(cells), 1), _MOST_CORES) if worthwhile else 1
