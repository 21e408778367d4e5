"""All the randomness of one replication: tapes of draws by pull, and blocks of draws by round."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from market_sim.core.mechanism import Mechanism
from market_sim.core.population import Population
from market_sim.core.rewards import fill_normal
from market_sim.core.steps import Floats, Ints
from market_sim.core.streams import Stream, generator
from market_sim.core.tapes import NO_TAPE, Reel, Source, Tape

_FIRST_HORIZON = 128
_WINDOW_DRAWS = 2**16  # drawn ahead by a run that shares nothing: they should stay in the processor's cache
_SHORTEST_WINDOW = 256
_BLOCK_DRAWS = 2**17
_MOST_SHARED_DRAWS = 2**25  # past this, drawing again is better than holding on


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

    def __init__(self, luck: "Draws", draws: int, normal: bool, strategies: int) -> None:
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


class Draws:
    """All the randomness of one replication of one market.

    With `share`, runs that use it one after another draw each number once, if that fits in memory.
    """

    def __init__(self, population: Population, replication: int = 0, share: Mechanism | None = None) -> None:
        self.population, self.replication = population, replication
        most_draws = len(population) * len(population.job_shares)
        self.keep = share is not None and population.likely_rounds(share) * most_draws < _MOST_SHARED_DRAWS
        self._by_round: dict[tuple[int, bool, int], RoundDraws] = {}

    def for_one_run(self) -> "Draws":
        return self if self.keep else Draws(self.population, self.replication)

    def _reel(self, source: Source, stream: Stream) -> Reel:
        population = self.population
        seeds = generator(population.seed, stream, population.market, self.replication)
        horizon = min(population.rounds or _FIRST_HORIZON, _FIRST_HORIZON)
        return Reel(source, population.means.shape, seeds, self.keep, horizon)

    @cached_property
    def _reels(self) -> tuple[Reel, Reel | None]:
        rewards, delays = self.population.rewards, self.population.random_delays
        delays_reel = self._reel(delays, Stream.DELAYS) if delays else None
        return self._reel(rewards, Stream.REWARDS), delays_reel

    @property
    def tapes(self) -> tuple[Tape, Tape]:
        """The rewards, and the delays if they are random."""
        rewards, delays = self._reels
        return rewards.tape, delays.tape if delays else NO_TAPE

    def top_up(self, pulls: Ints, round: int, rounds_left: float) -> None:
        """Draw ahead for a run that has come so far, and is likely to last so much longer."""
        horizon = min(1.01 * rounds_left, 16 * round)
        if not self.keep:
            horizon = min(horizon, max(_WINDOW_DRAWS / self.population.winners, _SHORTEST_WINDOW))
        for reel in filter(None, self._reels):
            reel.top_up(pulls, round, int(horizon))

    def block_after(self, round: int, draws: int, normal: bool, strategies: int) -> Block:
        """The next rounds' draws, for a mechanism and strategies that want so many."""
        if not draws and not strategies and len(self.population.job_shares) == 1:
            return _ENDLESS_BLOCK
        key = draws, normal, strategies
        if key not in self._by_round:
            self._by_round[key] = RoundDraws(self, *key)
        return self._by_round[key].block_after(round)
