"""What a platform does with each call: on time or late, good or bad, and whatever its mechanism does."""

import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from deployment.operating import ADOPTABLE, BIDS, TRIAL_RULES, Bonus, CopingBonus, facts, opened, play
from support import FOUR_ARMS, market

import market_sim as ms

COVERAGE = {"name": "coverage", "table": {"arm": ["ann", "ann", "bo", "cy"], "task": list("xyyz")}}


@pytest.mark.parametrize("mechanism", ADOPTABLE)
def test_it_gives_the_simulated_ledger_with_blocking_and_a_floor(mechanism):
    table = FOUR_ARMS | {"delay": [2, 1, 3, 1]}
    keys = {"winners": 2, "budget": 90, "max_cost": 1, "seed": 4, "min_quality": 0.7, "rounds": 80}
    if mechanism == "coverage-auction":
        keys["world"] = {"name": "coverage", "table": {"arm": list("aabcd"), "task": list("xyyzx")}}
    simulated = ms.run(market(table, mechanisms=[mechanism], arms={"rewards": "bernoulli"}, **keys), ledger=True)
    pulls = simulated.ledger[["round", "arm", "bid", "payment", "reward"]].values.tolist()
    rewards = {(round, arm): reward for round, arm, _, _, reward in pulls}
    platform = ms.Platform(mechanism, table, **keys)
    play(
        platform, 100, dict(zip(table["arm"], table["cost"], strict=True)), lambda arm: rewards[platform.round + 1, arm]
    )
    assert platform.ended
    assert platform.ledger.values.tolist() == pulls
    assert platform.spent == pytest.approx(simulated.runs["paid"].item())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda platform: platform.hire({"anne": 1}), "no arm 'anne'. Did you mean 'ann'"),
        (lambda platform: platform.hire(BIDS, absent=["e"]), "no arm 'e'"),
        (lambda platform: platform.hire(BIDS, job_type="x"), "no job_types"),
        (lambda platform: platform.hire([0.1]), "Give a dict"),
        (lambda platform: platform.hire(pd.Series([0.1, 0.2], ["cy", "cy"])), "more than one bid"),
        *[
            (lambda platform, bid=bid: platform.hire({"cy": bid}), "finite positive")
            for bid in (0, -1, math.nan, math.inf, "1", True, np.True_, Decimal("sNaN"), 10**400, [0.5])
        ],
        (lambda platform: platform.report({"ann": 1, "cy": 1}), "'cy' has no open job"),
        (lambda platform: platform.report({"ann": 1}, round=2), "no open job from round 2"),
        *[
            (lambda platform, reward=reward: platform.report({"ann": 1, "bo": reward}), "0 to 1")
            for reward in (5, -0.1, math.nan, "1")
        ],
        (lambda platform: platform.cancel("ann", "cy"), "'cy' has no open job"),
        (lambda platform: platform.add_arm("bo"), "an arm 'bo' already"),
        *[(lambda platform, name=name: platform.add_arm(name), "one arm's name") for name in (None, " ", ["dee"])],
        (lambda platform: platform.add_arm("dee", capcity=3), "Did you mean 'capacity'"),
        (lambda platform: platform.add_arm("dee", delay=0.5), "cannot be added.*whole number"),
        (lambda platform: platform.add_arm("dee", tasks=["x"]), "no tasks"),
        *[
            (lambda platform, amount=amount: platform.add_budget(amount), "positive amount")
            for amount in (0, -5, math.nan, math.inf, "5", True)
        ],
    ],
)
def test_a_bad_call_changes_nothing(tmp_path, call, message):
    path = tmp_path / "journal.jsonl"
    with opened(path) as platform:
        platform.hire({"ann": 0.2, "bo": 0.3, "cy": None})
        before = path.read_bytes(), facts(platform)
        with pytest.raises(ms.InputError, match=message):
            call(platform)
        assert (path.read_bytes(), facts(platform)) == before
        assert platform.report({"ann": Decimal("0.5"), "bo": True}) == {"ann": 1, "bo": 1}


@pytest.mark.parametrize(
    ("mechanism", "keys", "message"),
    [
        ("optimal", {}, "needs the true means"),
        ("greedy-ucb", {"rounds": 5}, "pays nothing"),
        ("aucb", {"budget": None}, "no default for budget"),
        ("aucb", {"budget": 2}, "too small"),
        ("aucb", {"markets": 2}, "takes no 'markets'"),
        ("coverage-auction", {"world": "coverage"}, "has no table"),
    ],
)
def test_what_cannot_run_for_real_is_refused(tmp_path, mechanism, keys, message):
    with pytest.raises(ms.InputError, match=message):
        opened(tmp_path / "journal.jsonl", mechanism, **keys)
    assert not any(tmp_path.iterdir())


