"""Advice that a buyer of work can check by hand."""

import re

import numpy as np
import pandas as pd
import pytest
from support import four_arms, market

import market_sim as ms
from market_sim.analyses.compare import racing
from market_sim.analyses.compare.eligibility import STAND_IN, suitable_cells
from market_sim.execution import Job
from market_sim.scenario.drawing import draw_population

pytestmark = pytest.mark.xdist_group("compare")

TUNED_PRICE = {"name": "flat-price", "exploration": 0.1}


def flat(label, price):
    return {"name": "flat-price", "label": label, "price": price, "exploration": 0.1}


def compare(scenario, **options):
    return ms.compare(scenario, jobs=1, **options)


def best_row(comparison):
    return comparison.summary.set_index("mechanism").loc[comparison.choice[0]]


def advice(comparison):
    return comparison.answer()[0].text


def logged(means, rows, *mechanisms, order="resample", **arms):
    rng = np.random.default_rng(0)
    workers = np.repeat(np.arange(len(means)), rows)
    log = pd.DataFrame({"arm": [f"w{at}" for at in workers], "reward": rng.binomial(1, np.array(means)[workers])})
    arms = {"observations": {"file": log, "order": order}, "cost": 0.05, **arms}
    return ms.Scenario(mechanisms=mechanisms, arms=arms, winners=2, budget=60, max_cost=0.1)


@pytest.fixture(scope="module")
def coin_flippers():
    return compare(logged([0.5] * 20, 5, TUNED_PRICE))


@pytest.mark.slow
def test_coin_flippers_are_not_taken_for_experts(coin_flippers):
    best = best_row(coin_flippers)
    assert ms.run(logged([0.5] * 20, 5, coin_flippers.entry())).comparison.reward_per_pull[0] > 0.75
    assert best.reward_per_pull < 0.65
    assert best.reward_per_pull_low < 0.5 < best.reward_per_pull_high
    assert best.reward_low < 0.5 * 60 / 0.05 < best.reward_high
    first, *_, last = advice(coin_flippers).splitlines()
    assert "the log is thin, with about 5 rows" in first
    assert last.startswith("Next, mark more")
    assert "survives" not in advice(coin_flippers)  # it had no rival


@pytest.mark.slow
def test_a_tuned_price_is_one_that_the_arms_accept(coin_flippers):
    # With errors in twenty equal costs, two would nearly always accept 0.044. As given, none does.
    assert coin_flippers.entry()["price"] == 0.05
    assert best_row(coin_flippers).filled == 1


@pytest.mark.slow
def test_a_thick_log_is_believed_and_its_busiest_worker_is_named():
    scenario = logged([0.9, 0.8, 0.6, 0.5], 150, flat("flat", 0.05))
    comparison = compare(scenario)
    best = best_row(comparison)
    resampled = ms.run(scenario.replace(replications=20)).comparison
    assert best.reward_per_pull == pytest.approx(resampled.reward_per_pull[0], abs=0.03)
    assert best.reward_per_pull_high - best.reward_per_pull_low < 0.2
    assert "is thin" not in advice(comparison)
    assert re.search(r"gives 5\d\d jobs to w0, who has 150 rows", advice(comparison))
    assert "capacity" in advice(comparison)
    assert "capacity" not in advice(compare(scenario.replace({"arms.capacity": 550})))


def test_a_replayed_log_is_kept_as_it_is_and_the_advice_says_so():
    scenario = logged([0.5] * 6, 5, flat("flat", 0.05), order="replay")
    comparison = compare(scenario)
    assert best_row(comparison).reward_equilibrium == ms.run(scenario).runs.reward[0]
    assert 'replayed as it is (order = "replay")' in advice(comparison)


def test_ratings_are_shrunk_too_and_a_log_s_costs_are_used():
    rng = np.random.default_rng(1)
    log = pd.DataFrame({"arm": np.repeat(list("abcdefghij"), 3), "reward": rng.uniform(0.2, 0.8, 30), "cost": 0.02})
    arms = {"observations": {"file": log}}
    comparison = compare(ms.Scenario(mechanisms=[flat("flat", 0.02)], arms=arms, winners=1, budget=10, max_cost=0.1))
    assert comparison.hires.cost.tolist() == pytest.approx([0.02] * 10)
    assert comparison.hires["mean"].std() < 0.5 * log.groupby("arm").reward.mean().std()
    assert best_row(comparison).reward_per_pull_low < 0.5


