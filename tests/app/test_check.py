"""A counterexample's runs against `check`'s own figures, and the Check view with no browser."""

from functools import partial

import numpy as np
import pytest
from app.lessons import LESSON

import market_sim as ms
from market_sim.app.market.playback import Playback
from market_sim.results.words import number, signed

FEW = {"kinds": ["steady", "budget", "turnover"], "markets": 12, "jobs": 1}


@pytest.fixture
def checked(viz, monkeypatch, open_page):
    """Opens the Check view on a mechanism, and presses its button. The check draws only a few markets."""
    monkeypatch.setattr("market_sim.app.views.check.check", partial(ms.check, **FEW))

    def checked(mechanism):
        page = open_page(LESSON.replace(mechanisms=[mechanism]))
        page.open("Check")
        page.click("Find a counterexample")
        return page

    return checked


def test_the_steps_add_up_to_the_checks_own_gain():
    examples = ms.check("aucb", **FEW).examples
    assert len(examples) == 3
    for example in examples:
        playback = Playback(example)
        by_round = example.rounds.fillna(0)
        assert playback.gains[1:] == pytest.approx((by_round["lying"] - by_round["honest"]).cumsum())
        assert playback.gains[-1] == pytest.approx(example.gain)
        assert playback.lie_begins <= playback.lie_pays
        assert playback.gains[playback.lie_pays - 1] <= 0 < playback.gains[playback.lie_pays :].min()


def test_each_step_shows_the_two_ledgers_of_the_smallest_counterexample(checked):
    page = checked("aucb")
    example = ms.check("aucb", **FEW).counterexample()
    assert example.summary() in page.text
    titles = {"honest": "Everyone is honest", "lying": f"Arm {example.arm} lies"}
    scenarios = {"honest": example.scenario, "lying": example.scenario.replace(strategies=[example.lie])}
    ledgers = {run: ms.run(scenario, ledger=True, jobs=1).ledger for run, scenario in scenarios.items()}
    rounds_that_pay = []
    for round in range(1, len(example.rounds) + 1):
        if round > 1:
            page.click("Next round")
        for run, ledger in ledgers.items():
            card = page.card(titles[run])
            if "This run ended" in card.text:
                assert round > ledger["round"].max()
                continue
            paid = {arm: text for arm, text in zip(card.columns["Arm"], card.columns["Paid"], strict=True) if text}
            assert paid == ledger[ledger["round"] == round].set_index("arm")["payment"].map(number).to_dict()
        if "This is where the lie pays" in page.text:
            rounds_that_pay.append(round)
    page.shows({"Gain so far": signed(example.gain)})
    assert page.control("Next round").disabled

    page.click("Back")
    page.click("Where it pays")
    assert rounds_that_pay == [page.control("Round").position + 1]


def test_a_check_stands_until_the_mechanism_changes(checked):
    page = checked("aucb")
    page.enter("Seed", 4)
    assert page.cards("Everyone is honest")
    page.choose("Mechanism", "random")
    assert not page.cards("Everyone is honest")
    page.click("Find a counterexample")
    assert "no lie was found in" in page.text
    assert not page.cards("Everyone is honest")


def test_a_crash_is_stepped_up_to_the_round_in_which_it_comes(awkward_rules, checked):
    page = checked("gives-up")
    [title] = (title for title in page.control("Kind of market").groups[0][1] if title == "steady: it crashes")
    page.choose("Kind of market", title)
    page.slide("Round", 28)
    assert page.card("Everyone is honest").columns["Paid"][0] == "1"
    page.click("Next round")
    assert "The mechanism 'gives-up' failed in round 30" in page.card("Everyone is honest").text


@pytest.mark.slow
def test_a_lie_that_pays_in_a_lump_sum_pays_in_the_last_round(awkward_rules):
    example = ms.check("refunds-the-bid", **FEW).counterexample("steady", property="run_truthful")
    playback = Playback(example)
    assert playback.lie_pays == playback.rounds
    assert np.count_nonzero(playback.gains) == 1
    assert playback.gains[-1] == pytest.approx(example.gain)