def test_a_round_that_hires_nobody_may_be_reported_or_not():
    with opened() as platform:
        assert (platform.hire({}), platform.report({}), platform.hire({}), platform.hire({})) == ({}, {}, {}, {})
    assert platform.round == 3
    with pytest.raises(ms.InputError, match="closed"):
        platform.hire(BIDS)


def test_arms_keep_the_names_that_they_were_given(tmp_path):
    path = tmp_path / "journal.jsonl"
    with opened(path, arms=np.arange(2)) as platform:
        platform.add_arm(7)
        assert platform.hire({0: Decimal("0.4"), "1": 0.5, 7: np.float32(0.5)}) == {0: 1, 1: 1, 7: 1}
        assert platform.report({7: 1}) == {7: 1}
        assert facts(ms.load(path)) == facts(platform)


# Who is asked.


def test_a_bid_above_max_cost_is_not_hired(caplog):
    platform = opened()
    assert platform.hire(BIDS | {"ann": 40}) == {"bo": 1, "cy": 1}
    assert "'ann' (40.0)" in caplog.text


@pytest.mark.parametrize("away", [{}, {"ann": 40}])
@pytest.mark.parametrize("mechanism", ["aucb", "epsilon-first", "thompson-auction", *TRIAL_RULES])
def test_an_arm_that_was_not_asked_is_tried_when_it_comes(mechanism, away):
    platform = opened(None, mechanism)
    means = {"ann": 0.95, "bo": 0.5, "cy": 0.4}
    play(platform, 10, {"bo": 0.3, "cy": 0.5} | away, means.get)
    paid = play(platform, 1000, BIDS | {"ann": 0.1}, means.get)
    assert sum("ann" in payments for payments in paid) > 0.8 * len(paid) > 100


def test_only_a_bid_of_none_declines():
    others = {"bo": 0.5, "cy": 0.5}
    assert opened(None, "separate").hire(others | {"ann": None}) == {"bo": 1}
    assert opened(None, "separate").hire(others) == {"bo": 1, "cy": 1}
    assert opened(None, "separate").hire(others | {"ann": None}, absent="ann") == {"bo": 1, "cy": 1}


# Late results.


@pytest.mark.parametrize("mechanism", ADOPTABLE)
def test_one_late_result_stops_nobody_else(mechanism):
    platform = opened(None, mechanism, budget=200)
    while not platform.pending:
        platform.hire(BIDS)
    late, *others = platform.pending
    offer = platform.pending[late]
    platform.report(dict.fromkeys(others, 0.5))
    paid = play(platform, 30, reward=lambda arm: 0.5)
    assert sum(map(len, paid)) >= (1 if mechanism == "posted-price" else 20)  # which starts below these bids
    assert not any(late in payments for payments in paid)
    platform.end()
    assert (platform.hire(BIDS), platform.pending) == (None, {late: offer})
    assert platform.report({late: 1}) == {late: offer}


@pytest.mark.parametrize(
    "lose", [lambda platform: platform.cancel("ann"), lambda platform: platform.report({"ann": None})]
)
@pytest.mark.parametrize("mechanism", ["aucb", *TRIAL_RULES])
def test_a_lost_trial_is_owed_again_but_not_for_ever(mechanism, lose):
    platform = opened(None, mechanism, winners=1, budget=300)
    lost_in = []
    for round in range(200):
        if "ann" in platform.hire(BIDS):
            lose(platform)
            lost_in.append(round)
        platform.report(dict.fromkeys(platform.pending, 0.9))
    assert len(lost_in) >= 2
    assert sum(round >= 170 for round in lost_in) <= 5


def test_an_unscored_job_is_paid_and_a_cancelled_one_is_not():
    platform = opened()
    platform.hire(BIDS)
    assert platform.report({"bo": None}) == {"bo": 1}
    platform.cancel("cy")
    assert platform.ledger.fillna(-1).values.tolist() == [[1, "bo", 0.3, 1, -1]]
    assert (platform.spent, platform.pending, platform.round) == (1, {"ann": 1}, 0)


