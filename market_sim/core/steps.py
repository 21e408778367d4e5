"""What a mechanism's step functions are given: the setting, the view of a round, and the award."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from market_sim.core.compile import kernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Setting:
    """What the platform knows before round 1."""

    arms: int
    winners: int
    max_cost: float
    budget: float  # infinite when there is none
    rounds: int | None
    delays: Floats  # [job type, arm]; the mean, when delays are random
    random_delays: bool
    means: Floats  # [job type, arm] for an oracle; empty for any other mechanism


class View(NamedTuple):
    """What the platform knows in a round. Arrays have one entry per arm, and must not be changed."""

    round: int
    winners: int
    max_cost: float
    budget: float
    spent: float
    bids: Floats
    available: Flags
    delays: Floats
    pulls: Ints
    rewards: Floats  # totals so far
    job: int  # this round's job type
    job_pulls: Ints  # pulls and rewards on jobs of this type
    job_rewards: Floats
    luck: Floats  # the random numbers that the mechanism asked for, fresh each round


class Award(NamedTuple):
    """Buffers of one entry per arm. `clear` fills the first `count` of `winners` and `payments`."""

    winners: NDArray[np.uint32]
    payments: Floats
    rewards: Floats  # filled by the market, for `learn`
    scratch: Floats  # the mechanism's own, for one call
    keys: Ints  # the ranking's own
    cut: Ints


def new_award(arms: int) -> Award:
    # The ranking reads keys in whole vectors, and needs one absent arm at least.
    keys = np.full(arms // 8 * 8 + 8, np.iinfo(np.int64).min)
    return Award(np.zeros(arms, np.uint32), np.zeros(arms), np.zeros(arms), np.zeros(arms), keys, np.zeros(2, np.int64))


@kernel
def average(view: View, arm: int) -> float:
    """An arm's mean reward so far, and 0 before its first pull."""
    return view.rewards[arm] / max(view.pulls[arm], 1)


@kernel
def fits(view: View, allowance: float) -> bool:
    """Whether one more round at the highest price keeps the spending within an allowance."""
    return view.spent + view.winners * view.max_cost <= allowance
