"""Tapes of random numbers: Python fills them from NumPy's generators, and the round reads them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from market_sim.mechanisms import Mechanism
from market_sim.population import Population
from market_sim.rewards import Source, fill_normal
from market_sim.steps import Floats, Ints
from market_sim.streams import Stream, generator

FIRST_PULLS = 128  # drawn for all arms by one generator; changing it changes every seeded result
_WINDOW_DRAWS = 2**21  # held at once by a tape that forgets, over all arms
_LONGEST_WINDOW = 2**14
_BLOCK_DRAWS = 2**17
_MOST_SHARED_DRAWS = 2**25  # past this, drawing again is better than holding on


class Tape(NamedTuple):
    """Arm i's n-th pull, from 0, is values[job type, offset[i] + n], for n below limit[i]."""

    values: Floats
    offset: Ints
    limit: Ints


NO_TAPE = Tape(np.empty((0, 0)), np.empty(0, np.int64), np.empty(0, np.int64))


class PullDraws:
    """Keeps a tape filled. With `keep` it holds every draw, for runs to share; else only a window."""

    def __init__(self, source: Source, luck: "Luck", stream: Stream) -> None:
        jobs, arms = luck.population.means.shape
        self._source, self._keep = source, luck.keep
        self._place = (luck.population.seed, stream, luck.population.market, luck.replication)
        self._generators: dict[int, np.random.Generator] = {}
        self._room = np.full(arms, FIRST_PULLS)
        self._start = np.arange(arms) * FIRST_PULLS
        self._used = arms * FIRST_PULLS
        self._window = min(max(_WINDOW_DRAWS // (arms * jobs), 4 * FIRST_PULLS), _LONGEST_WINDOW)
        first = np.empty((jobs, arms, FIRST_PULLS))
        source.fill(generator(*self._place), slice(0, arms), 0, first)
        self.tape = Tape(first.reshape(jobs, -1), self._start.copy(), self._room.copy())

    def refill(self, pulls: Ints, growth: float) -> Tape:
        """Draw more for the arms that have run out, expecting the run to grow by this factor."""
        for arm in (pulls == self.tape.limit).nonzero()[0].tolist():
            done = int(pulls[arm])
            wanted = int(done * min(growth * 1.05, 16)) + FIRST_PULLS
            kept, wanted = (done, max(wanted, done // 2)) if self._keep else (0, min(wanted, self._window))
            if kept + wanted > self._room[arm]:
                self._move(arm, kept, kept + wanted if self._keep else min(2 * wanted, self._window))
            if arm not in self._generators:
                self._generators[arm] = generator(*self._place, arm)
            first = int(self._start[arm]) + kept
            out = self.tape.values[:, None, first : first + wanted]
            self._source.fill(self._generators[arm], slice(arm, arm + 1), done, out)
            self.tape.offset[arm], self.tape.limit[arm] = first - done, done + wanted
        return self.tape

    def _move(self, arm: int, kept: int, room: int) -> None:
        values, old, new = self.tape.values, self._start[arm], self._used
        self._used += room + 8  # stretches of one length would compete for the same cache lines
        if self._used > values.shape[1]:
            values = np.empty((len(values), 3 * self._used))
            values[:, :new] = self.tape.values[:, :new]
            self.tape = self.tape._replace(values=values)
        values[:, new : new + kept] = values[:, old : old + kept]
        self._start[arm], self._room[arm] = new, room


class Block(NamedTuple):
    """The draws of some consecutive rounds, one row to a round."""

    first_round: int
    last_round: int
    jobs: Ints
    mechanism: Floats
    strategies: Floats


_NO_DRAWS = np.empty((0, 0))
_ENDLESS_BLOCK = Block(1, 2**62, np.empty(0, np.int64), _NO_DRAWS, _NO_DRAWS)


class RoundDraws:
    """The draws that belong to a round: its job type, and the luck of the mechanism and the strategies."""

    def __init__(self, luck: "Luck", draws: int, normal: bool, strategies: int) -> None:
        population = luck.population
        self._widths, self._normal, self._keep = (draws, strategies), normal, luck.keep
        self._job_edges = population.job_shares.cumsum()[:-1]
        self._blocks: dict[int, Block] = {}
        self._jobs, self._mechanism, self._strategies = (
            generator(population.seed, stream, population.market, luck.replication)
            for stream in (Stream.JOBS, Stream.MECHANISM, Stream.STRATEGIES)
        )

    def block_after(self, round: int) -> Block:
        if round in self._blocks:
            return self._blocks[round]
        rows = min(max(3 * round, 128), max(_BLOCK_DRAWS // (1 + sum(self._widths)), 1))
        jobs = np.searchsorted(self._job_edges, self._jobs.random(rows if len(self._job_edges) else 0))
        for_mechanism = np.empty((rows, self._widths[0]))
        if self._normal:
            fill_normal(self._mechanism, for_mechanism.reshape(-1))
        else:
            self._mechanism.random(out=for_mechanism)
        for_strategies = self._strategies.random((rows, self._widths[1]))
        block = Block(round + 1, round + rows, jobs, for_mechanism, for_strategies)
        if self._keep:
            self._blocks[round] = block
        return block


class Luck:
    """All the randomness of one replication of one market.

    With `share`, runs that use it one after another draw each number once, if that fits in memory.
    """

    def __init__(self, population: Population, replication: int = 0, share: Mechanism | None = None) -> None:
        self.population, self.replication = population, replication
        most_draws = len(population) * len(population.job_shares)
        self.keep = share is not None and population.likely_rounds(share) * most_draws < _MOST_SHARED_DRAWS
        self._by_round: dict[tuple[int, bool, int], RoundDraws] = {}

    def for_one_run(self) -> "Luck":
        return self if self.keep else Luck(self.population, self.replication)

    @cached_property
    def rewards(self) -> PullDraws:
        return PullDraws(self.population.rewards, self, Stream.REWARDS)

    @cached_property
    def delays(self) -> PullDraws | None:
        source = self.population.random_delays
        return PullDraws(source, self, Stream.DELAYS) if source else None

    def block_after(self, round: int, draws: int, normal: bool, strategies: int) -> Block:
        """The next rounds' draws, for a mechanism and strategies that want so many."""
        if not draws and not strategies and len(self.population.job_shares) == 1:
            return _ENDLESS_BLOCK
        key = draws, normal, strategies
        if key not in self._by_round:
            self._by_round[key] = RoundDraws(self, *key)
        return self._by_round[key].block_after(round)
