"""Uploaded files, with no browser."""

from dataclasses import replace

import pytest

import market_sim as ms
from market_sim.app.exports import scenario_toml
from market_sim.app.settings.choices import DATA
from market_sim.app.settings.draft import Draft
from market_sim.app.settings.own_data import DRAWN, LOG, OwnData, UploadedFile
from market_sim.app.settings.setup import Setup
from market_sim.app.work import explain

pytestmark = pytest.mark.xdist_group("browser")


def guessed(text):
    return OwnData.guessed(UploadedFile("mine.csv", text.encode()))


def used(data):
    return Draft.of("default", None).changed(DATA, data)


def saved_and_opened(setup, folder):
    (folder / "saved.toml").write_bytes(scenario_toml(setup))
    return Setup.opening(folder / "saved.toml").population


def test_a_tables_names_and_strategies_survive_the_toml(tmp_path):
    data = guessed("arm,mean,cost,strategy,factor\n007,0.9,0.2,inflating,1.5\nw,0.5,0.3,,\nv,0.4,0.3,shading,\n")
    population = saved_and_opened(used(data).setup, tmp_path)
    assert (population.names, population.winners) == (["007", "w", "v"], 1)
    bids = [population.strategy(arm).bid(cost) for arm, cost in enumerate(population.costs)]
    assert bids == pytest.approx([0.3, 0.3, 0.24])


def test_a_log_of_answers_is_marked_and_survives_the_toml(tmp_path):
    data = guessed("worker,item,label,gold\n01,a,cat,cat\n01,b,dog,cat\n2,a,cat,cat\n2,c,dog,\n")
    setup = used(data).setup
    assert data.row_is == LOG
    assert "Rows left out, as they have no gold: 1 of 4." in setup.notes
    for population in (setup.population, saved_and_opened(setup, tmp_path)):
        assert dict(zip(population.names, population.average_means, strict=True)) == {"01": 0.5, "2": 1}


def test_a_log_can_give_the_costs(tmp_path):
    setup = used(guessed("worker;reward;cost;day\nann;0,5;10;mon\nbo;1;30,5;mon\nann;1;14;tue\n")).setup
    assert saved_and_opened(setup, tmp_path).costs.tolist() == setup.population.costs.tolist() == [12, 30.5]
    assert {"Each arm's cost is the mean of its rows.", "Columns not read: 'day'."} <= set(setup.notes)


def test_a_column_that_may_be_the_cost_is_asked_about():
    data = guessed("Name;mean;rate\nann;0,9;12\nbo;0,5;45\n")
    assert used(data).problem(DATA) == "Not applied. Choose the column for “Cost”."
    assert used(data.matched("cost", "rate")).setup.population.costs.tolist() == [12, 45]
    assert "Drawn uniformly, not measured: costs 0.1 to 1." in used(data.matched("cost", DRAWN)).setup.notes


@pytest.mark.parametrize(("dearest", "proposed"), [(45, 50), (50, 50), (51, 60), (0.9, 1), (0.03, 0.03), (1200, 2000)])
def test_the_highest_cost_is_proposed(dearest, proposed):
    assert used(guessed(f"mean,cost\n0.9,{dearest}\n0.5,{dearest / 2}\n")).setup.scenario.max_cost == proposed


def test_what_was_typed_for_the_file_stands_and_what_was_typed_before_it_does_not():
    data = guessed("Name,mean,cost\nann,4,12\nbo,5,45\ncy,1,20\n")
    draft = Draft.of("default", None).changed("max_cost", 2).changed("winners", 9).changed(DATA, data)
    assert "mine.csv, row 2: mean '4' is outside 0 to 1. Give the “Range of rewards”." in draft.problem(DATA)
    draft = draft.changed(DATA, replace(data, scale=[1, 5]))
    assert (draft.setup.scenario.max_cost, draft.setup.scenario.winners) == (50, 1)
    assert draft.changed("max_cost", 60).changed(DATA, replace(data, scale=[0, 5])).setup.scenario.max_cost == 60
    assert "cost '45' should be above 0, and at most “Highest cost” (30)" in draft.changed("max_cost", 30).problem(
        "max_cost"
    )
    assert not draft.changed(DATA, None).is_changed


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", b""), ("b.xlsx", b"junk"), ("c.parquet", b"junk"), ("../d", b"1,2\n3,4\n")]
)
def test_a_file_that_cannot_be_read_is_refused_by_its_own_name(name, content):
    with pytest.raises(ms.InputError) as refused:
        UploadedFile(name, content)
    assert explain(refused.value).startswith(f"{name}: ")
    assert "arms." not in explain(refused.value)
