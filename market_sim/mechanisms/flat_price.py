import math
from typing import NamedTuple

from pydantic import Field

from market_sim.core.compile import step
from market_sim.core.mechanism import Mechanism
from market_sim.core.selection import pull_best
from market_sim.core.steps import Award, Setting, View
from market_sim.errors import InputError
from market_sim.mechanisms.greedy_ucb import upper_bounds


class State(NamedTuple):
    price: float
    exploration: float


class FlatPrice(Mechanism):
    """Posts one price, and hires by upper confidence bound among the arms that bid no more."""

    price: float | None = Field(None, gt=0, description="the posted price; half of max_cost by default")
    exploration: float = Field(2.0, ge=0, description="c in avg + sqrt(c ln t / n)")

    def check(self, setting: Setting) -> None:
        super().check(setting)
        if self.price is not None and self.price > setting.max_cost:
            raise InputError(f"{self.title!r} posts {self.price:g}, above max_cost = {setting.max_cost:g}.")

    def start(self, setting: Setting) -> State:
        return State(self.price or setting.max_cost / 2, self.exploration)

    @staticmethod
    @step
    def clear(view: View, state: State, award: Award) -> int:
        scores = upper_bounds(view, state.exploration, award.scratch)
        for arm in range(len(scores)):
            scores[arm] = scores[arm] if view.bids[arm] <= state.price else -math.inf
        return pull_best(view, scores, award, state.price)
