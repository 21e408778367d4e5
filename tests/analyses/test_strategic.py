"""Tournaments, rings, bidders that adapt, and the mechanism built to survive them."""

import itertools

import numpy as np
import pytest
from support import FOUR_ARMS, four_arms, market, small

import market_sim as ms
from market_sim.analyses.replicator import imitate


def with_bids(scenario, bids):
    return scenario.replace(strategies=[{"name": "fixed", "bid": bid, "arms": [arm]} for arm, bid in bids.items()])


def test_a_named_ring_matches_brute_force():
    scenario = four_arms("oracle-auction", budget=None, rounds=100)
    found = ms.collude(scenario, ring=["a", "c"])
    grid = itertools.product(np.linspace(0.1, 1, 7), repeat=2)
    joint = [ms.run(with_bids(scenario, {"a": a, "c": c})).arms.payoff[[0, 2]].sum() for a, c in grid]
    assert found.members.payoff.sum() == pytest.approx(max(joint))
    # With c out of the way a is paid 0.6 / 0.7, in place of 0.6 / 1.4.
    assert found.rings.gain[0] == pytest.approx(100 * (0.6 / 0.7 - 0.6 / 1.4))


def test_the_first_loser_lifts_the_winners_price():
    found = ms.collude(four_arms("separate"), size=2)
    rings = found.rings.set_index("ring")
    loser = found.members.query("ring == 'first-loser'").iloc[0]
    assert (loser.arm, loser.bid > loser.cost) == ("c", True)
    assert rings.gain["searched"] >= rings.gain["first-loser"] > 0
    named = [ms.collude(four_arms("separate"), ring).rings.gain[0] for ring in itertools.combinations("abcd", 2)]
    assert rings.gain["searched"] == pytest.approx(max(named), rel=0.01)


def test_no_ring_gains_where_bids_are_ignored():
    assert ms.collude(small("random", budget=100)).rings.gain.tolist() == [0, 0]


def test_a_tournament_s_pure_mixes_are_plain_runs():
    played = ms.tournament(four_arms())
    for row in played.summary.itertuples():
        results = ms.run(four_arms(strategies=[row.strategy]))
        assert [row.payoff_alone, row.reward_alone] == pytest.approx(
            [results.arms.payoff.mean(), results.runs.reward[0]]
        )


def test_no_strategy_owes_its_payoff_to_the_arms_that_it_drew():
    payoffs = ms.tournament(four_arms("random", budget=50)).payoffs
    assert (payoffs.groupby("replication").payoff.std() < 1e-9).all()


def test_imitation_leads_to_lying_only_where_lying_pays():
    summary = ms.tournament(ms.Scenario(mechanisms=["aucb", "separate"], budget=1e4)).summary
    assert summary.query("final_share > 0.9").strategy.tolist() == ["inflating", "truthful"]


def test_replicator_dynamics_finds_the_mix_of_hawks_and_doves():
    shares = np.array([[share, 1 - share] for share in np.linspace(0, 1, 7)])
    payoffs = np.where(shares > 0, shares @ np.array([[-2, 2], [0, 1]]).T, np.nan)
    path, in_even_mix = imitate(shares, payoffs)
    assert path[-1] == pytest.approx([1 / 3, 2 / 3], abs=0.01)
    assert in_even_mix == pytest.approx([0, 0.5], abs=0.01)


def test_win_raise_follows_its_rule(engine):
    scenario = four_arms("optimal", strategies=[{"name": "win-raise", "up": 0.5, "down": 0.2, "arms": "a"}], rounds=5)
    wins = ms.run(scenario, engine, ledger=True).ledger.query("arm == 'a'")
    # It loses above 0.6 / 1.4, so at 0.45 in round 3 and at 0.54 in round 5.
    assert wins[["round", "bid"]].values.ravel().tolist() == pytest.approx([1, 0.2, 2, 0.3, 4, 0.36])


def test_the_bandit_learns_the_best_markup_when_paid_its_bid():
    strategies = [{"name": "markup-bandit", "block": 10, "arms": "a"}]
    scenario = four_arms("optimal", strategies=strategies, budget=None, rounds=20_000)
    late = ms.run(scenario, ledger=True).ledger.query("arm == 'a' and round > 15_000")
    assert late.bid.mode()[0] == pytest.approx(0.4)  # the highest of its bids below 0.6 / 1.4


def exploring(scenario):
    ledger = ms.run(scenario, ledger=True).ledger
    committed = ledger.query("payment < 1")["round"].min()
    return ledger[ledger["round"] < committed][["round", "arm", "reward"]]


def test_learn_then_commit_explores_without_reading_bids_and_for_longer_in_noise():
    quiet = small("learn-then-commit", budget=1e4)
    assert exploring(quiet).equals(exploring(quiet.replace(strategies=[{"name": "shading", "share": 0.5}])))
    assert len(exploring(quiet.replace({"arms.rewards": "bernoulli"}))) > 3 * len(exploring(quiet))


@pytest.mark.parametrize(
    "keys",
    [{"budget": 1e5}, {"budget": 1e4, "arms.rewards": "bernoulli"}, {"budget": 1e6, "arms.rewards": "bernoulli"}],
)
def test_learn_then_commit_beats_separate(keys):
    scenario = ms.Scenario(mechanisms=["separate", "learn-then-commit"], markets=30).replace(keys)
    assert ms.run(scenario).comparison.difference_low[1] > 0


@pytest.mark.parametrize("unit", [0.01, 512])
def test_the_unit_of_money_changes_no_analysis(unit):
    table = {**FOUR_ARMS, "cost": [cost * unit for cost in FOUR_ARMS["cost"]]}
    scaled = market(table, winners=2, budget=1000 * unit, max_cost=unit)
    measures = (
        lambda scenario: ms.equilibrium(scenario, max_passes=1).summary.reward_equilibrium[0],
        lambda scenario: ms.collude(scenario, size=2).rings.gain[1] / scenario.max_cost,
        lambda scenario: ms.tournament(scenario).summary.final_share[2],
    )
    for measure in measures:
        assert measure(scaled) == pytest.approx(measure(four_arms()), rel=0.01)
