"""Everyday jobs in Chromium: right answers, one's own data, and no dead end."""

from pathlib import Path

import pytest

import market_sim as ms
from market_sim.app.presets import PRESETS
from market_sim.results.words import number, percent

pytestmark = pytest.mark.xdist_group("browser")

LESSON = ms.Scenario.from_file(Path(__file__).with_name("lesson.toml"))


def only_run(scenario, **changes):
    return ms.run(scenario.replace({"mechanisms": scenario.mechanisms[0], **changes}), ledger=True, jobs=1)


def test_a_strategy_is_set_against_the_same_arms_being_honest_whichever_slider_moves_first(tab):
    tab.choose("Preset", "The AUCB paper's market")
    tab.expect(tab.control("Arms")).to_have_value("60")
    for strategy in ("inflating", "shading"):
        tab.slide(strategy, 5)
        tab.sees(f"15 {strategy}")
    tab.finish()
    tab.shows({"Reward": "954,287"})
    tab.expect(tab.tip("Does lying pay?", 0, 1)).to_contain_text("payoff 3,950, against 4,490 if honest")
    assert tab.series("Does lying pay?")["bar"] == pytest.approx([3060.25 - 2932.30, 3949.61 - 4490.18], abs=0.02)

    tab.choose("Preset", "The AUCB paper's market")
    for strategy in ("shading", "inflating"):
        tab.expect(tab.field(strategy)).to_contain_text("0%")
        tab.slide(strategy, 5)
        tab.sees(f"15 {strategy}")
    tab.finish()
    tab.shows({"Reward": "954,287"})


def test_the_first_screen_says_what_a_newcomer_needs(tab):
    tab.sees("An arm is a worker")
    tab.expect(tab.note("Round")).to_have_text(f"of {only_run(LESSON).runs['rounds'][0]:,}")
    for name in ("Upload your arms", "Tables", "Scenario"):
        tab.expect(tab.button(name)).to_be_in_viewport(ratio=1)

    tab.click("One round")
    tab.shows({"Round": "1", "Spent": "8"})
    assert not any("cut" in (text or "") for text in tab.drawn_texts("The auction in round 1"))  # all were hired
    own, baseline = (ledger for _, ledger in ms.run(LESSON, ledger=True, jobs=1).ledger.groupby("run"))
    so_far = baseline.groupby("round")[["payment", "reward"]].sum().cumsum().set_index("payment")["reward"]
    at_same_spending = so_far.reindex([*so_far.index, 8]).sort_index().interpolate("index")[8]
    lead = own.loc[own["round"] == 1, "reward"].sum() / at_same_spending - 1
    tab.shows({"Baseline's reward": number(at_same_spending)})
    tab.expect(tab.note("Reward")).to_have_text(f"{percent(lead, '+')} on the baseline")

    tab.enter("Budget", "100,000")
    tab.expect(tab.note("Spent")).to_have_text("of 100,000")
    tab.choose("Mechanism", "optimal")  # it pays the costs, so every payoff is zero but for rounding
    tab.shows({"Round": "0"})
    tab.finish()
    tab.expect(tab.column("The arms in round", "Payoff")).to_have_text(["0"] * 8)
    tab.click("Be an arm")
    tab.shows({"Your payoff": "0", "If honest": "0"}, "Over the whole run")


