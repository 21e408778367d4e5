"""Markets on which an audit can easily be wrong, with the answers that are known to be right."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import BLOCK, four_arms, market, small, verdicts

import market_sim as ms
from benchmarks.calibration_mechanisms import DeferredRent, FairWager, Rebate, Rota, TrialsThenFreeze
from market_sim.analyses.audit import judge_market
from market_sim.analyses.lies import SIT_OUT, Plan
from market_sim.analyses.reruns import Reruns
from market_sim.analyses.search import Market, confirm_lies, truthful_baseline
from market_sim.analyses.stages import finish
from market_sim.execution.grid import Grid

DOUBLING = {"arm": list("abcd"), "mean": [0.5] * 4, "cost": [0.1, 0.2, 0.4, 0.8]}


class OneAuctionSetsThePrice(ms.Mechanism):
    at: int = 1

    def start(self, setting):
        return {"price": 0}

    def clear(self, view, state, award):
        if view.round != self.at:
            return ms.pull_best(view, np.where(view.bids < state.price, 0, -np.inf), award, float(state.price))
        count = ms.top_k(view, np.ones(4), award)
        state.price = award.payments[0]
        return count


class SettlesLater(ms.Mechanism):
    """Hires the first two arms at a posted price, and pays for both rounds in every second one."""

    price: float = 0.5

    def clear(self, view, state, award):
        return ms.pull_best(view, np.array([0, 0, -np.inf, -np.inf]), award, 2 * self.price * (view.round % 2 == 0))


class PaysForSuccess(ms.Mechanism):
    """Hires everyone, and pays in proportion to the reward."""

    def clear(self, view, state, award):
        return ms.pull_all(view, award, view.max_cost)

    def pay(self, view, state, award, count):
        award.payments[:count] = 2 * award.rewards[:count]


class PaysForOneBid(ms.Mechanism):
    def clear(self, view, state, award):
        count = ms.pull_all(view, award, view.max_cost)
        award.payments[:count] += view.bids[award.winners[:count]] == 0.4242
        return count


class DrawsItsOwnLuck(ms.Mechanism):
    def clear(self, view, state, award):
        return ms.pull_best(view, np.random.default_rng().random(len(view.bids)), award, view.max_cost)


def two_winners(mechanism, seed, **arms):
    return small(mechanism, seed=seed, winners=2, budget=1000, arms=arms)


@pytest.mark.parametrize(
    ("scenario", "least"),
    [
        (two_winners("learn-then-commit", 1, delay=[1, 3]), 74),
        (two_winners("separate", 3, delay=[1, 3]), 43),
        (
            small(arms={"count": 10, "rewards": "bernoulli", "cost": [0.1, 1]}, budget=None, rounds=500, max_cost=100),
            20,
        ),
    ],
)
def test_a_noisy_lie_is_sampled_until_it_is_proved(scenario, least):
    audit = ms.audit(scenario)
    assert not verdicts(audit)["run_truthful"]
    assert audit.gains.query("profitable").gain.max() > least


@pytest.mark.slow
def test_a_small_noisy_gain_is_not_cleared():
    assert not ms.audit(two_winners("epsilon-first", 7, rewards="bernoulli"), arms="a6").passed


@pytest.mark.parametrize(("at", "gain"), [(1, 39.3), (37, 24.9)])
def test_a_lie_in_the_round_that_sets_the_price_is_found(at, gain):
    audit = ms.audit(market(DOUBLING, mechanisms=OneAuctionSetsThePrice(at=at), winners=2, rounds=100), arms="a")
    [a] = audit.gains.itertuples()
    assert (a.lie, a.profitable, a.constant_gain) == ("brief", True, 0)
    assert a.gain == pytest.approx(gain)
    assert a.gain_low == a.gain == a.gain_high  # it repeats itself, so nothing is random


@pytest.mark.slow
def test_a_rare_rebate_does_not_convict():
    audit = ms.audit(small(Rebate, arms={"count": 3}, winners=1, budget=None, rounds=5))
    assert audit.deviations.query("not held_out").gain.max() > 0
    assert audit.verdicts.holds.fillna(True).all()
    assert not audit.gains.profitable.any()


@pytest.mark.slow
def test_half_the_rebate_convicts_but_only_on_hundreds_of_runs():
    audit = ms.audit(small(Rebate(share=0.5), arms={"count": 3}, winners=1, budget=None, rounds=2000))
    assert not verdicts(audit)["run_truthful"]
    assert audit.gains.query("profitable").runs.min() >= 300


def test_randomness_that_a_mechanism_does_not_declare_is_noticed():
    for rule, method in ((DrawsItsOwnLuck, "betting"), (PaysForOneBid, "exact")):
        [cell] = Grid(market(DOUBLING, mechanisms=rule, winners=2, rounds=3)).cells
        baseline = finish(None, truthful_baseline(Market.of(cell.population, cell.mechanism), effort=0.1))
        assert (baseline.design().method, baseline.repeats) == (method, method == "exact")


@pytest.mark.slow
def test_the_audit_of_such_a_mechanism_rests_on_many_draws():
    audit = ms.audit(market(DOUBLING, mechanisms=DrawsItsOwnLuck, winners=2, rounds=3), arms="a")
    assert "draws" in audit.verdicts.evidence[0]
    bounded = audit.timed.dropna(subset="gain_low")
    assert bounded.runs.max() >= 300
    assert (bounded.query("runs < 300").gain < 0).all()  # a lie that plainly loses is cleared sooner


@pytest.mark.parametrize(("price", "breaks_even"), [(0.5, True), (0.15, False)])
def test_a_late_payment_counts_over_the_run_but_not_for_each_pull(price, breaks_even):
    answers = verdicts(ms.audit(market(DOUBLING, mechanisms=SettlesLater(price=price), winners=2, rounds=40), arms="d"))
    assert (answers["individually_rational"], answers["run_rational"]) == (False, breaks_even)


def test_paying_on_results_can_overspend():
    table = {**DOUBLING, "mean": [0.9] * 4}
    answers = verdicts(ms.audit(market(table, mechanisms=PaysForSuccess, winners=2, budget=41), arms="a"))
    assert (answers["run_rational"], answers["within_budget"]) == (True, False)


@pytest.mark.slow
@pytest.mark.parametrize(("mechanism", "pays"), [("random", False), (PaysForSuccess, True)])
def test_effort_pays_only_where_results_are_paid_for(mechanism, pays):
    shirking = {"shirking": {"quality": 0.1, "cost": 0.5}}
    audit = ms.audit(market(DOUBLING, mechanisms=mechanism, winners=2, rounds=30, arms=shirking), arms="c")
    assert (verdicts(audit)["effort_pays"], verdicts(audit)["run_truthful"]) == (pays, True)
    assert audit.timed.query("lie == 'shirking'").profitable.tolist() == [not pays]
    assert audit.shown_lies()["property"].tolist() == ([] if pays else ["effort_pays"])
    assert audit.lie("c", property="effort_pays")["name"] == ("truthful" if pays else "shirking")
    assert ("shirk throughout" in audit.answer()[0].text) != pays


def test_the_user_s_lie_enters_the_verdict(tmp_path):
    scenario = market(DOUBLING, mechanisms=PaysForOneBid, winners=2, rounds=30)
    assert ms.audit(scenario, arms="a").passed
    ms.audit(scenario, arms="a", lies=["shading", {"name": "fixed", "bid": 0.4242}], out=tmp_path)
    audit = ms.load(tmp_path)
    assert not verdicts(audit)["run_truthful"]
    assert audit.timed.query("lie == 'user'").gain.tolist() == pytest.approx([0, 30])
    assert audit.lie("a") == {"name": "fixed", "bid": 0.4242, "arms": ["a"]}


@pytest.mark.parametrize(("lie", "message"), [("inflatin", "lies: unknown strategy"), ("shirking", "arms.shirking")])
def test_a_bad_lie_is_refused(lie, message):
    with pytest.raises(ms.InputError, match=message):
        ms.audit(four_arms(), lies=[lie])


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {"arms": {"joins": [1, 40], "leaves": [60, 400], "presence": 0.8, "capacity": 70}},
        {"arms": {"rewards": "bernoulli"}, "min_quality": 0.6},
        {"world": {"name": "drifting", "every": 50}},
    ],
)
def test_a_changing_market_convicts_aucb_and_its_lie_replays(changes):
    scenario = small(budget=300, **changes)
    audit = ms.audit(scenario)
    best = audit.gains.query("profitable").nlargest(1, "gain").iloc[0]
    lying, honest = (
        ms.run(scenario.replace(strategies=own, replications=200)).arms.groupby("arm").payoff.mean()[best.arm]
        for own in ([audit.lie(best.arm)], [])
    )
    assert best.gain_low < lying - honest < best.gain_high


def test_the_search_finds_nearly_all_that_any_sequence_of_winning_and_sitting_out_gains():
    plans = [Plan.of(*enumerate(bids, 1)) for bids in itertools.product((SIT_OUT, 1e-6), repeat=10)]
    found = exact = 0
    for seed in range(6):
        arms = {"count": 3, "sd": 0, "delay": [1, 1 + seed % 2]}
        scenario = ms.Scenario(seed=seed, arms=arms, winners=1 + seed // 4, rounds=10)
        [cell] = Grid(scenario).cells
        reruns = Reruns("auto", cell.population, cell.mechanism)
        for arm, honest in enumerate(reruns.play(0, {}).payoffs):
            exact += max(play.payoffs[arm] for play in reruns.play_all(0, [{arm: plan} for plan in plans])) - honest
        found += ms.audit(scenario).gains.gain.sum()
    assert found >= 0.9 * exact > 0


def test_a_ring_has_three_answers():
    holds = [ms.collude(small(name, budget=100), size=2).rings.holds for name in ("aucb", "random")]
    assert [own.tolist() for own in holds] == [[False, False], [True, True]]
    rings = ms.collude(small(budget=100), ["a0", "a1"])
    rings.rings.loc[0, "holds"] = pd.NA
    assert "unclear" in str(rings)
    assert "--effort 4" in str(rings)


def test_an_old_audit_claims_no_more_than_it_knew():
    audit = ms.load(Path(__file__).parents[1] / "saved" / "format-1" / "audit-csv")
    assert "separate: it is unclear whether lying pays" in str(audit)
    assert "older release" in str(audit)
    assert audit.lie("a2", "aucb") == {"name": "fixed", "bid": audit.gains.best_bid[2], "arms": ["a2"]}


class Stops(ms.Mechanism):
    def clear(self, view, state, award):
        return ms.STOP


@pytest.mark.parametrize("scenario", [four_arms(Stops), small(budget=None, rounds=20, arms={"count": 3, "joins": 50})])
def test_a_market_in_which_nobody_is_hired_has_no_verdict(scenario, tmp_path):
    ms.audit(scenario, out=tmp_path, format="csv", report=ms.write_report)
    audit = ms.load(tmp_path)
    assert (len(audit.verdicts), audit.passed) == (0, False)
    assert "no verdict" in str(audit)
    assert "Nobody was hired" in (tmp_path / "report.html").read_text()
    assert list(audit.gains.columns) == list(ms.audit(four_arms(budget=20)).gains.columns)
    assert "aucb" in audit.to_latex() or "stops" in audit.to_latex()


def test_a_mechanism_with_no_verdict_does_not_pass_among_others():
    audit = ms.audit(four_arms("oracle-auction", Stops, budget=None, rounds=10, sweep={"winners": [1, 2]}))
    assert audit.verdicts.holds.all()
    assert not audit.passed
    assert "stops, at winners = 2: no verdict" in str(audit)


def test_a_market_in_which_nothing_can_be_gained_passes():
    audit = ms.audit(market({"mean": [0.5], "cost": [1.0]}, mechanisms="aucb", winners=1, rounds=1))
    assert audit.passed
    assert "no profitable lie found" in str(audit)


def frozen(seed, rewards):
    return small(TrialsThenFreeze, arms={"count": 5, "rewards": rewards}, winners=2, budget=None, rounds=500, seed=seed)


@pytest.mark.slow
def test_an_arm_that_stops_its_trials_while_it_is_ahead_is_convicted():
    audit = ms.audit(frozen(1, "bernoulli"))
    best = audit.shown_lies().iloc[0]
    assert (verdicts(audit)["run_truthful"], best.runs >= 300) == (False, True)
    assert audit.lie(best.arm)["signal"] == "average"
    lying, honest = (
        ms.run(audit.scenario.replace(strategies=strategies, replications=300)).arms.groupby("arm").payoff.mean()
        for strategies in ([audit.lie(best.arm)], [])
    )
    assert best.gain_low < (lying - honest)[best.arm] < best.gain_high


@pytest.mark.slow
@pytest.mark.parametrize("seed", [100, 101])  # the second gains little, and needs the reserve of work
def test_so_it_is_with_normal_rewards(seed):
    [cell] = Grid(frozen(seed, "normal")).cells
    assert judge_market(cell.population, cell.mechanism)["run_truthful"].holds is False


def wager(rounds=60, **keys):
    arms = {"count": 2, "cost": 0.1, "mean": 0.98, "rewards": "bernoulli"}
    return small(FairWager, arms=arms, winners=2, budget=None, rounds=rounds, **keys)


@pytest.mark.slow
def test_a_fair_wager_that_nearly_always_wins_convicts_nobody():
    audit = ms.audit(wager(), arms="a0")
    assert audit.deviations.query("not held_out").gain.max() > 0.5
    assert audit.verdicts.holds.fillna(True)[1]
    assert not audit.gains.profitable.any()
    assert "by sitting out if its cost were 1." in audit.verdicts.evidence[0]
    assert "an arm with another cost would gain" in audit.answer()[0].title


@pytest.mark.slow
def test_nor_does_one_whose_loss_is_too_rare_to_have_been_seen():
    scenario = wager(rounds=500).replace({"arms.mean": 0.9995, "mechanisms": FairWager(mean=0.9995)})
    [cell] = Grid(scenario).cells
    assert judge_market(cell.population, cell.mechanism, effort=0.2)["run_truthful"].holds is not False


@pytest.mark.parametrize("at_once", [1, 0])
def test_a_rule_that_pays_lump_sums_is_judged_with_them(at_once):
    audit = ms.audit(four_arms(DeferredRent(at_once=at_once), budget=None, rounds=100))
    assert audit.passed
    assert "round_truthful" not in verdicts(audit)
    assert "lump sums at the end" in audit.answer()[0].text


def test_a_lump_sum_that_falls_short_is_caught():
    audit = ms.audit(four_arms(DeferredRent(share=0.8), budget=None, rounds=100), arms="a")
    # Arm a keeps winning up to 0.6 / 1.4, and gets a fifth of each rise in its bid.
    assert audit.gains.gain[0] == pytest.approx(100 * 0.2 * (0.6 / 1.4 - 0.2), rel=0.05)
    unpaid = ms.audit(four_arms(DeferredRent(at_once=0, share=0.1), budget=None, rounds=100), arms="a")
    assert not verdicts(unpaid)["individually_rational"]


class SealedOneAuction(OneAuctionSetsThePrice):
    sealed = True


def test_sealed_bids_leave_only_constant_lies():
    scenario = market(DOUBLING, mechanisms=OneAuctionSetsThePrice, winners=2, rounds=30)
    assert not verdicts(ms.audit(scenario, arms="a"))["run_truthful"]
    sealed = scenario.replace(mechanisms=SealedOneAuction)
    for audit in (ms.audit(scenario, arms="a", bids="constant"), ms.audit(sealed, arms="a", lies="win-raise")):
        assert verdicts(audit)["run_truthful"]
        assert (len(audit.timed), len(audit.rounds), "round_truthful" in verdicts(audit)) == (0, 0, False)
        assert "only constant bids were tried" in audit.answer()[0].text
    assert ms.equilibrium(sealed).bids.plan.str.endswith("throughout").all()


def test_aucb_is_manipulable_by_a_sealed_bid_too():
    audit = ms.audit(four_arms(), bids="constant")
    assert not verdicts(audit)["run_truthful"]
    assert audit.gains.gain.equals(audit.gains.constant_gain)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"bids": "sealed"}, "'timed' or 'constant'"), ({"bids": "constant", "lies": "win-raise"}, "changes its bid")],
)
def test_a_bad_protocol_is_refused(options, message):
    with pytest.raises(ms.InputError, match=message):
        ms.audit(four_arms(), **options)


def test_a_lie_that_lost_on_average_is_nobody_s_best_lie():
    audit = ms.audit(small(budget=30, winners=2, arms={"count": 6, "rewards": "bernoulli"}))
    assert (audit.timed.gain < 0).any()
    assert (audit.gains.gain >= 0).all()
    assert audit.gains.lie.eq("none").equals(audit.gains.gain.eq(0))


def test_a_payoff_that_is_only_rounding_is_0():
    assert ms.audit(four_arms("optimal", budget=50)).gains.truthful_payoff.tolist() == [0] * 4


@pytest.mark.slow
def test_the_manual_s_forgetful_is_convicted_on_a_small_noisy_market(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "own-mechanism.md").read_text()
    (tmp_path / "forgetful.py").write_text(next(text for _, file, text in BLOCK.findall(page) if file))
    rule = ms.load_plugin(tmp_path / "forgetful.py").Forgetful
    audit = ms.audit(small(rule, budget=5000, arms={"count": 10, "rewards": "bernoulli"}))
    assert not verdicts(audit)["run_truthful"]
    assert audit.gains.gain_high.max() > 163  # what one constant bid is known to gain


class SharedSavings(ms.Mechanism):
    """After 50 rounds of trials, it auctions on frozen estimates, and shares a fifth of what that saves equally."""

    def start(self, setting):
        return {"estimates": np.ones(setting.arms), "saved": 0}

    @ms.step
    def clear(self, view, state, award):
        arms = len(view.bids)
        count = 0
        if view.round <= 50:
            for place in range(view.winners):
                arm = ((view.round - 1) * view.winners + place) % arms
                if view.available[arm]:
                    award.winners[count] = arm
                    award.payments[count] = view.max_cost
                    count += 1
            return count
        if view.round == 51:
            for arm in range(arms):
                state.estimates[arm] = (view.rewards[arm] + 1) / (50 * view.winners / arms + 2)
        count = ms.top_k(view, state.estimates, award)
        for place in range(count):
            state.saved += view.max_cost - award.payments[place]
        return count

    def finish(self, view, state, payments):
        payments[:] = 0.2 * state.saved / len(payments)


@pytest.mark.slow
def test_a_loser_that_gains_by_setting_the_price_is_found():
    """No constant bid gains here: the arm must learn its critical bid, and then just lose."""
    scenario = ms.Scenario(mechanisms=SharedSavings, seed=12, arms={"count": 5, "rewards": "bernoulli"}, winners=2)
    assert not verdicts(ms.audit(scenario.replace(rounds=400)))["run_truthful"]  # unclear would raise


CLOSE_RIVALS = {"count": 6, "rewards": "bernoulli", "mean": [0.4, 0.9], "cost": [0.2, 0.7]}


@pytest.mark.slow
def test_a_lie_that_pays_in_one_run_of_seven_is_found():
    """Arm a4 gains 3.3% of a winner's payoff by shading its bid in round 31, and most often loses a little by it."""
    scenario = ms.Scenario(mechanisms=Rota(close_call=1.25), arms=CLOSE_RIVALS, winners=2, rounds=500, seed=12)
    [lie] = ms.audit(scenario, arms="a4").shown_lies().itertuples()
    assert lie.gain == pytest.approx(0.77, abs=0.25)