@pytest.mark.slow
def test_in_the_default_market_the_tuned_price_fills_the_places():
    comparison = compare(ms.Scenario(mechanisms=[TUNED_PRICE], budget=5e4))
    costs = np.sort(draw_population(ms.Scenario()).costs)
    assert costs[17] <= comparison.entry()["price"] < 1.2 * costs[19]  # 18 of the 20 places must be filled


class Discount(ms.Mechanism):
    """Hires the first arm, at any price that it likes."""

    pay_a_pull: float = 1

    def ranges(self, setting):
        return {"pay_a_pull": (0.05, 1)}

    def clear(self, view, state, award):
        award.winners[0], award.payments[0] = 0, self.pay_a_pull
        return int(view.available[0])


def test_a_plug_in_is_not_tuned_to_pay_below_cost():
    comparison = compare(four_arms(Discount, winners=1, budget=None, rounds=3))
    assert comparison.entry()["pay_a_pull"] == 0.2


def test_with_a_deadline_money_that_is_not_spent_counts():
    table = {"mean": [0.84, 0.86], "cost": [0.01, 0.9]}
    scenario = market(table, mechanisms=[TUNED_PRICE, flat("dear", 1)], winners=1, rounds=500, budget=600)
    comparison = compare(scenario)
    best = best_row(comparison)
    assert best.reward_equilibrium == pytest.approx(0.84 * 500)
    assert best.paid < 15
    assert best.reward_value == pytest.approx(1 / 0.85)
    assert "but pay 500: too much" in advice(comparison)
    assert "set reward_value" in advice(comparison).lower()
    # The better arm brings under 10 more, for about 490 more in pay.
    assert compare(scenario.replace(reward_value=500, mechanisms=[flat("low", 0.02), flat("dear", 1)])).choice == [
        "dear"
    ]


def test_the_value_of_reward_can_be_swept():
    table = {"mean": [0.5, 0.9], "cost": [0.1, 0.9]}
    scenario = market(table, mechanisms=[flat("low", 0.1), flat("dear", 0.9)], winners=1, rounds=50)
    # The better arm yields 0.4 more for 0.8 more, so it is worth hiring once a unit of reward is worth 2.
    comparison = compare(scenario.replace(sweep={"reward_value": [1, 4]}))
    assert [section.text.split()[1] for section in comparison.answer()] == ["low", "dear"]
    with pytest.raises(ms.InputError, match="a number at every point"):
        compare(scenario.replace(sweep={"reward_value": [1, None]}))


def test_a_rule_that_hires_nobody_never_qualifies_though_the_others_lose_money():
    scenario = four_arms(flat("nil", 0.01), flat("dear", 1), rounds=20, reward_value=0.1)
    comparison = compare(scenario)
    assert comparison.summary.standing.tolist() == ["hires nobody", "best"]
    assert "not worth its pay" in advice(comparison)


@pytest.mark.slow
@pytest.mark.parametrize("mechanisms", [None, ["aucb", "flat-price"]])
def test_there_is_no_advice_where_nobody_can_be_hired(mechanisms, tmp_path):
    scenario = ms.Scenario(arms={"count": 3, "joins": 50}, winners=1, rounds=20).replace(mechanisms=mechanisms)
    comparison = compare(scenario, tune=mechanisms is not None, out=tmp_path, report=ms.write_report)
    assert comparison.choice == []
    assert comparison.verdicts.empty
    assert advice(comparison).startswith("There is no advice, as nobody can be hired")
    assert "nan" not in str(ms.load(tmp_path))