def test_my_workers_are_shown_by_name_with_every_note(tab):
    tab.enter("Arms", 2)
    tab.refuses("Arms", "more than the 2 arms")
    names = [f"Worker number {number}" for number in range(30)]
    rows = [f"{name},{0.3 + at / 50:.2f},{12 + at % 12 * 3},north" for at, name in enumerate(names)]
    tab.enter("Budget", "50,000")
    tab.upload("workers.csv", "\n".join(["Name,mean,cost,team", *rows]).encode())
    tab.sees("“Highest cost” was changed from 1 to 50")
    for note in ("Rewards have no noise", "reads: team"):
        tab.sees(note)
    tab.expect(tab.control("Name")).to_have_value("Name")
    tab.expect(tab.control("Arms")).to_have_value("30")
    tab.expect(tab.page.get_by_role("alert")).to_have_count(0)

    tab.click("Done")
    tab.shows({"Round": "0"})
    tab.button("One round").dblclick()
    tab.sees("The auction in round 2")
    assert set(names) <= set(tab.drawn_texts("The auction in round 2"))
    table = tab.card("The arms in round 2")
    table.get_by_role("button", name="Arm").click()
    tab.expect(tab.column("The arms in round 2", "Arm")).to_have_text(names)
    table.get_by_role("button", name="Cost").click()
    costs = sorted((12 + at % 12 * 3 for at in range(30)), reverse=True)
    tab.expect(tab.column("The arms in round 2", "Cost")).to_have_text(list(map(str, costs)))

    tab.upload("ratings.csv", b"who,stars\nann,5\nbo,2\nann,4\ncy,1\nbo,2\n")
    tab.refuses("Upload your arms", "Choose the column for “Reward”")
    tab.expect(tab.control("Each row is")).to_have_value("one observation")
    tab.choose("Reward", "stars")
    tab.refuses("Upload your arms", "stars '5' is outside 0 to 1. Give the “Range of rewards”")
    tab.enter("Range of rewards", "1 to 5")
    for note in ("“Winners a round” was changed from 3 to 1", "own 5 observations", "Arms with few observations"):
        tab.sees(note)
    tab.shows({"Round": "0"})
    tab.click("One round")
    tab.expect(tab.column("The arms in round 1", "True mean")).to_have_text(["0.875", "0.25", "0"])
    tab.click("Remove the file")
    tab.expect(tab.control("Arms")).to_have_value("8")


def test_a_baseline_that_hires_nobody_leaves_the_run_alone(tab, tmp_path):
    tab.click("One round")
    tab.shows({"Round": "1"})
    tab.choose("Baseline", "flat-price")
    tab.enter("its price", 0.001)
    tab.sees("The baseline stopped. Under 'flat-price' the budget would never be spent")
    tab.shows({"Round": "1", "Baseline's reward": "–"})
    tab.finish()
    tab.shows({"Reward": number(only_run(LESSON).runs["reward"][0])})

    with tab.page.expect_download() as download:
        tab.button("Tables").dblclick(delay=60)
    assert download.value.suggested_filename == "tables.zip"


def test_plugins_get_their_boxes_and_are_named_when_they_fail(tab):
    tab.choose("Mechanism", "set-wage")
    tab.refuses("Mechanism", "“wage” is missing")
    tab.enter("wage", 0.75)
    tab.slide("adds-margin", 5)
    tab.enter("margin", 0.1)
    tab.sees("2 adds-margin")
    tab.expect(tab.page.get_by_role("alert")).to_have_count(0)
    tab.click("One round")
    tab.shows({"Round": "1", "Spent": "0.75"})

    for mechanism, fragile, culprit in (("gives-up", 0, "mechanism 'gives-up'"), ("aucb", 5, "strategy 'fragile'")):
        tab.choose("Mechanism", mechanism)
        tab.slide("fragile", fragile)
        tab.expect(tab.field("fragile")).to_contain_text(f"{5 * fragile}%")
        tab.shows({"Round": "0"})
        tab.click("One round")
        tab.shows({"Round": "1"})
        tab.click("Run to the end")
        tab.expect(tab.page.locator(".notice.problem")).to_contain_text(f"The {culprit} failed in round 30 (")
        tab.shows({"Round": "29"})


def test_a_finished_run_and_its_audit_are_kept_until_the_market_changes(tab):
    tab.finish()
    tab.click("Audit")
    tab.button("Run the audit").dblclick(delay=60)
    tab.sees("Who gains")
    tab.enter("Budget", "1500.0")
    tab.enter("Delay", "1")
    tab.choose("Baseline", "random")
    tab.click("Auction")
    runs = ms.run(LESSON.replace(mechanisms=["aucb", "random"]), jobs=1).runs
    tab.shows({"Round": f"{runs['rounds'][0]:,}", "Baseline's reward": number(runs["reward"][1])})
    tab.click("Audit")
    tab.sees("Who gains")

    tab.choose("Mechanism", "greedy")
    tab.expect(tab.control("Round limit")).to_have_value("10,000")
    tab.choose("Mechanism", "aucb")
    tab.expect(tab.control("Round limit")).to_have_value("")
    tab.expect(tab.control("Baseline")).to_have_value("random")


