"""Tapes of each arm's draws, by pull. They are filled between rounds, from NumPy's generator."""

import ctypes
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from market_sim.core.compile import direct, specialise
from market_sim.core.steps import Floats, Ints

_SPARE = 16  # draws beyond those that an arm is expected to need
_STATE_WORDS = 4


class Source(Protocol):
    """A distribution. It is a named tuple of arrays, so that compiled code can take it."""

    @property
    def random(self) -> bool:
        """Whether two replications can differ."""

    @staticmethod
    def draw(source: Any, luck: np.random.Generator, arm: int, first_pull: int, values: Floats, at: slice) -> None:
        """Fill values[job type, at] with the arm's next pulls, one after another."""


class Tape(NamedTuple):
    """Arm i's n-th pull, from 0, is values[job type, offset[i] + n], for n below limit[i]."""

    values: Floats
    offset: Ints
    limit: Ints


NO_TAPE = Tape(np.empty((0, 0)), np.empty(0, np.int64), np.empty(0, np.int64))


class _Stretches(NamedTuple):
    """Each arm's part of the values, and its place in its own stream of random numbers."""

    start: Ints
    room: Ints
    states: NDArray[np.uint64]
    used: Ints  # one number: where the next stretch would start
    keep: bool


class _Player(threading.local):
    """One generator plays every arm's stream, by taking on its state: making one costs thousands of draws."""

    def __init__(self) -> None:
        self.generator = np.random.Generator(np.random.SFC64(0))
        address = self.generator.bit_generator.ctypes.state_address
        self.state = np.ctypeslib.as_array((ctypes.c_uint64 * _STATE_WORDS).from_address(address))
        if self.state.tolist() != self.generator.bit_generator.state["state"]["state"].tolist():
            raise RuntimeError("This NumPy lays out SFC64's state in a way that market-sim does not know.")


_player = _Player()
_draw: Any = None  # `specialise` binds it


def _top_up(
    source: Any,
    tape: Tape,
    own: _Stretches,
    pulls: Ints,
    round: int,
    horizon: int,
    luck: np.random.Generator,
    luck_state: NDArray[np.uint64],
) -> bool:
    """Draw for the arms that would run out early in the horizon. False means that the values need more room."""
    for arm in range(len(pulls)):
        done, drawn = pulls[arm], tape.limit[arm]
        wanted = int(min(1.1 * (done + 1) / (round + 1), 1.0) * horizon) + _SPARE
        if drawn - done > wanted // 4:
            continue
        if drawn == done:  # its pace has risen
            wanted = max(wanted, min(done, horizon))
        first = 0 if own.keep else done
        size, start = done + wanted - first, own.start[arm]
        if size > own.room[arm]:
            # An odd length, as stretches of one even length would compete for the same cache lines.
            start, room = own.used[0], (size + size // 2 * (round > 0)) | 9
            if start + room > tape.values.shape[1]:
                return False
            own.start[arm], own.room[arm], own.used[0] = start, room, start + room
        if start != tape.offset[arm] + first:
            for row in tape.values:
                for pull in range(first, drawn):
                    row[start + pull - first] = row[tape.offset[arm] + pull]
        for word in range(_STATE_WORDS):
            luck_state[word] = own.states[arm, word]
        _draw(source, luck, arm, drawn, tape.values, slice(start + drawn - first, start + size))
        for word in range(_STATE_WORDS):
            own.states[arm, word] = luck_state[word]
        tape.offset[arm], tape.limit[arm] = start - first, first + size
    return True


@cache
def _top_up_for(source: type[Source]) -> Callable[..., bool]:
    return direct(specialise(_top_up, source.__name__, cache=True, _draw=source.draw))


class Reel:
    """Keeps a tape filled. With `keep` it holds every draw, for runs to share; else only those to come."""

    def __init__(self, source: Source, shape: tuple[int, ...], seeds: np.random.Generator, keep: bool, horizon: int):
        jobs, arms = shape
        start, room, offset, limit, pulls = np.zeros((5, arms), np.int64)
        states = seeds.bit_generator.random_raw((arms, _STATE_WORDS))
        self._source, self._own = source, _Stretches(start, room, states, np.zeros(1, np.int64), keep)
        self.tape = Tape(np.empty((jobs, arms * ((horizon + _SPARE) | 9))), offset, limit)
        self.top_up(pulls, 0, horizon)

    def top_up(self, pulls: Ints, round: int, horizon: int) -> Tape:
        """Draw for about `horizon` more rounds, at each arm's pace so far. No result depends on that guess."""
        fill, player = _top_up_for(type(self._source)), _player
        while not fill(self._source, self.tape, self._own, pulls, round, horizon, player.generator, player.state):
            old, used = self.tape.values, self._own.used[0]
            self.tape = self.tape._replace(values=np.empty((len(old), 4 * old.shape[1])))
            self.tape.values[:, :used] = old[:, :used]
        return self.tape
