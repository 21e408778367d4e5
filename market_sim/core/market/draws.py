"""All the randomness of one replication: draws by pull, and draws by round.

Draws are made ahead, in Python, so that the compiled loop only reads them. How far ahead changes no result.
"""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from market_sim.core.jit.arrays import Floats, Ints, Record
from market_sim.core.jit.compile import kernel
from market_sim.core.jit.generators import addresses_of
from market_sim.core.market.population import Population
from market_sim.core.randomness.buffers import MOST_KEPT, NO_BUFFER, BufferFiller, DrawBuffer, ExpectedUse, Source
from market_sim.core.randomness.distributions import RewardNoise, fill_normal
from market_sim.core.randomness.streams import Stream, generator
from market_sim.core.rules.mechanism import Mechanism
from market_sim.core.rules.view import NEVER

_FIRST_HORIZON = 128  # rounds drawn before anything is known of the run: enough to show each arm's rate of pulls
_MOST_GROWTH = 16  # a run is trusted to last at most so many times as long as it has
_WINDOW_DRAWS = 2**17  # drawn ahead at a time, by a run that shares nothing: they should stay in the processor's cache
_SHORTEST_WINDOW = 256  # rounds, so that a market with many winners does not pause all the time
_MOST_AHEAD = 2**22  # draws for all arms and job types, which is 32 MB
_BLOCK_DRAWS = 2**17  # in a block of rounds, for the same reason as _WINDOW_DRAWS


class RoundDraws(NamedTuple):
    """The draws of a block of consecutive rounds, one row to a round."""

    first_round: int
    last_round: int
    jobs: Ints
    mechanism: Floats
    strategies: Floats
    presence: Floats
    world: Floats


class Widths(NamedTuple):
    """How many numbers a round takes from each stream, in the order of `RoundDraws`."""

    jobs: int
    mechanism: int
    strategies: int
    presence: int
    world: int


class PullDraws(NamedTuple):
    """The draws of each arm's next pulls."""

    rewards: DrawBuffer
    delays: DrawBuffer  # empty when delays are fixed


_STREAMS = Stream.JOBS, Stream.MECHANISM, Stream.STRATEGIES, Stream.PRESENCE, Stream.WORLD
_NO_DRAWS = np.empty((0, 0))
_NO_ROUND_DRAWS = RoundDraws(1, NEVER, np.empty(0, np.int64), _NO_DRAWS, _NO_DRAWS, _NO_DRAWS, _NO_DRAWS)


@kernel
def tick(clock: Record, draws: RoundDraws, for_mechanism: Floats) -> int:
    """Move on a round: set its job type, and fill in the mechanism's numbers. Returns its row in the draws."""
    clock["round"] += 1
    row = clock["round"] - draws.first_round
    if len(draws.jobs):
        clock["job"] = draws.jobs[row]
    for draw in range(len(for_mechanism)):
        for_mechanism[draw] = draws.mechanism[row, draw]
    return row