def test_the_columns_add_up_though_rules_have_had_different_runs():
    rules = [flat("a", 0.5), flat("b", 0.5) | {"exploration": 0.12}, flat("dear", 0.9)]
    rows = compare(four_arms(*rules, budget=60, arms={"rewards": "bernoulli"})).summary
    best = rows[rows.standing == "best"].iloc[0]
    assert rows.runs.nunique() > 1
    assert rows.difference.tolist() == pytest.approx((rows.reward_equilibrium - best.reward_equilibrium).tolist())
    assert rows.net.tolist() == pytest.approx((rows.reward_equilibrium - rows.paid / rows.reward_value).tolist())
    assert rows.net_difference.tolist() == pytest.approx((rows.net - best.net).tolist())
    assert rows.net_difference.between(rows.net_difference_low, rows.net_difference_high).all()


class FirstAtItsBid(ms.Mechanism):
    """Hires the first arm, and pays what it asks."""

    @ms.step
    def clear(self, view, state, award):
        award.winners[0], award.payments[0] = 0, view.bids[0]
        return int(view.available[0])


@pytest.mark.slow
def test_a_close_call_goes_to_the_truthful_rule_with_a_way_to_settle_it():
    scenario = market({"mean": [0.7, 0.5]}, arms={"cost": [0.1, 0.5]}, winners=1, budget=30, markets=2)
    scenario = scenario.replace(mechanisms=[FirstAtItsBid, "random"])
    comparison = compare(scenario, bids="constant")
    rows = comparison.summary.set_index("mechanism")
    assert rows.net["first-at-its-bid"] > rows.net["random"]
    assert comparison.choice == ["random", "first-at-its-bid"]
    assert "too close to call against first-at-its-bid, under which lying pays" in advice(comparison)
    assert "to settle the close call, compare again on more markets" in advice(comparison)


@pytest.mark.slow
def test_a_counterexample_in_this_kind_of_market_is_mentioned():
    # Every cost is max_cost, so no lie can gain here. It can once costs differ.
    table = {"mean": [0.9, 0.5, 0.4], "cost": [1, 1, 1]}
    comparison = compare(market(table, mechanisms="aucb", winners=1, budget=20))
    assert best_row(comparison).run_truthful
    assert "check knows a counterexample" in advice(comparison)
    assert "market-sim check aucb --kind budget" in advice(comparison)
    assert "counterexample" not in advice(compare(market(table, mechanisms="random", winners=1, budget=20)))


def test_a_published_rule_is_entered_unasked_only_where_its_theorem_applies():
    def entered(**keys):
        with Job(ms.Comparison, four_arms(STAND_IN, **keys), {}, "auto", 1) as job:
            return {cell.mechanism.name for cell in suitable_cells(job)}

    published = {"self-resampling", "posted-price", "proportional-share"}
    assert not entered() & published
    assert entered(winners=1, budget=None, rounds=100) & published == {"self-resampling"}


def test_a_sealed_rule_is_held_to_one_bid_and_the_advice_says_so():
    comparison = compare(four_arms(flat("flat", 0.5), budget=20), bids="constant")
    assert "one sealed bid" in advice(comparison)
    assert "round_truthful" not in set(comparison.verdicts["property"])


@pytest.mark.slow
def test_rules_that_cannot_win_are_not_audited_and_that_changes_no_choice(monkeypatch):
    audited, audit_verdicts = [], racing.audit_verdicts
    scenario = four_arms(budget=100).replace(mechanisms=None)
    with monkeypatch.context() as patch:
        patch.setattr(racing, "audit_verdicts", lambda *call: audited.extend(call[1]) or audit_verdicts(*call))
        raced = compare(scenario, tune=False)
    assert "random" not in {cell.mechanism.name for cell in audited}
    assert "behind, even if honest" in str(raced)
    in_full = compare(scenario.replace(mechanisms=raced.summary.mechanism.tolist()), tune=False)
    assert in_full.summary.lies_counted.all()
    assert raced.choice == in_full.choice


def test_strategies_that_bid_alike_tie():
    scenario = market({"mean": [0.9, 0.5, 0.4], "cost": [1, 1, 1]}, mechanisms=["aucb", "random"], winners=1, budget=20)
    under_aucb, under_random = ms.tournament(scenario, steps=3).answer()[0].text.splitlines()
    assert "truthful and inflating tie" in under_aucb
    assert "the strategies tie" in under_random