def test_an_arm_starts_from_its_own_strategy_and_can_sit_out(tab):
    tab.slide("inflating", 20)
    tab.sees("8 inflating")
    scenario = LESSON.replace(strategies="inflating")
    live = only_run(scenario)
    arm = live.arms.nlargest(1, "pulls").iloc[0]

    def payoff_of(**strategy):
        arms = only_run(scenario, strategies=[strategy | {"arms": [arm["arm"]]}, "inflating"]).arms
        return number(arms.set_index("arm").at[arm["arm"], "payoff"])

    tab.click("Be an arm")
    tab.choose("You are arm", arm["arm"])
    tab.expect(tab.field("Your bid")).to_contain_text(number(1.25 * arm["cost"]))
    tab.shows({"Your payoff": number(arm["payoff"]), "If honest": payoff_of(name="truthful")}, "Over the whole run")

    wait = live.runs["rounds"][0] // 2
    tab.slide("Sit out first", 20)
    tab.expect(tab.field("Sit out first").locator(".value")).to_have_text(f"{wait:,} rounds")
    tab.sees(f"if you sit out {wait:,} rounds")
    tab.slide("Your bid", 99)
    tab.sees("you bid 0.5 in this round")
    tab.click("Auction")
    tab.sees("Does lying pay?")
    tab.click("Be an arm")
    tab.shows({"Your payoff": payoff_of(name="timed", bids=[[1, "abstain"], [wait + 1, 0.5]])}, "Over the whole run")

    tab.enter("Delay", 100_000)
    tab.enter("Round limit", 5)
    tab.expect(tab.card("In round 5")).to_contain_text("as you are blocked. Play on")
    tab.click("Run to the end")
    tab.expect(tab.card("In round 5")).to_contain_text("The run is over")


def test_the_pictures_of_a_changing_market_agree_with_its_ledger(tab):
    tab.click("Over time")
    tab.click("Open “Workers who come and go”")
    tab.choose("World", "drifting")
    tab.enter("every", 500)
    changes = {"Joins in round": "1 to 200", "Leaves in round": "300-900", "Presence": "80%", "Capacity": 250}
    for label, value in (changes | {"Quality floor": 0.4}).items():
        tab.enter(label, value)
    tab.settle()
    tab.finish()
    scenario = PRESETS["Workers who come and go"].replace(
        world={"name": "drifting", "every": 500},
        min_quality=0.4,
        arms={"count": 24, "joins": [1, 200], "leaves": [300, 900], "presence": 0.8, "capacity": 250},
    )
    results = only_run(scenario)
    tab.shows({"Reward": number(results.runs["reward"][0])})

    there = tab.chart("Who is there")
    rounds, names = [int(round.replace(",", "")) for round in there["xAxis"][0]["data"]], there["yAxis"][0]["data"]
    words, ledger = there["series"][0]["tips"]["values"], results.ledger[results.ledger["round"].isin(rounds)]
    hired = {
        (rounds[at], names[arm]) for at, arm, status in there["series"][0]["data"] if words[str(status)] == "hired"
    }
    assert hired == set(zip(ledger["round"], ledger["arm"], strict=True))
    # An arm only ever takes on a mean that some arm started with.
    cells, first = tab.series("True quality")["heatmap"], results.arms.set_index("arm")["mean"].round(3)
    assert {mean for *_, mean in cells} <= set(first)
    assert any(mean != first[names[arm]] for _, arm, mean in cells)


def test_every_view_fits_a_phone(open_tab, address):
    tab = open_tab(address, width=390)
    tab.choose("Preset", "An auction among servers")
    tab.enter("Capacity", 100)
    tab.settle()
    tab.finish()
    views = {"Servers": "Utilisation", "Over time": "Who is there", "Be an arm": "Your bid", "Audit": "Run the audit"}
    for view, sight in (views | {"Auction": "Estimates"}).items():
        tab.click(view)
        tab.sees(sight)
        parts = tab.page.locator(".market-sim .panel, .market-sim .v-btn")
        assert max(parts.evaluate_all("parts => parts.map(part => part.getBoundingClientRect().right)")) <= 390, view