def test_pay_and_learn_get_the_hires_own_round_and_award():
    seen = []

    class Spy(ms.Mechanism):
        asynchronous = True

        def clear(self, view, state, award):
            award.scratch[:] = view.round
            return ms.pull_all(view, award, 0.6)

        def pay(self, view, state, award, count):
            award.payments[:count] += view.bids[award.winners[:count]] + award.scratch[0]

        def learn(self, view, state, award, count):
            seen.append((view.round, view.job, award.winners[:count].tolist(), view.pulls.tolist()))

    platform = opened(None, Spy, job_types={"audio": 1, "text": 1})
    platform.hire(BIDS, job_type="text")
    platform.report({"bo": None})
    platform.hire(BIDS | {"ann": 0.1, "bo": 0.2}, job_type="audio")
    assert platform.report({"bo": 1, "ann": 1}) == pytest.approx({"ann": 0.6 + 0.4 + 1, "bo": 0.6 + 0.2 + 2})
    assert seen == [(1, 1, [0], [1, 0, 0]), (2, 0, [1], [1, 1, 0])]


def test_a_users_rule_waits_and_learns_from_whole_rounds():
    seen = []

    class Patient(ms.Mechanism):
        def clear(self, view, state, award):
            return ms.pull_all(view, award, 0.5)

        def learn(self, view, state, award, count):
            seen.append((award.winners[:count].tolist(), award.rewards[:count].tolist(), view.spent))

    platform = opened(None, Patient)
    platform.hire(BIDS)
    assert platform.report({"cy": 0.25}) == {"cy": 0.5}
    with pytest.raises(ms.InputError, match="Round 1 awaits its rewards"):
        platform.hire(BIDS)
    platform.report({"ann": 1})
    platform.cancel("bo")
    assert seen == [([0, 2], [1, 0.25], 1)]
    assert platform.hire(BIDS)


def test_payments_on_results_and_lump_sums(tmp_path):
    with opened(tmp_path / "journal.jsonl", Bonus) as platform:
        assert platform.hire(BIDS) == {"ann": 0.5, "bo": 0.5}
        with pytest.raises(ms.InputError, match="pays by a whole round's results"):
            platform.report({"bo": 1})
        platform.cancel("ann")
        assert platform.report({"bo": 1}) == {"bo": 0.75}
        assert platform.end() == {"bo": 0.01}
    with opened(tmp_path / "journal.jsonl", Bonus) as platform:
        assert (platform.hire(BIDS), platform.end(), platform.spent) == (None, {"bo": 0.01}, 0.76)
        with pytest.raises(ms.InputError, match="end\\(\\) was called"):
            platform.add_budget(5)


def test_lump_sums_wait_for_the_last_open_job():
    platform = opened(None, CopingBonus)
    platform.hire(BIDS)
    platform.report({"ann": 1})
    assert platform.end() == {}
    platform.report({"bo": 1})
    assert platform.lump_sums == {"ann": 0.01, "bo": 0.01}


def test_open_jobs_have_their_money_reserved(caplog):
    platform = opened(None, "random", budget=2.5)
    first = platform.hire(BIDS)
    assert platform.hire(BIDS) == {}
    assert "reserved" in caplog.text
    platform.cancel(first)
    assert len(play(platform, 5)) == 1
    assert (platform.spent, platform.ended) == (2, True)


def test_a_built_in_rule_does_not_stop_for_money_that_is_only_reserved():
    platform = opened(None, "term-contracts", budget=3.5)
    assert all(platform.hire(BIDS) is not None for _ in range(9))
    platform.cancel(platform.pending)
    play(platform, 99)
    assert platform.spent > 2


def test_delays_and_capacities_count_unscored_jobs_and_outlast_an_epoch():
    platform = opened(None, "random", arms={"arm": ["ann", "bo"], "delay": [3, 1], "capacity": [99, 2]})
    bids = {"ann": 0.5, "bo": 0.5}
    platform.hire(bids)
    platform.report({"ann": None})
    platform.add_budget(1)
    assert platform.hire(bids) == {}
    platform.report({"bo": 1})
    assert [list(payments) for payments in play(platform, 5, bids, lambda arm: None)] == [
        ["bo"],
        ["ann"],
        [],
        [],
        ["ann"],
    ]


# Guards.


