"""The page in Chromium. Every test also fails on a console error, a traceback or a request off localhost."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import market_sim as ms
from market_sim.app.presets import PRESETS
from market_sim.plots.palette import SERVER_STATES
from market_sim.plots.runs import IDLE, server_states
from market_sim.results.audit import QUESTIONS
from market_sim.results.words import number

pytestmark = pytest.mark.xdist_group("browser")

HERE = Path(__file__).parent
LESSON = ms.Scenario.from_file(HERE / "lesson.toml")
ODD_NAMES = ["=1+1", "$x^$", "<b>x</b>", "{a|b}", "{{1+1}}", "{c}"]


def final_facts(scenario):
    own, baseline = ms.run(scenario, jobs=1).runs.itertuples()
    facts = {"Round": f"{own.rounds:,}", "Reward": number(own.reward), "Baseline's reward": number(baseline.reward)}
    if not scenario.has_auction:
        return facts | {"LP bound": number(own.lp_bound)}
    return facts | {"Spent": number(own.paid)}


def first_run(table):
    return table[table["run"] == 0]


def test_the_auction_shows_each_round_as_the_ledger_has_it(tab):
    results = ms.run(LESSON, ledger=True, jobs=1)
    ledger, arms = first_run(results.ledger), first_run(results.arms).set_index("arm")

    def check_ranking(round):
        title, pulls = f"The auction in round {round:,}", ledger[ledger["round"] == round]
        tab.sees(title)
        names, series = tab.chart(title)["xAxis"][1]["data"], tab.series(title)
        assert dict(zip(names[:3], series["payment"], strict=False)) == dict(
            zip(pulls["arm"], pulls["payment"], strict=True)
        )
        assert series["payment"][3:] == [None] * 5
        assert series["cost"] == series["bid"] == arms.loc[names, "cost"].tolist()
        scores = series["won"][:3] + series["lost"][3:]
        assert scores == sorted(scores, reverse=True)
        assert series["payment"][0] == pytest.approx(min(scores[0] * series["bid"][0] / scores[3], 1))
        assert "cut after 3" in tab.drawn_texts(title)

    tab.click("One round")
    tab.sees("8 arms hired, and not by score")
    for _ in range(4):
        tab.click("One round")
    tab.shows({"Round": "5", "Reward": number(ledger.loc[ledger["round"] <= 5, "reward"].sum())})
    check_ranking(5)

    tab.finish()
    tab.shows(final_facts(LESSON))
    check_ranking(ledger["round"].max())
    assert (
        tab.series("Estimates")["scatter"]
        == arms.assign(y=arms["reward"] / arms["pulls"])[["mean", "y"]].to_numpy().tolist()
    )
    tab.sees("Every arm bids its cost.")
    assert [line[-1] for line in tab.series("Reward").values()] == results.runs[["paid", "reward"]].to_numpy().tolist()
    tab.expect(tab.button("Play")).to_be_disabled()


def test_play_pause_speed_and_reset_while_playing(tab):
    tab.enter("Budget", "1e9")
    tab.button("Play").dblclick(delay=200)  # the second click lands on Pause
    tab.expect(tab.fact("Round")).to_have_text(re.compile(r"\d\d"))
    tab.slide("Speed", 7)
    tab.expect(tab.field("Speed")).to_contain_text("top")
    tab.expect(tab.fact("Round")).to_contain_text(",")
    tab.click("Pause")
    tab.settle()
    paused = tab.round()
    tab.shows({"Reward": number(ms.run(LESSON.replace(budget=1e9, rounds=paused)).runs["reward"][0])})
    tab.click("One round")
    tab.shows({"Round": f"{paused + 1:,}"})

    for start, before in (("Play", f"{paused + 1:,}"), ("Run to the end", "0")):
        tab.click(start)
        tab.expect(tab.fact("Round")).not_to_have_text(before)
        tab.click("Reset")
        tab.expect(tab.button("Play")).to_be_visible()
        tab.settle()
        assert tab.round() == 0
    tab.click("One round")
    tab.shows({"Round": "1", "Spent": "8"})


def test_every_control_changes_the_market_and_the_downloads_agree(tab, tmp_path):
    tab.control("Seed").fill("11")
    tab.expect(tab.field("Seed")).to_contain_text("Enter")
    typed = {"Seed": 11, "Arms": 12, "Winners a round": 4, "Budget": 3000, "Highest cost": 2, "Round limit": 5000}
    for label, value in (typed | {"Delay": "2 to 3"}).items():
        tab.enter(label, value)
    tab.choose("Mechanism", "epsilon-first")
    tab.enter("epsilon", 0.25)
    tab.choose("Baseline", "aucb")
    tab.choose("Rewards", "bernoulli")
    tab.slide("inflating", 5)
    tab.enter("factor", 1.5)
    tab.slide("shading", 10)
    tab.expect(tab.field("shading")).to_contain_text("50%")
    tab.sees("6 shading")
    tab.expect(tab.control("Preset")).to_have_value("(your changes)")
    expected = ms.Scenario(
        mechanisms=[{"name": "epsilon-first", "epsilon": 0.25}, "aucb"],
        arms={"count": 12, "delay": [2, 3], "rewards": "bernoulli"},
        strategies=[{"name": "shading", "share": 0.5}, {"name": "inflating", "share": 0.25, "factor": 1.5}],
        **{"seed": 11, "winners": 4, "budget": 3000, "max_cost": 2, "rounds": 5000},
    )
    tab.finish()
    tab.shows(final_facts(expected))
    results = ms.run(expected, jobs=1)

    toml = tab.download("Scenario", tmp_path)
    subprocess.run(
        [sys.executable, "-m", "market_sim", "run", toml, "--out", tmp_path / "cli"], cwd=HERE.parents[1], check=True
    )
    pd.testing.assert_frame_equal(ms.load(tmp_path / "cli").runs, results.runs)
    for _ in range(2):  # the same file can be had twice
        zipfile.ZipFile(tab.download("Tables", tmp_path)).extractall(tmp_path / "page")
    pd.testing.assert_frame_equal(ms.load(tmp_path / "page").arms, results.arms)


def test_a_bad_setting_is_explained_beside_its_control(tab):
    tab.click("One round")
    tab.shows({"Round": "1"})
    bad = [
        ("Winners a round", "99", "more than the 8 arms"),
        ("Budget", "5", "too small for 'aucb'"),
        ("Seed", "<i>one</i>", "<i>one</i>"),
        ("Highest cost", "nan", "“Highest cost” should be a finite number"),
        ("Arms", "50,000", "at most 2,000 arms"),
        ("Round limit", "-1", "“Round limit” should be at least 1, not -1"),
        ("Delay", "4 to 2", "low end first"),
    ]
    for label, text, message in bad:
        tab.enter(label, text)
        tab.refuses(label, message)
        tab.expect(tab.control(label)).to_have_value(text)
    tab.click("One round")
    tab.shows({"Round": "2"})

    tab.click("Reset")
    tab.expect(tab.page.get_by_role("alert")).to_have_count(0)
    tab.expect(tab.control("Budget")).to_have_value("1,500")
    tab.slide("inflating", 15)
    tab.slide("shading", 15)
    tab.refuses("shading", "more than 100%")
    tab.slide("inflating", 0)
    tab.sees("6 shading, 2 truthful")
    tab.finish()
    tab.shows(final_facts(LESSON.replace(strategies=[{"name": "shading", "share": 0.75}])))


def test_servers_show_the_schedule_greedy_and_the_bound(tab):
    tab.click("Servers")
    tab.click("Open “Servers: learning the means”")
    scenario = PRESETS["Servers: learning the means"]
    results = ms.run(scenario, ledger=True, jobs=1)
    tab.click("One round")
    tab.shows({"Round": "1"})
    assert sum(state != IDLE for *_, state in tab.series("The schedule")["heatmap"]) == 1
    tab.finish()
    tab.shows(final_facts(scenario))

    arms = first_run(results.arms).sort_values("mean", ascending=False)
    states = server_states(first_run(results.ledger), arms["arm"].tolist(), 20_000 - 47, 20_000)
    cells = tab.series("The schedule")["heatmap"]
    assert len(cells) == states.size
    assert all(states[row, column] == state for column, row, state in cells)
    best = arms.iloc[0]
    state = list(SERVER_STATES)[states[0, 0]]
    words = f"{best['arm']} mean {best['mean']:.2f}, delay {best['delay']:g} round 19,953: {state}"
    tab.expect(tab.tip("The schedule", 0, 0)).to_have_text(words)
    assert tab.series("Utilisation")["bar"] == pytest.approx((100 * arms["utilisation"]).tolist())
    ends = {name: 20_000 * line[-1][1] for name, line in tab.series("Reward").items()}
    rewards = dict(zip(results.runs["mechanism"], results.runs["reward"], strict=True))
    assert ends == pytest.approx(rewards | {"LP bound": results.runs["lp_bound"][0]})

    for view in ("Auction", "Be an arm", "Audit"):
        tab.click(view)
        tab.sees("A scheduler reads no bid")


def test_aucb_is_truthful_in_the_round_and_not_over_the_run(tab):
    tab.click("Be an arm")
    tab.expect(tab.card("In round")).to_contain_text("No bid tried beats your cost in this round")
    tab.expect(tab.card("Over the whole run")).to_contain_text("Lying pays over the run")

    for _ in range(3):
        tab.click("One round")
    ledger = first_run(ms.run(LESSON, ledger=True, jobs=1).ledger)
    pull = ledger[(ledger["round"] == 3) & (ledger["payment"] < 0.9)].iloc[0]
    tab.choose("You are arm", pull["arm"])
    tab.shows({"Your payoff": number(pull["payment"] - pull["cost"]), "Gain": "0"}, "In round 3")

    tab.slide("Your bid", 189)
    tab.expect(tab.field("Your bid")).to_contain_text("0.95")
    tab.shows({"Your payoff": "0", "Gain": number(pull["cost"] - pull["payment"])}, "In round 3")
    lie = ms.deviate(LESSON.replace(mechanisms="aucb"), pull["arm"], [0.95], jobs=1).query("replication == 0").iloc[0]
    honest = number(lie["payoff"] - lie["gain"])
    facts = {"Your payoff": number(lie["payoff"]), "If honest": honest, "Gain": number(lie["gain"], "+")}
    tab.shows(facts, "Over the whole run")
    tab.click("Bid my cost")
    tab.shows({"Your payoff": honest, "Gain": "0"}, "Over the whole run")

    tab.choose("Mechanism", "optimal")  # it pays the bids
    tab.choose("You are arm", ledger["arm"].mode()[0])
    tab.expect(tab.card("In round")).to_contain_text("Lying pays in this round")


def test_the_audit_can_be_cancelled_and_its_best_lie_can_be_played(tab, tmp_path):
    tab.enter("Budget", "1e9")
    tab.click("Audit")
    tab.sees(re.compile(r"It should take about \d+ (minutes|hours)"))
    tab.click("Run the audit")
    tab.click("Cancel")
    tab.sees("Cancelled.")

    tab.enter("Budget", "2e6")
    tab.click("Run the audit")
    tab.sees(re.compile(r"Proved so far, under aucb: arm a\d+ gains"))

    tab.enter("Budget", "1500")
    tab.sees("It should take a few seconds")
    tab.click("Run the audit")
    alone = LESSON.replace(mechanisms="aucb")
    audit = ms.audit(alone, jobs=1)
    assert set(audit.verdicts["holds"]) == {True, False}
    for verdict in audit.verdicts.itertuples():
        card = tab.card(QUESTIONS[verdict.property])
        tab.expect(card.locator(".verdict")).to_have_text("Yes, as tested" if verdict.holds else "No")
        tab.expect(card).to_contain_text(verdict.evidence)
    lies = audit.gains.query("lie != 'none'").sort_values("gain", ascending=False)
    proved = [gain for gain in tab.series("Who gains")["proved"] if gain is not None]
    assert proved == lies.loc[lies["profitable"], "gain"].tolist()
    tab.expect(tab.column("Who gains", "Best lie")).to_have_text(lies["plan"].tolist())
    zipfile.ZipFile(tab.download("Audit tables", tmp_path)).extractall(tmp_path / "audit")
    pd.testing.assert_frame_equal(ms.load(tmp_path / "audit").gains, audit.gains)

    best = lies.iloc[0]
    tab.click("Be an arm")
    tab.choose("You are arm", best["arm"])
    tab.expect(tab.field("You are arm")).to_contain_text(f"cost {number(best['cost'])}")
    tab.click("Play the audit's best lie")
    tab.sees(f"You play the audit's best lie: {best['plan']}")
    replayed = ms.run(alone.replace(strategies=[audit.lie(best["arm"])]), jobs=1).arms.set_index("arm")
    tab.shows({"Your payoff": number(replayed.at[best["arm"], "payoff"])}, "Over the whole run")

    tab.click("Audit")
    findings = tab.page.locator(".cards.wide")
    tab.expect(findings).to_contain_text(best["plan"])
    first = findings.text_content()
    tab.click("Try harder")
    tab.expect(findings).not_to_have_text(first)
    zipfile.ZipFile(tab.download("Audit tables", tmp_path)).extractall(tmp_path / "harder")
    assert ms.load(tmp_path / "harder").about["options"]["effort"] == 4

    tab.enter("Seed", 4)  # the verdicts were of another market
    tab.sees("Run the audit")
    tab.expect(tab.card("Who gains")).to_have_count(0)


def test_an_audit_that_cannot_tell_says_so_and_can_try_harder(tab):
    for label, value in {"Round limit": 3, "Winners a round": 1, "Arms": 2}.items():
        tab.enter(label, value)
    tab.choose("Mechanism", "lottery")
    tab.click("Audit")
    tab.sees("Audit lottery")
    tab.click("Run the audit")
    card = tab.card(QUESTIONS["run_truthful"])
    tab.expect(card.locator(".verdict")).to_have_text("Unclear")
    assert set(tab.page.locator(".finding .verdict").all_inner_texts()) == {"Yes, as tested", "No", "Unclear"}
    tab.expect(tab.column("Who gains", "Gains?")).to_have_text(["unclear"])
    tab.sees("With 4 times the work, it should take")
    tab.click("Try harder")
    tab.click("Cancel")
    tab.sees("Cancelled.")
    tab.expect(card.locator(".verdict")).to_have_text("Unclear")  # the first audit stands


def test_an_uploaded_table_is_checked_and_its_names_stay_text(tab, tmp_path):
    tab.upload("<u>mine.csv", b"arm,mean,cost\nw1,0.5,0.2\nw2,7,0.3\n")
    tab.refuses("Upload your arms", "<u>mine.csv, row 3: mean '7' is outside 0 to 1")
    tab.upload("huge.csv", bytes(5_000_001))
    tab.refuses("Upload your arms", "huge.csv: the file is past the app's limit")

    table = pd.DataFrame(
        {"arm": ODD_NAMES, "mean": [0.9, 0.8, 0.7, 0.6, 0.5, 0.4], "cost": 0.3, "delay": [2, 1, 1, 1, 1, 1]}
    )
    tab.upload("odd.csv", table.to_csv(index=False, sep=";", decimal=",").encode())
    tab.sees("Using odd.csv")
    tab.enter("Highest cost", 1)
    tab.finish()
    expected = LESSON.replace(arms={"table": table}, max_cost=1)
    tab.shows(final_facts(expected))
    assert final_facts(ms.Scenario.from_file(tab.download("Scenario", tmp_path))) == final_facts(expected)
    assert b"'=1+1" in zipfile.ZipFile(tab.download("Tables", tmp_path)).read("arms.csv")

    assert set(ODD_NAMES[1:]) <= set(tab.drawn_texts("The auction"))
    for position, name in enumerate(ODD_NAMES):
        tab.expect(tab.tip("Estimates", 1, position)).to_contain_text(name)
    assert sorted(tab.column("The arms in round", "Arm").all_inner_texts()) == sorted(ODD_NAMES)
    tab.click("Servers")
    assert set(ODD_NAMES) <= set(tab.drawn_texts("The schedule"))
    tab.click("Be an arm")
    tab.expect(tab.control("You are arm").locator("option")).to_have_text(ODD_NAMES)
    tab.click("Audit")
    tab.click("Run the audit")
    tab.expect(tab.card("Who gains").locator("table")).to_contain_text("<b>x</b>")
    tab.expect(tab.page.locator(".market-sim b")).to_have_count(0)


def test_two_browsers_have_separate_markets(tab, open_tab, address):
    other = open_tab(address, width=900)
    other.choose("Preset", "A small, noisy auction")
    tab.click("One round")
    other.finish()
    other.shows(final_facts(PRESETS["A small, noisy auction"]))
    assert tab.round() == 1
    tab.expect(tab.control("Arms")).to_have_value("8")
    tab.finish()
    tab.shows(final_facts(LESSON))
    assert other.page.locator(".main").evaluate("main => main.scrollWidth <= main.clientWidth")


def test_plain_python_plugins_run_and_a_bad_bid_stops_only_the_market(tab):
    tab.slide("greedier", 10)
    tab.sees("4 greedier")
    tab.finish()
    rules = ms.load_plugin(HERE / "plain_rules.py")
    try:
        runs = ms.run(LESSON.replace(strategies=[{"name": rules.Greedier, "share": 0.5}]), "mesa", jobs=1).runs
    finally:
        for name in ("greedier", "tiring"):
            del ms.ConstantStrategy.registry[name]
    tab.shows({"Reward": number(runs["reward"][0]), "Baseline's reward": number(runs["reward"][1])})

    tab.enter("Budget", 50_000)
    tab.slide("tiring", 5)
    tab.sees("2 tiring")
    tab.click("Run to the end")
    tab.expect(tab.page.locator(".notice.problem")).to_contain_text("(strategy 'tiring') bid -1.0 in round 5000")
    tab.slide("tiring", 0)
    tab.click("One round")
    tab.shows({"Round": "1"})


def test_the_teachers_page_runs_under_solara_run(browsing, open_tab, tmp_path):
    with browsing.serving(browsing.documented_command("scenarios/app.py"), tmp_path / "log") as address:
        browsing.check_that_strangers_are_refused(address)
        tab = open_tab(address)
        tab.choose("Preset", "Cai inflates")
        tab.sees("1 inflating")
        tab.finish()
        arms = ms.run(ms.Scenario.from_file(tab.download("Scenario", tmp_path)), jobs=1).arms
        tab.click("Jobs")
        assert tab.series("Who gets the work?")["bar"] == first_run(arms)["pulls"].tolist()
        tab.page.close()