@pytest.mark.slow
def test_a_lie_that_ends_a_spell_of_failures_is_found():
    """An arm that sits out one round after two failures in a row is never suspended for a third."""
    arms = {"count": 5, "rewards": "bernoulli", "mean": [0.5, 0.9], "cost": [0.1, 0.6]}
    audit = ms.audit(ms.Scenario(mechanisms=Rota(strikes=3), arms=arms, winners=2, rounds=200, seed=13))
    assert audit.shown_lies().plan[0].startswith("sit out a round after 2 rewards below its mean in a row")


@pytest.mark.slow
def test_a_rebate_that_the_held_out_runs_missed_still_counts():
    """This lie gains 1.5 in its first 300 runs, and loses 0.8 on average. The honest runs saw rebates of hundreds."""
    arms = {"count": 3, "rewards": "bernoulli"}
    [cell] = Grid(ms.Scenario(mechanisms="self-resampling", arms=arms, winners=1, rounds=100, seed=40_088)).cells
    [test] = confirm_lies(Market.of(cell.population, cell.mechanism), [(2, Plan.of((1, 0.5574)))])
    assert test.gains[:300].mean() > 1
    assert not test.convicted


@pytest.mark.slow
def test_the_gains_found_on_the_paper_s_market_are_those_of_the_last_release_or_nearly():
    gains = ms.audit({"seed": 3, "budget": 1e5}).gains.gain
    assert gains.notna().all()
    assert gains.sum() >= 0.97 * 9174