class _Block:
    """Some rounds' draws, and the generators as they stand after them. It never changes, so forks can share it.

    Args:
        draws: The replication's.
        widths: How many numbers a round takes.
        normal: Whether the mechanism's numbers are normal, in place of uniform.
        rounds: About how many to draw for.
        before: The block that it follows.
    """

    def __init__(
        self, draws: "Draws", widths: Widths, normal: bool, rounds: int, before: "_Block | None" = None
    ) -> None:
        self._source = draws.unshared()  # or the blocks and their `Draws` would keep each other alive
        self._widths = widths
        self._normal = normal
        self._keep = draws.keep
        self._next: _Block | None = None
        self._states: dict[Stream, Any] = {}
        if not any(widths):
            self.draws = _NO_ROUND_DRAWS
            return
        past = before.draws.last_round if before else 0
        wanted = max(rounds, past // 4, _FIRST_HORIZON)  # growing blocks keep the chain of them short
        rows = min(wanted, max(_BLOCK_DRAWS // sum(widths), 1) + draws.needs.rounds)
        for_jobs, *others = (
            self._draw(stream, rows, width, before) for stream, width in zip(_STREAMS, widths, strict=True)
        )
        jobs = np.searchsorted(draws.population.job_shares.cumsum()[:-1], for_jobs.ravel())
        self.draws = RoundDraws(past + 1, past + rows, jobs, *others)

    def _draw(self, stream: Stream, rows: int, width: int, before: "_Block | None") -> Floats:
        drawn = np.empty((rows, width))
        if width:
            rng = _resumed(before._states[stream]) if before else self._source.generator(stream)
            if self._normal and stream == Stream.MECHANISM:
                fill_normal(addresses_of(rng), drawn.reshape(-1))
            else:
                rng.random(out=drawn)
            self._states[stream] = rng.bit_generator.state
        return drawn

    def following(self, rounds: int) -> "_Block":
        """The next block. If it is yet to be drawn, it has about so many rounds."""
        if self._next is not None:
            return self._next
        block = _Block(self._source, self._widths, self._normal, rounds, before=self)
        block._keep = self._keep and block.draws.last_round * sum(self._widths) < MOST_KEPT
        if block._keep:
            self._next = block
        return block


def _resumed(state: Any) -> np.random.Generator:
    bits = np.random.SFC64(0)
    bits.state = state
    return np.random.Generator(bits)


class Draws:
    """All the randomness of one replication of one market. Runs that use it meet common random numbers.

    Args:
        population: The market.
        replication: Which of its replications.
        share: If given, runs on one thread draw each number only once, for as long as the numbers fit in memory.
            It is the mechanism by which to guess whether they will.
        needs: What those runs are likely to use, which is then drawn at once.
    """

    def __init__(
        self,
        population: Population,
        replication: int = 0,
        share: Mechanism | None = None,
        needs: ExpectedUse | None = None,
    ) -> None:
        self.population = population
        self.replication = replication
        draws_a_round = population.pulls_a_round * len(population.job_shares)
        room = MOST_KEPT / 3  # a buffer has gaps, and a lie may lengthen the run
        self.keep = share is not None and population.likely_rounds(share) * draws_a_round < room
        self.needs = needs if needs and self.keep else ExpectedUse(np.zeros(len(population), np.int64), 0)
        self._first_blocks: dict[tuple[Widths, bool], _Block] = {}

    def cover(self, needs: ExpectedUse | None) -> bool:
        """Whether drawing again for these needs would save nothing."""
        if needs is None or not self.keep:
            return True
        return self.needs.rounds > 0 and needs.rounds <= self.needs.rounds + _FIRST_HORIZON

    def unshared(self) -> "Draws":
        """The same replication, holding no draws."""
        return Draws(self.population, self.replication)

    def generator(self, stream: Stream) -> np.random.Generator:
        """A new generator, at the start of one of this replication's streams."""
        return generator(self.population.seed, stream, self.population.market, self.replication)

    def _new_fillers(self) -> list[BufferFiller]:
        population = self.population
        most_rounds = max(_MOST_AHEAD // population.means.size, 1)
        horizon = min(population.rounds or _FIRST_HORIZON, _FIRST_HORIZON, most_rounds)

        def filler(source: Source, jobs: int, stream: Stream) -> BufferFiller:
            return BufferFiller(source, jobs, self.generator(stream), self.keep, self.needs, horizon)

        jobs = len(population.means)
        if population.has_steady_rewards:
            fillers = [filler(population.rewards, jobs, Stream.REWARDS)]
        else:
            fillers = [filler(RewardNoise(population.rewards.kind), 1, Stream.REWARDS)]
        if population.random_delays:
            fillers.append(filler(population.random_delays, jobs, Stream.DELAYS))
        return fillers

    @cached_property
    def _kept_fillers(self) -> list[BufferFiller]:
        return self._new_fillers()

    def fillers(self) -> list[BufferFiller]:
        """For a new run: that of the rewards, and then that of the delays if they are random."""
        return list(self._kept_fillers) if self.keep else self._new_fillers()

    def first_block(self, widths: Widths, normal: bool) -> _Block:
        """The first rounds' draws, for a run that takes so many a round, with the mechanism's `normal` or not."""
        block = self._first_blocks.get((widths, normal))
        if block is None:
            block = _Block(self, widths, normal, self.needs.rounds + _FIRST_HORIZON)
        if self.keep:
            self._first_blocks[widths, normal] = block
        return block


class DrawCursor:
    """One run's place in its draws.

    Args:
        draws: The replication's.
        widths: How many numbers a round takes.
        normal: Whether the mechanism's numbers are normal, in place of uniform.
    """

    def __init__(self, draws: Draws, widths: Widths, normal: bool) -> None:
        self._draws = draws
        self._normal = normal
        self._use(draws.fillers())
        self.seek(0, widths)

    def seek(self, round: int, widths: Widths) -> None:
        """Go to the block of the round after this one, taking so many numbers a round."""
        self.widths = widths
        self._block = self._draws.first_block(widths, self._normal)
        self._move_past(round, ahead=round)

    def _move_past(self, round: int, ahead: int) -> None:
        while self._block.draws.last_round <= round:
            self._block = self._block.following(ahead)
        self.round_draws = self._block.draws

    def _use(self, fillers: list[BufferFiller]) -> None:
        self._fillers = fillers
        self.pull_draws = PullDraws(fillers[0].buffer, fillers[1].buffer if len(fillers) > 1 else NO_BUFFER)

    def top_up(self, pulls: Ints, round: int, rounds_left: float) -> None:
        """Draw ahead for a run with these pulls after this round, which is likely to last `rounds_left` more."""
        population = self._draws.population
        horizon = min(1.01 * rounds_left, _MOST_GROWTH * round)  # a little over, to save one last pause
        window = min(
            horizon,
            max(_WINDOW_DRAWS / population.winners, _SHORTEST_WINDOW),
            _MOST_AHEAD / (population.winners * len(population.job_shares)),
        )
        self._use([filler.topped_up(pulls, round, int(horizon), int(window)) for filler in self._fillers])
        self._move_past(round, int(horizon))

    def fork(self) -> Self:
        """A cursor at the same place, which moves by itself."""
        for filler in self._fillers:
            filler.lent = True
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin
