"""Markets that change: worked cases, the plain reference with every feature mixed, the floor, and the yardsticks."""

import math

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from support import AUCTIONS, assert_same_tables, market, small

import market_sim as ms
from market_sim.core.randomness.streams import Stream, generator

ROUNDS = 60
TASKS = {"arm": ["a0", "a0", "a1", "a1"], "task": list("xyyz"), "weight": [1, 2, 2, 3]}


def greedy(table, engine="auto", **keys):
    return ms.run(market(table, **{"mechanisms": "greedy", "rounds": 10, **keys}), engine)


def test_an_arm_joins_and_leaves(engine):
    results = greedy({"mean": [0.9, 0.5], "joins": [4, 1], "leaves": [8, None]}, engine)
    assert (list(results.arms.pulls), results.runs.reward[0]) == ([4, 6], pytest.approx(6.6))


def test_the_run_ends_when_every_arm_is_used_up(engine):
    results = greedy({"mean": [0.9, 0.5], "capacity": [3, 4]}, engine)
    assert list(results.arms.pulls) == [3, 4]
    assert list(results.runs.loc[0, ["reward", "rounds", "regret", "filled"]]) == pytest.approx([4.7, 7, 0, 1])


def test_an_arm_that_has_not_rested_yields_less():
    runs = greedy({"mean": [0.8]}, world={"name": "recharging", "rest": 4}, rounds=5).runs
    assert list(runs.loc[0, ["reward", "expected_reward"]]) == pytest.approx([1.6, 1.6])


def test_a_task_counts_its_best_reward_once():
    results = greedy({"mean": [0.9, 0.6]}, world={"name": "coverage", "table": TASKS}, winners=2, rounds=1)
    assert (results.runs.reward[0], list(results.arms.reward)) == (pytest.approx(4.5), [0.9, 0.6])


def test_expected_coverage_is_not_the_coverage_of_the_means():
    """Two fair coins on one task are worth 0.75 a round, though each has the mean 0.5."""
    world = {"name": "coverage", "tasks": 1}
    results = greedy({"mean": [0.5, 0.5]}, world=world, arms={"rewards": "bernoulli"}, winners=2, rounds=10_000)
    assert results.runs.expected_reward[0] == pytest.approx(7500, abs=4 * math.sqrt(10_000 * 0.75 * 0.25))


def maybe(values):
    return st.one_of(st.none(), values)


