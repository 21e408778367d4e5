import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from market_sim.core.compile import step
from market_sim.core.mechanism import Mechanism
from market_sim.core.selection import top_k
from market_sim.core.steps import Award, Flags, Floats, Setting, View, average, fits
from market_sim.mechanisms.separate import pull_least_pulled

_MOST_EXPLORING = 0.25  # of the budget
_MOST_SHRINKING = 0.9


class State(NamedTuple):
    pulls_per_noise: float
    allowance: float
    levelling: float
    squares: Floats  # the sum of all squared rewards
    committed: Flags
    estimates: Floats


@step
def _pooled(view: View, state: State) -> tuple[float, float, float]:
    """The pulls per arm, the mean reward and the noise variance.

    One imagined fair coin is counted in, so that a few equal rewards are not taken for certainty.
    """
    pulls, total, explained = 0, 0.0, 0.0
    for arm in range(len(view.pulls)):
        pulls += view.pulls[arm]
        total += view.rewards[arm]
        explained += view.rewards[arm] * average(view, arm)
    variance = (state.squares[0] - explained + 0.25) / (pulls - len(view.pulls) + 1)
    return pulls / len(view.pulls), (total + 0.5) / (pulls + 1), variance


@step
def _commit(view: View, state: State, pulls: float, mean: float, variance: float) -> None:
    """Shrink each average by the share of the arms' spread that is noise."""
    spread = 0.0
    for arm in range(len(view.pulls)):
        spread += (average(view, arm) - mean) ** 2 / len(view.pulls)
    trust = 1 - min(variance / pulls / spread, _MOST_SHRINKING)
    for arm in range(len(view.pulls)):
        state.estimates[arm] = mean + trust * (average(view, arm) - mean) + state.levelling * mean
    state.committed[0] = True


class LearnThenCommit(Mechanism):
    """Explores without reading bids for as long as the noise warrants, then auctions on a frozen, levelled index.

    No bid can move the index, so each round is the same truthful auction. Levelling cuts the rent of
    good arms, whose critical payments grow with their index.
    """

    tries_every_arm = True

    patience: float = Field(0.65, ge=0, description="scales the length of exploration")
    levelling: float = Field(1.0, ge=0, description="how many overall means are added to each index")

    def start(self, setting: Setting) -> State:
        purse = min(setting.budget, (setting.rounds or math.inf) * setting.winners * setting.max_cost)
        # Exploring costs in proportion to the pulls, and error in inverse proportion: the best is a root.
        pulls_per_noise = self.patience * math.sqrt(purse / (setting.arms * setting.max_cost))
        memory = np.zeros(1), np.zeros(1, bool), np.zeros(setting.arms)
        return State(pulls_per_noise, _MOST_EXPLORING * purse, self.levelling, *memory)

    @staticmethod
    @step
    def clear(view: View, state: State, award: Award) -> int:
        if not state.committed[0]:
            if 0 in view.pulls:
                return pull_least_pulled(view, award)
            pulls, mean, variance = _pooled(view, state)
            wanted = max(2.0, state.pulls_per_noise * math.sqrt(variance) / mean)
            if pulls < wanted and fits(view, state.allowance):
                return pull_least_pulled(view, award)
            _commit(view, state, pulls, mean, variance)
        return top_k(view, state.estimates, award)

    @staticmethod
    @step
    def learn(view: View, state: State, award: Award, count: int) -> None:
        if not state.committed[0]:
            for place in range(count):
                state.squares[0] += award.rewards[place] ** 2
