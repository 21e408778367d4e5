"""Buffers of each arm's draws, by pull. They are filled between rounds, from NumPy's generator.

Each arm has its own stream, so its n-th reward is the same whoever else is hired and whenever: runs that differ by a
lie then meet common random numbers. All the arms' draws lie in one array, in a segment for each arm.
"""

import copy
import ctypes
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from market_sim.core.jit.arrays import Floats, Ints
from market_sim.core.jit.compile import both_ways, composed, for_python, kernel
from market_sim.core.jit.generators import Addresses, addresses_of, generator_at

MOST_KEPT = 2**24  # draws: past these 128 MB, drawing again is better than holding on
_SPARE = 16  # draws beyond those that an arm is expected to need, so that a short run seldom pauses
_LEAST_SPARE = 2  # in a market so wide that _SPARE for each arm would fill the memory
_HEADROOM = 1.1  # an arm may be hired a little more often than it has been
_STATE_WORDS = 4  # of SFC64, NumPy's fastest generator


class Source(Protocol):
    """A distribution. It is a named tuple of arrays, so that compiled code can take it."""

    @staticmethod
    def draw(source: Any, rng: np.random.Generator, arm: int, first_pull: int, values: Floats, at: slice) -> None:
        """Fill values[job type, at] with the arm's next pulls, one after another."""


class DrawBuffer(NamedTuple):
    """Arm i's n-th pull, from 0, is values[job type, offset[i] + n], for n below limit[i]."""

    values: Floats
    offset: Ints
    limit: Ints


NO_BUFFER = DrawBuffer(np.empty((0, 0)), np.empty(0, np.int64), np.empty(0, np.int64))


class ExpectedUse(NamedTuple):
    """How far a run is likely to get, as an earlier one shows. No result depends on it."""

    pulls: Ints
    rounds: int


class _Segments(NamedTuple):
    """Each arm's part of the buffer's values, and its place in its own stream."""

    start: Ints
    room: Ints
    states: NDArray[np.uint64]  # [arm, word] of the generator
    used: Ints  # one number: where the next segment would start
    keep: bool  # whether a segment keeps the draws that have been used
    spare: int


class _SharedGenerator(threading.local):
    """One generator serves every arm's stream, by taking on its state: making one costs thousands of draws."""

    def __init__(self) -> None:
        self.rng = np.random.Generator(np.random.SFC64(0))
        self.addresses = addresses_of(self.rng)
        self.state = np.ctypeslib.as_array((ctypes.c_uint64 * _STATE_WORDS).from_address(self.addresses.state))
        if self.state.tolist() != self.rng.bit_generator.state["state"]["state"].tolist():
            raise RuntimeError("This NumPy lays out SFC64's state in a way that market-sim does not know.")


_shared = _SharedGenerator()