class Lavish(ms.Mechanism):
    asynchronous = True

    offer: float = 0.5
    bonus: float = 0
    farewell: float = 0

    def clear(self, view, state, award):
        return ms.pull_best(view, -view.bids, award, self.offer)

    def pay(self, view, state, award, count):
        award.payments[:count] += self.bonus

    def finish(self, view, state, payments):
        payments[:] = self.farewell * view.pulls


@pytest.mark.parametrize("option", ["bonus", "farewell"])
def test_no_rule_can_pass_the_budget(tmp_path, caplog, option):
    rule = Lavish(**{option: 9.5})
    with opened(tmp_path / "journal.jsonl", rule, budget=5) as platform:
        paid = sum(play(platform, 1)[0].values()) + sum(platform.end().values())
    assert paid == platform.spent == 5
    assert platform.shortfalls == {"ann": 7.5, "bo": 7.5}
    assert "15 is unpaid" in caplog.text
    with opened(tmp_path / "journal.jsonl", rule, budget=5) as again:
        assert facts(again) == facts(platform) == facts(ms.load(tmp_path / "journal.jsonl"))


def test_a_bonus_leaves_the_offers_of_open_jobs_alone():
    platform = opened(None, Lavish(bonus=20), budget=5)
    platform.hire(BIDS)
    assert (platform.report({"ann": 1}), platform.report({"bo": 1})) == ({"ann": 4.5}, {"bo": 0.5})


def test_an_offer_is_never_below_its_bid():
    platform = opened(None, Lavish(offer=0.01))
    with pytest.raises(ms.InputError, match=r"offered 0.01 to arm 'ann', which bid 0.4"):
        platform.hire(BIDS)
    assert (platform.round, platform.pending) == (0, {})
    assert opened(None, Lavish(offer=0.3)).hire({"ann": 0.1 + 0.2}) == {"ann": 0.1 + 0.2}


def test_a_rule_that_fails_changes_nothing():
    class Fussy(ms.Mechanism):
        def start(self, setting):
            return {"calls": 0}

        def clear(self, view, state, award):
            state.calls += 1
            return ms.pull_all(view, award, 0.5 + state.calls / 10 + 0 / int(view.available.sum() - 1))

    platform = opened(None, Fussy)
    with pytest.raises(ms.InputError, match="ZeroDivisionError"):
        platform.hire({"ann": 0.1})
    assert platform.hire(BIDS) == dict.fromkeys(BIDS, 0.6)


# Epochs.


@pytest.mark.parametrize("mechanism", ["aucb", "thompson-auction", *TRIAL_RULES])
def test_a_good_newcomer_is_hired_and_the_others_are_not_tried_all_over(mechanism):
    platform = opened(None, mechanism, winners=1, budget=400)
    means = {"ann": 0.6, "bo": 0.5, "cy": 0.1, "dee": 0.95}
    before = play(platform, 100, reward=means.get)
    platform.add_arm("dee")
    after = play(platform, 100, BIDS | {"dee": 0.1}, means.get)
    assert sum("dee" in payments for payments in after) > 70
    assert sum("cy" in payments for payments in after) < sum("cy" in payments for payments in before)


@pytest.mark.parametrize("mechanism", ADOPTABLE)
def test_more_budget_takes_up_a_run_that_had_spent_its_own(mechanism):
    platform = opened(None, mechanism, budget=20)
    play(platform, 1000)
    assert platform.ended
    platform.add_budget(0.01)
    play(platform, 1000)
    platform.add_budget(50)
    play(platform, 1000)
    assert 55 < platform.spent <= 70.01


def test_an_epoch_is_told_the_money_left_and_only_the_evidence():
    seen = {}

    class Choosy(Lavish):
        asynchronous = True

        def start(self, setting):
            seen["setting"] = setting.budget, setting.rounds, setting.names

        def is_evidence(self, view, state, arm):
            return view.round == 1

        def resume(self, view, state, arms, rewards):
            seen["resumed"] = view.round, view.pulls.tolist(), arms.tolist(), rewards.tolist()

    platform = opened(None, Choosy, budget=10, rounds=9)
    play(platform, 2, reward={"ann": 0.25, "bo": None}.get)
    platform.hire({"cy": 0.5})
    platform.add_arm("dee")
    platform.add_budget(5)
    platform.hire(BIDS)
    assert seen == {"setting": (12.5, 6, (*BIDS, "dee")), "resumed": (3, [1, 0, 0, 0], [0], [0.25])}


