import math
from typing import Any

from pydantic import Field

import market_sim as ms
from market_sim.mechanisms._standing import standing_auction, standing_state
from market_sim.mechanisms._trials import (
    commit,
    someone_is_untried,
    trial_fits,
    trial_state,
    trials,
    try_least_tried,
)

_MOST_EXPLORING = 0.25  # of the budget
_MOST_SHRINKING = 0.9


@ms.step
def _pooled(view: ms.View, state: Any, with_declined: bool) -> tuple[float, float, float]:
    """The trials per arm, and the mean and noise variance of the rewards, with or without a 0 for each declined trial.

    One imagined fair coin is counted in, so that a few equal rewards are not taken for certainty.
    """
    pulls, pulled, all_trials, tried, total, explained = 0.0, 0, 0.0, 0, 0.0, 0.0
    for arm in range(len(view.pulls)):
        count = view.pulls[arm] + with_declined * state.declined[arm]
        pulls, pulled = pulls + count, pulled + (count > 0)
        all_trials, tried = all_trials + trials(view, state, arm), tried + (trials(view, state, arm) > 0)
        total += view.rewards[arm]
        explained += view.rewards[arm] * (view.rewards[arm] / max(count, 1))
    variance = (state.squares - explained + 0.25) / (pulls - pulled + 1)
    return all_trials / max(tried, 1), (total + 0.5) / (pulls + 1), variance


@ms.step
def _trust(view: ms.View, state: Any, mean: float, error: float) -> float:
    """The share of the spread among the arms' averages that is not noise."""
    tried, spread = 0, 0.0
    for arm in range(len(view.pulls)):
        tried += trials(view, state, arm) > 0
    for arm in range(len(view.pulls)):
        count = trials(view, state, arm)
        spread += (view.rewards[arm] / count - mean) ** 2 / tried if count else 0.0
    return 1 - min(error / spread, _MOST_SHRINKING)


class LearnThenCommit(ms.Mechanism):
    """Explores without reading bids for as long as the noise warrants, then auctions on a frozen, levelled index.

    No bid can move the index, so each round is the same truthful auction. Levelling cuts the rent of
    good arms, whose critical payments grow with their index.
    """

    tries_every_arm = True

    patience: float = Field(0.65, ge=0, description="scales the length of exploration")
    levelling: float = Field(1.0, ge=0, description="how many overall means are added to each index")

    def ranges(self, setting: ms.Setting) -> dict[str, tuple[float, float]]:
        return {"patience": (0.05, 3), "levelling": (0, 4)}

    def start(self, setting: ms.Setting) -> dict[str, Any]:
        purse = min(setting.budget, (setting.rounds or math.inf) * setting.winners * setting.max_cost)
        # Exploring costs in proportion to the pulls, and error in inverse proportion: the best is a root.
        trials_per_noise = self.patience * math.sqrt(purse / (setting.arms * setting.max_cost))
        own = {"trials_per_noise": trials_per_noise, "allowance": _MOST_EXPLORING * purse, "squares": 0}
        return trial_state(setting) | standing_state(setting) | own

    @ms.step
    def clear(self, view: ms.View, state: Any, award: ms.Award) -> int:
        if not state.committed:
            made, mean, variance = _pooled(view, state, False)
            wanted = max(2.0, state.trials_per_noise * math.sqrt(variance) / mean)
            if someone_is_untried(view, state) or (made < wanted and trial_fits(view, state, state.allowance)):
                return try_least_tried(view, state, award)
            # Were declined trials left out here, a poor arm could lift its own index by hiding its rewards.
            made, mean, variance = _pooled(view, state, True)
            state.centre, state.lift = mean, self.levelling * mean
            state.trust = _trust(view, state, mean, variance / made)
            commit(view, state)
        return standing_auction(view, state, award)

    @ms.step
    def learn(self, view: ms.View, state: Any, award: ms.Award, count: int) -> None:
        if not state.committed:
            for place in range(count):
                state.squares += award.rewards[place] ** 2