@kernel
def _draws_wanted(done: int, unused: int, round: int, horizon: int, spare: int) -> int:
    """How many draws an arm should have in hand for the horizon, or 0 if those that are unused will do for now."""
    rate = min(_HEADROOM * (done + 1) / (round + 1), 1.0)
    wanted = int(rate * horizon) + spare
    if unused > max(wanted // 4, 1):  # topping up sooner would mean many small refills
        return 0
    if unused <= 1:  # it is hired more often than was expected
        return max(wanted, min(done, horizon))
    return wanted


@both_ways
def _padded(size: int, spare: int) -> int:
    """Room for a segment. It is odd, as segments of one even length would compete for the same cache lines."""
    return size | spare // 2 | 1


@cache
def _top_up_for(source_type: type[Source]) -> Callable[..., bool]:
    draw = source_type.draw

    def top_up(
        source: Any,
        buffer: DrawBuffer,
        segments: _Segments,
        pulls: Ints,
        round: int,
        horizon: int,
        rng_addresses: Addresses,
        rng_state: NDArray[np.uint64],
    ) -> bool:
        """Draw for the arms that would run out early in the horizon. False means that the buffer needs more room."""
        rng = generator_at(rng_addresses)
        for arm in range(len(pulls)):
            done = pulls[arm]
            drawn = buffer.limit[arm]
            wanted = _draws_wanted(done, drawn - done, round, horizon, segments.spare)
            if wanted == 0:
                continue
            first_kept = 0 if segments.keep else done
            size = done + wanted - first_kept
            if size > segments.room[arm]:  # move it to the end
                growth = size // 2 if round > 0 else 0  # an arm that has outgrown one segment will do so again
                room = _padded(size + growth, segments.spare)
                if segments.used[0] + room > buffer.values.shape[1]:
                    return False
                segments.start[arm] = segments.used[0]
                segments.room[arm] = room
                segments.used[0] += room
            offset = segments.start[arm] - first_kept
            if offset != buffer.offset[arm]:
                for row in buffer.values:
                    for pull in range(first_kept, drawn):
                        row[offset + pull] = row[buffer.offset[arm] + pull]
            for word in range(_STATE_WORDS):
                rng_state[word] = segments.states[arm, word]
            draw(source, rng, arm, drawn, buffer.values, slice(offset + drawn, offset + done + wanted))
            for word in range(_STATE_WORDS):
                segments.states[arm, word] = rng_state[word]
            buffer.offset[arm] = offset
            buffer.limit[arm] = done + wanted
        return True

    return for_python(composed(top_up, inline=False))


class BufferFiller:
    """Keeps a buffer filled.

    Args:
        source: The distribution.
        jobs: How many job types have draws of their own.
        seeds: Gives each arm's stream its first state.
        keep: Whether to hold every draw, for runs to share. Else it holds only those to come.
        needs: What to draw at once.
        horizon: The rounds to draw for beyond that.
    """

    def __init__(
        self, source: Source, jobs: int, seeds: np.random.Generator, keep: bool, needs: ExpectedUse, horizon: int
    ) -> None:
        arms = len(needs.pulls)
        start, room, offset, limit = np.zeros((4, arms), np.int64)
        states = seeds.bit_generator.random_raw((arms, _STATE_WORDS))
        spare = _SPARE if jobs * arms * _SPARE < MOST_KEPT / 4 else _LEAST_SPARE
        self._source = source
        self._segments = _Segments(start, room, states, np.zeros(1, np.int64), keep, spare)
        length = arms * _padded(horizon + spare, spare) + 2 * int(needs.pulls.sum())  # twice, as segments get growth
        self.buffer = DrawBuffer(np.empty((jobs, length)), offset, limit)
        self.lent = False  # to a fork, so that the draws already used must stay
        while not self._fill(needs.pulls, needs.rounds, horizon):
            self._grow()

    def topped_up(self, pulls: Ints, round: int, horizon: int, window: int) -> "BufferFiller":
        """Draw ahead, at each arm's rate of pulls so far. No result depends on that guess.

        Args:
            pulls: Each arm's so far.
            round: The rounds so far.
            horizon: The rounds to draw for, while every draw can be kept.
            window: The rounds to draw for otherwise.

        Returns:
            This filler, or a copy for the run alone if others still need the draws that it would drop.
        """
        keep = self._segments.keep
        while keep and 2 * self.buffer.values.size <= MOST_KEPT:  # it can still double
            if self._fill(pulls, round, horizon):
                return self
            self._grow()
        if keep and self._fill(pulls, round, window):
            return self
        filler = self._private_copy() if keep or self.lent else self
        while not filler._fill(pulls, round, window):
            filler._grow()
        return filler

    def _fill(self, pulls: Ints, round: int, horizon: int) -> bool:
        top_up = _top_up_for(type(self._source))
        return top_up(
            self._source, self.buffer, self._segments, pulls, round, horizon, _shared.addresses, _shared.state
        )

    def _grow(self) -> None:
        values = self.buffer.values
        is_small = 16 * values.size <= MOST_KEPT  # so that memory matters less than the number of copies
        self.buffer = self._copy_of_buffer(values.shape[1] * (4 if is_small else 2))

    def _copy_of_buffer(self, length: int) -> DrawBuffer:
        """The old buffer is left whole, so that a run which holds it can play it to its end."""
        old = self.buffer
        used = self._segments.used[0]
        new = DrawBuffer(np.empty((len(old.values), length)), old.offset.copy(), old.limit.copy())
        new.values[:, :used] = old.values[:, :used]
        return new

    def _private_copy(self) -> "BufferFiller":
        twin = copy.copy(self)
        twin._segments = copy.deepcopy(self._segments)._replace(keep=False)
        twin.lent = False
        twin.buffer = self._copy_of_buffer(self.buffer.values.shape[1])
        return twin
