import math
from typing import Any

import numpy as np
from pydantic import Field

import market_sim as ms
from market_sim import limits
from market_sim.mechanisms._roster import book, has_worn_thin, hold_auction, make_offers, roster_state, take_attendance
from market_sim.mechanisms._tracking import age, note_trial, tracking_state, update_index

_WAITING, _TRYING, _WORKING = range(3)
_PULLS_IN_A_TERM = 75  # for each arm, by default
_DELAYS_IN_A_TERM = 25  # by default; the end of a term wastes up to one
_LEAST_TERM = 2  # times its trials
_OPENING = 0.15  # times the root of the trials that would fit in the run, as exploring costs and error balance there
_MOST_OPENING = 0.25  # of the run
_SPENDABLE = 1 - 1e-9  # a run ends before the round that would use its budget up


def _trials_that_fit(setting: ms.Setting) -> tuple[float, float]:
    """How often the run could try every arm: in all, and if each time it waited for the longest delay."""
    delays = setting.job_shares @ setting.delays
    pace = min(setting.winners, (1 / delays).sum())
    pulls = min(setting.budget / setting.max_cost, (setting.rounds or math.inf) * pace)
    return pulls / setting.arms, pulls / pace / setting.delays.max()


@ms.step
def _open_term(view: ms.View, state: Any) -> None:
    first, state.term = state.term == 0, state.term + 1
    purse = state.share + first * state.opening_money
    state.purse = purse if state.unallotted > purse + state.share / 2 else state.unallotted
    state.unallotted -= state.purse if state.purse < math.inf else 0
    state.next_term = view.round + state.length + first * state.opening_rounds
    state.last_free_at = state.next_term if state.term < state.terms else math.inf
    age(state)
    for arm in range(len(view.pulls)):
        state.owed[arm], state.tried[arm], state.prices[arm] = state.opening if first else 1, False, view.max_cost
        state.came[arm] /= 2
        state.called[arm] /= 2
    state.phase = _TRYING


@ms.step
def _can_open(view: ms.View, state: Any) -> bool:
    """Whether every delay has passed, and somebody bids."""
    rested, anybody = True, False
    for arm in range(len(view.pulls)):
        rested &= state.free_at[arm] <= view.round
        anybody |= view.available[arm]
    return rested & anybody


@ms.step
def _rank_for_trials(view: ms.View, state: Any, award: ms.Award) -> bool:
    """Returns whether any trial is owed to an arm that is there, or is only resting from its last."""
    due = False
    for arm in range(len(view.pulls)):
        owed, free_at = state.owed[arm] > 0, max(state.free_at[arm], view.round)
        award.scratch[arm] = state.owed[arm] * state.delays[arm] if owed else -math.inf
        due |= owed & (view.invited[arm] | (free_at > view.round)) & (free_at + view.delays[arm] <= state.last_free_at)
    return due & (view.round < state.next_term)


@ms.step
def _term_is_over(view: ms.View, state: Any) -> bool:
    if has_worn_thin(state):
        state.unallotted += state.purse  # only now, or a loser could pass money on to later terms by its bid
        return True
    return view.round >= state.next_term


class TermContracts(ms.Mechanism):
    """Splits the run into terms. Each tries every arm, and then auctions places on a roster, at fixed prices.

    One bid a term counts, and none reaches into a later term, so it stays truthful when servers block. It keeps
    trying the arms, so it follows their changes.

    Example:
        ms.run({"mechanisms": ["term-contracts", "learn-then-commit"], "world": "drifting", "budget": 1e5})
    """

    tries_every_arm = True

    terms: int | None = Field(None, ge=1, le=limits.MAX_ROUNDS, description="by default, one for every 75 pulls an arm")
    opening: int | None = Field(
        None, ge=1, le=limits.MAX_ROUNDS, description="each arm's trials in the first term; later terms have one"
    )
    levelling: float = Field(1.2, ge=0, le=100, description="how many overall means are added to each index")
    overbooking: float = Field(0.0, ge=0, le=10, description="the roster's spare capacity, as a share of the places")

    def ranges(self, setting: ms.Setting) -> dict[str, tuple[float, float]]:
        trials, _ = _trials_that_fit(setting)
        ranges = {"terms": (1, max(trials // 10, 2)), "opening": (1, max(trials**0.5 // 1, 2)), "levelling": (0, 4)}
        every_arm_is_free = setting.steady and setting.delays.max() == 1
        return {**ranges} if every_arm_is_free else {**ranges, "overbooking": (0, 0.5)}

    def start(self, setting: ms.Setting) -> dict[str, Any]:
        trials, delays = _trials_that_fit(setting)
        opening = self.opening or max(round(_OPENING * math.sqrt(trials)), 2)
        opening = max(min(opening, int(_MOST_OPENING * min(trials, delays))), 1)
        terms = self.terms or round(min(trials / _PULLS_IN_A_TERM, delays / _DELAYS_IN_A_TERM))
        terms = max(min(terms, int((min(trials, delays) - opening) / _LEAST_TERM)), 1)

        opening_money, money = (opening - 1) * setting.arms * setting.max_cost, setting.budget * _SPENDABLE
        opening_rounds, length = (
            (opening - 1) * int(max(setting.arms / setting.winners, setting.delays.max())),
            math.inf,
        )
        if setting.rounds:
            length = (setting.rounds - opening_rounds) // terms
            opening_rounds = setting.rounds - terms * length
        plan = {"terms": terms, "share": (money - opening_money) / terms, "length": length, "opening": opening}
        first_term = {"opening_money": opening_money, "opening_rounds": opening_rounds}
        so_far = {"phase": _WAITING, "term": 0, "next_term": 0, "unallotted": money, "owed": np.zeros(setting.arms)}
        return plan | first_term | so_far | roster_state(setting) | tracking_state(setting)

    @ms.step
    def clear(self, view: ms.View, state: Any, award: ms.Award) -> int:
        take_attendance(view, state)
        for _ in range(3):  # a round can see the end of one phase and the start of the next
            if state.phase == _WAITING:
                if state.term and state.unallotted < min(
                    state.share / 2, _LEAST_TERM * len(view.pulls) * view.max_cost
                ):
                    return ms.STOP
                if not _can_open(view, state):
                    return 0
                _open_term(view, state)
            trying = state.phase == _TRYING
            goes_on = _rank_for_trials(view, state, award) if trying else not _term_is_over(view, state)
            count = make_offers(view, state, award, award.scratch if trying else state.priority) if goes_on else -1
            if count >= 0:
                for place in range(count * trying):
                    arm = award.winners[place]
                    state.owed[arm], state.tried[arm] = state.owed[arm] - 1, True
                    if view.abstained[arm]:
                        note_trial(state, arm, 0.0)
                return book(view, state, award, count, state.random_delays & (not trying))
            state.phase = _WAITING
            if trying:
                update_index(state, state.tried, self.levelling)
                if hold_auction(view, state, award, self.overbooking) or state.purse == math.inf:
                    state.phase = _WORKING
                else:
                    state.unallotted += state.purse
        return 0

    @ms.step
    def learn(self, view: ms.View, state: Any, award: ms.Award, count: int) -> None:
        if state.phase == _TRYING:
            for place in range(count):
                note_trial(state, award.winners[place], award.rewards[place])
