"""One seed gives one ledger: on either engine, with any pauses, jobs or company."""

import numpy as np
import pandas as pd
import pytest
from support import MECHANISMS, STRATEGIES, assert_same_tables, in_new_process, market, small

import market_sim as ms
from market_sim.core.market import draws
from market_sim.core.randomness.streams import Stream, generator
from market_sim.core.run.run import Run
from market_sim.scenario.drawing import draw_population

EVERY_STRATEGY = [
    {"name": name, "share": 1 / 8} | ({"bid": 0.4} if name == "fixed" else {})
    for name in STRATEGIES
    if name != "shirking"
]
MARKETS = {
    "plain": {},
    "blocked": {"arms": {"delay": [1, 4], "rewards": "bernoulli"}},
    "typed": {"arms": {"delay": [1, 4], "delay_distribution": "geometric"}, "job_types": {"short": 3, "long": 1}},
}


@pytest.mark.slow
@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_every_mechanism_and_strategy_gives_one_ledger_on_both_engines(mechanism):
    for name, keys in MARKETS.items():
        if name == "typed" and mechanism.startswith("planned"):
            continue
        scenario = small(mechanism, rounds=700, budget=1000, strategies=EVERY_STRATEGY, **keys)
        compiled = ms.run(scenario, ledger=True)
        assert_same_tables(compiled, ms.run(scenario, "mesa", ledger=True))
        by_arm = compiled.ledger.groupby("arm", observed=True)
        assert not (by_arm["round"].diff() < by_arm["delay"].shift()).any()
        assert compiled.ledger.query("round > 1").groupby("round").size().max() <= 3


@pytest.mark.parametrize("mechanism", ["aucb", "thompson-auction", "planned-ucb"])
def test_pauses_and_shared_draws_change_nothing(mechanism):
    scenario = small(mechanism, rounds=5000, budget=1e5, arms={"delay": [1, 3]})
    population, [rule] = draw_population(scenario), scenario.mechanisms
    unbroken, shared = Run(population, rule, draws.Draws(population)), draws.Draws(population, share=rule)
    unbroken.advance()
    for stride in (7, 1000):
        paused = Run(population, rule, shared)
        while paused.running:
            paused.advance(paused.round + stride)
        assert paused.history().tolist() == unbroken.history().tolist()


@pytest.mark.parametrize("arms", [{}, {"rewards": "bernoulli"}])
def test_an_arm_s_nth_reward_depends_on_nothing_else(arms):
    scenario = small("aucb", "random", arms=arms, sweep={"budget": [9e3, 6e4], "arms.count": [8, 11]})
    ledger = ms.run(scenario, ledger=True).ledger
    ledger["nth"] = ledger.groupby(["run", "arm"], observed=True).cumcount()
    rewards = ledger.groupby(["arm", "nth"], observed=True).reward.agg(["nunique", "size"])
    assert rewards["nunique"].max() == 1
    assert (rewards["size"] == 8).sum() > 1000


def test_an_arm_s_draws_are_numpy_s_own_stream():
    bits = np.random.SFC64()
    seeds = generator(7, Stream.REWARDS, 0, 0).bit_generator.random_raw((2, 4))
    bits.state = bits.state | {"state": {"state": seeds[1]}}
    scenario = market({"mean": [0, 0.5], "sd": [0, 0.01]}, mechanisms="greedy", rounds=200_000, seed=7)
    expected = 0.5 + 0.01 * np.random.Generator(bits).standard_normal(200_000)
    np.testing.assert_allclose(ms.run(scenario, ledger=True).ledger.reward, expected, rtol=1e-14)


def test_adding_a_mechanism_changes_no_other():
    alone = ms.run(small("epsilon-first")).runs
    together = ms.run(small("random", "thompson-auction", "epsilon-first")).runs
    pd.testing.assert_series_equal(alone.iloc[0].drop("run"), together.iloc[2].drop("run"), check_names=False)


@pytest.mark.parametrize(("arms", "sd"), [({}, 0.0718), ({"rewards": "bernoulli"}, 0.3)])
def test_rewards_keep_their_mean_and_range(arms, sd):
    scenario = market({"mean": [0.9], "sd": [0.1]}, arms=arms, mechanisms="greedy", rounds=200_000)
    rewards = ms.run(scenario, ledger=True).ledger.reward
    assert rewards.mean() == pytest.approx(0.9, abs=4 * sd / np.sqrt(len(rewards)))
    assert rewards.std() == pytest.approx(sd, rel=0.02)  # a normal clipped at ±1 has 0.718 of its spread
    assert 0 <= rewards.min() < rewards.max() <= 1


def test_resampled_rewards_are_the_arm_s_own_on_the_unit_scale():
    stars = {"file": {"arm": ["x", "y", "x", "y"], "reward": [1, 2, 5, 2]}, "scale": [1, 5]}
    results = ms.run({"arms": {"observations": stars}, "winners": 2, "rounds": 4000}, ledger=True)
    assert results.ledger.groupby("arm", observed=True).reward.agg(set).tolist() == [{0, 1}, {0.25}]
    assert results.arms["mean"].tolist() == [0.5, 0.25]
    assert results.arms.reward[0] == pytest.approx(2000, abs=4 * 0.5 * np.sqrt(4000))


@pytest.mark.parametrize("keys", [{}, {"rounds": 77}, {"arms": {"delay": [1, 3]}}])
def test_regret_is_against_a_real_run_of_optimal_with_truthful_bids(keys):
    lying = ms.run(small(strategies=["inflating"], markets=3, **keys)).runs
    best = ms.run(small("optimal", markets=3, **keys))
    assert lying.regret.tolist() == (best.runs.expected_reward - lying.expected_reward).tolist()
    assert np.allclose(best.history.regret, 0)


def test_epsilon_first_explores_its_share_then_freezes_only_if_told():
    rules = [{"name": "epsilon-first", "epsilon": 0.3, "update": update, "label": str(update)} for update in (1, 0)]
    ledger = ms.run(small(*rules, arms={"mean": [0.4, 0.6]}), ledger=True).ledger
    exploring, later = ledger.query("round <= 60"), ledger.query("round > 60")
    assert (exploring.payment == 1).all()
    assert exploring.arm.nunique() == 8
    assert later.query("round == 61").payment.min() < 1
    prices = later.groupby("mechanism", observed=True).payment.nunique()
    assert prices["0"] <= 3 < prices["1"]


def test_a_second_process_does_not_compile_again():
    words = ("run", "--set", "budget=1000", "--set", "strategies=win-raise")
    assert in_new_process(*words).returncode == 0
    again = in_new_process(*words)
    assert (again.returncode, again.stderr) == (0, "")
