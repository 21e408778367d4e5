import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from pydantic import Field

from market_sim.core.compile import step
from market_sim.core.mechanism import Mechanism
from market_sim.core.selection import pull_best
from market_sim.core.steps import Award, Floats, Ints, Setting, View
from market_sim.errors import InputError

_MOST_PLACES = 2**22  # that a plan can hold
START, LENGTH = range(2)


class State(NamedTuple):
    means: Floats
    slots: Ints  # [round of the cycle, place]
    cycle: Ints  # its START and LENGTH
    stand_ins: Floats  # the scores of arms outside the plan, which may fill a place without upsetting it
    exploration: float


@lru_cache(maxsize=16)
def _plan(means: tuple[float, ...], delays: tuple[int, ...], winners: int, effort: float, rounds: int) -> Ints:
    from market_sim.scheduling import plan_schedule

    return plan_schedule(means, delays, winners, effort, rounds).slots()


def adopt_plan(view: View, state: State, means: Floats, effort: float, rounds: int) -> None:
    slots = _plan(tuple(means.tolist()), tuple(view.delays.astype(int).tolist()), view.winners, effort, rounds)
    slots = slots[: len(state.slots)]
    state.slots[: len(slots)] = slots
    state.cycle[:] = view.round + 1, len(slots)
    state.stand_ins[:] = means
    state.stand_ins[slots[slots >= 0]] = -math.inf


@step
def follow_plan(view: View, state: State, award: Award) -> int:
    for arm in range(len(view.pulls)):
        award.scratch[arm] = state.stand_ins[arm]
    for arm in state.slots[(view.round - state.cycle[START]) % state.cycle[LENGTH]]:
        if arm >= 0:
            award.scratch[arm] = math.inf
    return pull_best(view, award.scratch, award, 0.0)


class Planned(Mechanism):
    """Knows the means, and repeats the best cycle that the planner finds."""

    oracle = True
    scheduler = True

    effort: float = Field(1.0, gt=0, le=100, description="the planner's work; 1 is about a second")

    def check(self, setting: Setting) -> None:
        super().check(setting)
        if setting.random_delays or len(setting.delays) > 1:
            raise InputError(
                f"{self.title!r} repeats a fixed cycle, which random delays or job types would break. "
                "Use greedy or greedy-ucb."
            )

    def start(self, setting: Setting) -> State:
        rounds = min(setting.rounds or 1, _MOST_PLACES // setting.winners + 1)
        slots, means = np.empty((rounds, setting.winners), np.int64), setting.means.ravel()
        return State(means, slots, np.zeros(2, np.int64), np.zeros(setting.arms), 0.0)

    def replan(self, view: View, state: State) -> int | None:
        adopt_plan(view, state, state.means, self.effort, len(state.slots))
        return None

    @staticmethod
    @step
    def clear(view: View, state: State, award: Award) -> int:
        return follow_plan(view, state, award)