def test_a_job_that_outlasts_its_epoch_keeps_its_bonus_and_its_lump_sum(tmp_path):
    terms = {"mechanism": Lavish(bonus=0.25, farewell=2), "budget": 6}
    with opened(tmp_path / "journal.jsonl", **terms) as platform:
        platform.hire(BIDS)
        platform.report({"ann": 1})
        platform.add_arm("dee")
        paid = play(platform, 20, {"dee": 0.5}, lambda arm: None)
        assert sum(map(len, paid)) == 5  # and not 9, as ann's lump sum is kept back
    with opened(tmp_path / "journal.jsonl", **terms) as platform:
        platform.add_budget(10)
        assert platform.report({"bo": 1}) == {"bo": 0.75}
        assert (platform.lump_sums, platform.shortfalls) == ({"ann": 2, "bo": 2}, {})


def test_a_score_that_comes_after_its_epoch_is_in_the_view_but_earns_one_lump_sum():
    seen = []

    class Watching(Lavish):
        asynchronous = True

        def learn(self, view, state, award, count):
            seen.append(view.pulls.tolist())

    platform = opened(None, Watching(farewell=1))
    platform.hire(BIDS)
    platform.add_budget(1)
    platform.hire(BIDS)
    platform.report({"ann": 1, "bo": None})
    platform.report({"cy": 1})
    assert seen == [[1, 0, 0], [1, 0, 1]]
    assert platform.end() == {"ann": 1, "cy": 1}


def test_a_dismissed_arm_stays_dismissed():
    platform = opened(None, "random", winners=3, min_quality=0.8)
    play(platform, 10, reward={"ann": 0, "bo": 1, "cy": 1}.get)
    platform.add_arm("dee")
    assert (platform.dismissed, platform.hire(BIDS).keys()) == (["ann"], {"bo", "cy"})


def test_a_newcomer_brings_its_tasks(tmp_path):
    terms = {"mechanism": "coverage-auction", "world": COVERAGE, "winners": 1}
    with opened(tmp_path / "journal.jsonl", **terms) as platform:
        with pytest.raises(ms.InputError, match="tasks that it covers"):
            platform.add_arm("dee")
        with pytest.raises(ms.InputError, match="weight"):
            platform.add_arm("dee", tasks={"x": 5})
        platform.add_arm("dee", tasks={"x": None, "new": 50})
    with opened(tmp_path / "journal.jsonl", **terms) as platform:
        assert play(platform, 5, BIDS | {"dee": 0.9})[1:] == [{"dee": 1}] * 4


def test_a_change_after_which_the_rule_cannot_start_is_not_made():
    class ForThree(Lavish):
        def start(self, setting):
            return {"weights": np.ones(3) * np.ones(setting.arms)}

    platform = opened(None, ForThree)
    with pytest.raises(ms.InputError, match="could not be broadcast"):
        platform.add_arm("dee")
    assert platform.hire(BIDS)


class SealedSecondPrice(ms.Mechanism):
    """It reads each round's bids, and counts on their never changing."""

    sealed = True

    def clear(self, view, state, award):
        return ms.top_k(view, np.ones(len(view.bids)), award)


def test_a_sealed_rule_meets_only_first_bids_until_a_new_epoch(tmp_path, caplog):
    terms = {"arms": ["ann", "bo", "cy"], "winners": 1, "budget": 50, "max_cost": 1, "journal": tmp_path / "journal"}

    def round_of(**bids):
        with ms.Platform(SealedSecondPrice, **terms) as platform:  # a restart must keep the seals too
            hired = platform.hire(bids)
            platform.report(dict.fromkeys(hired, 1))
            return hired

    assert round_of(ann=0.2, bo=0.5, cy=7) == {"ann": 0.5}
    assert round_of(ann=0.2, bo=0.1, cy=0.8) == {"ann": 0.5}  # bo cannot undercut, and cy's first good bid is sealed
    assert "which is sealed" not in caplog.text
    assert round_of(ann=0.3, bo=0.5, cy=0.6) == {"bo": 0.8}
    assert "above the arm's first, which is sealed: 'ann' (0.3)." in caplog.text
    assert round_of(ann=0.2, bo=None, cy=0.8) == {"ann": 0.8}
    with ms.Platform(SealedSecondPrice, **terms) as platform:
        platform.add_budget(1)
    assert round_of(ann=0.9, bo=0.1, cy=0.4) == {"bo": 0.4}
