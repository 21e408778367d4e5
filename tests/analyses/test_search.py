"""Plans, the shared runs that play them, and the search among them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import four_arms, small

import market_sim as ms
from market_sim.analyses.lies import COST, HONEST, SIT_OUT, Plan, Reaction, Shirk
from market_sim.analyses.reruns import Reruns
from market_sim.analyses.search import PlanSearch, best_plan
from market_sim.execution.grid import Grid

BIDS = st.sampled_from([COST, SIT_OUT, 0.2, 0.7])
PLANS = st.lists(st.tuples(st.sampled_from([1, 2, 9, 30, 500]), BIDS), max_size=3).map(lambda own: Plan.of(*own))
PROFILES = st.dictionaries(st.integers(0, 2), PLANS, max_size=2)


def reruns_of(scenario, engine="auto"):
    [cell] = Grid(scenario).cells
    return Reruns(engine, cell.population, cell.mechanism)


@pytest.mark.parametrize("engine", ["auto", "mesa"])
@settings(max_examples=25, derandomize=True, deadline=None)
@given(profiles=st.lists(PROFILES, min_size=1, max_size=6), standing=PROFILES)
def test_forked_runs_end_as_whole_runs_do(engine, profiles, standing):
    liar = {"name": "inflating", "arms": "a1"}
    reruns = reruns_of(small(budget=60, arms={"delay": [1, 2]}, strategies=[liar]), engine)
    for profile, play in zip(profiles, reruns.play_all(0, profiles, standing), strict=True):
        whole = reruns.play(0, {**standing, **profile})
        assert (play.payoffs.tolist(), play.rounds) == (whole.payoffs.tolist(), whole.rounds)


@pytest.mark.parametrize(
    ("lie", "words"),
    [
        (HONEST, "bid its cost throughout"),
        (Plan.of((1, 0.55)), "bid 0.55 throughout"),
        (Plan.of((1, SIT_OUT), (1561, 0.39)), "sit out until round 1,560, then bid 0.39"),
        (Plan.of((51, 0.5)), "bid its cost until round 50, then bid 0.5"),
        (HONEST.but(1, 1, 0.7), "bid 0.7 in round 1, and otherwise bid its cost"),
        (HONEST.but(5, 7, SIT_OUT), "sit out in rounds 5 to 7, and otherwise bid its cost"),
        (Reaction(rests=True), "sit out a round after each win, and otherwise bid its cost"),
        (Reaction(1.1, 0.5, True), "bid 1.1 times the payment after each win, and otherwise bid 0.5 times its cost"),
        (Shirk(40), "work until round 40, then shirk"),
    ],
)
def test_a_lie_in_words(lie, words):
    assert lie.words() == words


def test_a_reactive_bid_follows_the_last_round():
    def bids(**options):
        arms = ms.run(four_arms(budget=20, strategies=[{"name": "reactive", "arms": "a", **options}]), ledger=True)
        return arms.ledger.query("arm == 'a'")

    assert bids(rests=True)["round"].diff().min() == 2
    own = bids(after_win=0.9, follows_payment=True)
    assert own.bid[1:].tolist() == pytest.approx((0.9 * own.payment.shift()).where(own["round"].diff() == 1, 0.2)[1:])


def test_the_best_plan_replays_and_beats_the_best_constant_bid():
    reruns, found = reruns_of(four_arms()), {}

    def score(plans):
        return [play.payoffs[2] for play in reruns.play_all(0, [{2: plan} for plan in plans])]

    for timed in (False, True):
        plan, found[timed] = best_plan(score, PlanSearch(0.5, 1, 1631, 1e-9), timed=timed)
        replayed = ms.run(four_arms(strategies=[{**plan.entry(), "arms": "c"}])).arms.payoff[2]
        assert plan.is_constant != timed
        assert replayed == pytest.approx(score([HONEST])[0] + found[timed])
    assert found[True] > found[False] > 0