ARM = st.fixed_dictionaries(
    {
        "observed": st.lists(st.sampled_from([0, 0.25, 0.5, 1]), min_size=1, max_size=4),
        "cost": st.sampled_from([0.11, 0.23, 0.37, 0.53, 0.79, 1]),
        "delay": st.sampled_from([1, 1, 1, 2, 5]),
        "joins": maybe(st.integers(1, 29)),
        "leaves": maybe(st.integers(30, ROUNDS + 1)),
        "presence": maybe(st.sampled_from([0, 0.3, 0.8])),
        "capacity": maybe(st.integers(0, 25)),
        "sits_out": maybe(st.builds(lambda first, length: range(first, first + length), *[st.integers(1, 12)] * 2)),
        "shirks_after": maybe(st.integers(0, 30)),
        "tasks": st.sets(st.integers(0, 4), min_size=1, max_size=3),
    }
)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mechanism", "world"),
    [("separate", "steady"), ("aucb", "drifting"), ("myerson", "recharging"), ("coverage-auction", "coverage")],
)
@given(
    arms=st.lists(ARM, min_size=1, max_size=7),
    winners=st.integers(1, 4),
    budget=st.sampled_from([13.0071, 47.0071, 900.0071]),
    floor=st.sampled_from([None, 0.3, 0.7]),
)
def test_both_engines_give_the_plain_reference_s_ledger(mechanism, world, arms, winners, budget, floor):
    winners, names = min(winners, len(arms)), list(range(len(arms)))
    keys = "joins", "leaves", "presence", "capacity", "sits_out", "shirks_after"
    by_key = {key: {arm: arms[arm][key] for arm in names if arms[arm][key] is not None} for key in keys}
    by_key["shirks_after"] = {arm: own for arm, own in by_key["shirks_after"].items() if arm not in by_key["sits_out"]}
    changes = reference.Changes(**by_key, shirked_quality=0.5, min_quality=floor)
    changes.presence_luck, changes.drift_luck = (
        generator(0, stream, 0, 0).random((ROUNDS, len(arms))) for stream in (Stream.PRESENCE, Stream.WORLD)
    )
    options = {"drifting": {"every": 16}, "recharging": {"rest": 4}}.get(world, {})
    vars(changes).update(options)
    if world == "coverage":
        changes.tasks = {arm: {task: 2**task for task in sorted(arms[arm]["tasks"])} for arm in names}
        pairs = [(arm, *pair) for arm in names for pair in changes.tasks[arm].items()]
        options = {"table": [dict(zip(TASKS, pair, strict=True)) for pair in pairs]}

    columns = {key: [arm[key] for arm in arms] for key in ("observed", "cost", "delay", *keys[:4])}
    observed = columns.pop("observed")
    rows = [{"arm": arm, "reward": reward} for arm in names for reward in observed[arm]]
    strategies = [{"name": "shirking", "after": after, "arms": arm} for arm, after in changes.shirks_after.items()]
    for arm, away in changes.sits_out.items():
        strategies.append({"name": "timed", "bids": [[away.start, "abstain"], [away.stop, "cost"]], "arms": arm})
    scenario = market(
        {"arm": names, **columns},
        arms={"observations": {"file": rows, "order": "replay"}, "shirking": {"quality": 0.5, "cost": 0.25}},
        world={"name": world, **options},
        **{"mechanisms": mechanism, "winners": winners, "budget": budget, "rounds": ROUNDS},
        **{"strategies": strategies, "min_quality": floor},
    )
    results = ms.run(scenario, ledger=True)
    assert_same_tables(results, ms.run(scenario, "mesa", ledger=True))

    terms = winners, 1.0, budget, ROUNDS, changes
    expected = reference.play(mechanism, observed, columns["cost"], columns["delay"], *terms)
    ledger = results.ledger.astype({"arm": int}).sort_values(["round", "arm"])
    np.testing.assert_allclose(ledger[["round", "arm", "payment", "reward"]], np.reshape(expected, (-1, 4)), rtol=1e-9)
    by_round = [{arm: reward for t, arm, _, reward in expected if t == round} for round in range(ROUNDS + 1)]
    assert results.runs.reward[0] == pytest.approx(sum(reference.worth(own, changes.tasks) for own in by_round))
    payoffs = np.zeros(len(arms))
    for t, arm, payment, _ in expected:
        payoffs[arm] += payment - columns["cost"][arm] * (0.25 if t > changes.shirks_after.get(arm, math.inf) else 1)
    np.testing.assert_allclose(results.arms.payoff, payoffs, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("mechanism", AUCTIONS)
def test_every_auction_copes_with_arms_that_come_and_go(mechanism):
    arms = {"count": 10, "joins": [1, 150], "leaves": [100, 400], "presence": [0.3, 1], "capacity": [20, 90]}
    absent = {"name": "timed", "bids": [[1, "abstain"], [170, "cost"]], "share": 0.3}
    scenario = small(mechanism, arms=arms | {"delay": [1, 3]}, strategies=[absent], min_quality=0.3, markets=5)
    results = ms.run(scenario, ledger=True)
    ledger = results.ledger
    assert (ledger.payment >= ledger.cost - 1e-12).all() and (ledger.payment <= 1).all()
    assert ledger.query("round > 1").groupby(["run", "round"]).size().max() <= 3
    assert (results.runs.pulls > (0 if mechanism == "flat-price" else 50)).all() and (results.runs.rounds < 400).all()


@pytest.mark.parametrize("mechanism", sorted(set(AUCTIONS) - {"posted-price"}))  # it offers to all alike
def test_every_auction_hires_a_good_newcomer_and_waits_for_nobody(mechanism):
    table = {"mean": [0.3, 0.3, 0.9, 1], "cost": [0.4, 0.45, 0.1, 0.1], "joins": [1, 1, 600, 10**6]}
    results = ms.run(market(table, mechanisms=mechanism, winners=1, budget=2500, rounds=2400))
    assert results.runs.idle_rounds[0] == 0
    assert results.arms.pulls[2] > (500 if mechanism == "random" else 1200)


@pytest.mark.parametrize("keys", [{"arms": {"presence": 0}}, {"arms": {"capacity": 0}}, {"min_quality": 1}])
@pytest.mark.parametrize("mechanism", ["aucb", "learn-then-commit", "term-contracts"])
def test_a_market_with_nobody_to_hire_ends_and_says_why(mechanism, keys):
    results = ms.run(small(mechanism, budget=1e6, **keys))
    assert results.runs.pulls[0] <= 8
    assert "can never be hired" in str(results) or "No arm meets the quality floor" in str(results)


@pytest.mark.parametrize("floor", [0.2, 0.5, 0.9])
def test_the_floor_dismisses_one_good_arm_in_twenty_at_most_and_every_bad_one(floor):
    """The hardest case: the noisiest rewards, exactly at the floor, and looked at after every pull of a long run."""
    means, rounds = np.repeat([floor, floor - 0.1], [1000, 100]), 5000
    results = greedy({"mean": means}, arms={"rewards": "bernoulli"}, winners=1100, rounds=rounds, min_quality=floor)
    dismissed = results.arms.pulls.to_numpy() < rounds
    assert binomtest(dismissed[:1000].sum(), 1000, 0.05, alternative="greater").pvalue > 0.01
    assert dismissed[1000:].all()


def test_drift_changes_an_arm_as_often_as_it_says_and_is_the_same_for_every_mechanism():
    table = {"mean": np.arange(1, 41) / 64, "cost": [0.5] * 40}
    keys = {"winners": 40, "rounds": 1000, "world": {"name": "drifting", "every": 50}}
    ledger = ms.run(market(table, mechanisms=["greedy", "aucb"], **keys), ledger=True).ledger
    first, second = (own.pivot(index="round", columns="arm", values="reward") for _, own in ledger.groupby("run"))
    assert first.equals(second)
    changes = np.count_nonzero(np.diff(first, axis=0))
    assert binomtest(changes, 40 * 999, 1 / 50 * 39 / 40).pvalue > 0.001


def test_regret_is_against_an_oracle_that_meets_the_same_changes():
    arms = {"presence": 0.6, "joins": [1, 50], "leaves": [100, 300]}
    keys = {"arms": arms, "world": {"name": "drifting", "every": 30}, "rounds": 500, "replications": 3}
    results = ms.run(small("greedy", "greedy-ucb", **keys))
    best, learner = (own for _, own in results.history.groupby("mechanism"))
    assert (best.regret == 0).all()
    np.testing.assert_allclose(learner.regret, best.expected_reward.to_numpy() - learner.expected_reward, atol=1e-9)
    assert learner.regret.min() >= 0 and learner.regret.max() > 1
    assert results.runs[["lp_bound", "alpha_regret"]].isna().all(axis=None)
    assert "LP bound and alpha_regret are left empty" in str(results)


@pytest.mark.parametrize("world", ["recharging", "coverage"])
def test_regret_is_left_empty_where_the_best_means_are_no_yardstick(world):
    results = ms.run(small("greedy", world=world, rounds=20))
    assert results.history.regret.isna().all() and results.runs.lp_bound.isna().all()
    assert "egret is left empty" in " ".join(str(results).split())


def test_an_auction_that_hires_everybody_is_not_scored_against_k():
    class HiresAll(ms.Mechanism):
        def clear(self, view, state, award):
            return ms.pull_all(view, award, view.max_cost)

    runs = ms.run(small("aucb", HiresAll, rounds=20)).runs
    assert list(runs.regret.isna()) == [False, True] and list(runs.filled) == [1, 1]


def test_filled_counts_the_places_for_which_there_was_an_arm():
    """Two places. One arm asks more than the price, and the other is there in half of the 10 rounds."""
    table = {"mean": [0.5, 0.5], "cost": [0.9, 0.1], "delay": [1, 2]}
    assert ms.run(market(table, mechanisms="flat-price", winners=2, rounds=10)).runs.filled[0] == 5 / 15


def test_a_user_s_world_has_a_table_facts_and_checks():
    class Shifts(ms.World):
        table_columns = {"day": float}  # noqa: RUF012
        table: object = None
        bonus: float = 0

        def facts(self, setting, table, luck):
            return {"days": table.sort_values("arm")["day"]}

        def start(self, setting):
            return dict(setting.facts)

        def open(self, scene, state):
            scene.present[:] = state.days == scene.round % 2

        def worth(self, scene, state, winners, rewards):
            return rewards.sum() + (self.bonus or math.nan)

    world = {"name": "shifts", "table": {"arm": ["a1", "a0"], "day": [0, 1]}, "bonus": 1}
    assert greedy({"mean": [0.9, 0.5]}, world=world, rounds=3).runs.reward[0] == pytest.approx(3 + 0.9 + 0.5 + 0.9)
    with pytest.raises(ms.InputError, match="worth that is not finite, in round 1"):
        greedy({"mean": [0.9, 0.5]}, world=world | {"bonus": 0})


def test_a_run_whose_hirable_arms_are_used_up_ends_with_a_note():
    table = {"mean": [0.5, 0.5], "cost": [0.1, 0.9], "capacity": [7, None]}
    results = ms.run(market(table, mechanisms="flat-price", winners=1, budget=100))
    assert results.runs.pulls[0] == 7
    assert "ended after a long wait" in str(results)
