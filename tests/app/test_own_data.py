"""Uploaded files, with no browser."""

import gzip
import io
import json
from dataclasses import replace

import pandas as pd
import pytest

import market_sim as ms
from market_sim.app.exports import scenario_toml
from market_sim.app.presets import PRESETS
from market_sim.app.settings.choices import DATA, MECHANISM
from market_sim.app.settings.draft import Draft
from market_sim.app.settings.guessing import guess, guess_like, with_gold_file
from market_sim.app.settings.own_data import DRAWN, LOG, TABLE, WIDE
from market_sim.app.settings.setup import Setup
from market_sim.app.settings.uploads import NO_HEADER, Source, UploadedFile

GOOD = "worker,accuracy,rate\nann,0.9,12\nbo,0.5,45\ncy,0.7,20\n"


def source(content, name="mine.csv"):
    return Source.guessed(UploadedFile(name, content.encode() if isinstance(content, str) else content))


def guessed(content, name="mine.csv"):
    return guess(source(content, name))


def used(data):
    return Draft.of("default", None).changed(DATA, data)


def workbook(**sheets):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as writer:
        for name, rows in sheets.items():
            padded = pd.DataFrame(map(pd.Series, rows))
            padded.to_excel(writer, sheet_name=name.replace("_", " "), header=False, index=False)
    return content.getvalue()


@pytest.fixture
def arms_of(tmp_path):
    """Each arm's mean and cost, which must be the same on the page and in the scenario that the page hands out."""

    def arms_of(data):
        draft = used(data)
        assert draft.problem(DATA) == ""
        (tmp_path / "saved.toml").write_bytes(scenario_toml(draft.setup))
        on_page, saved = (
            dict(zip(market.names, zip(market.average_means, market.costs, strict=True), strict=True))
            for market in (draft.setup.population, Setup.opening(tmp_path / "saved.toml").population)
        )
        assert on_page == saved
        return on_page

    return arms_of


def means(arms):
    return {name: mean for name, (mean, _) in arms.items()}


def test_a_row_that_holds_a_known_word_is_not_taken_for_the_header(arms_of):
    staff = guessed("Employee,Role,Quality,Hourly rate\nAnn,Cook,0.9,12\nBo,Server,0.5,15\nCy,Host,0.7,14\n")
    assert staff.source.header_row == 1
    assert arms_of(staff.matched("cost", "Hourly rate")) == {"Ann": (0.9, 12), "Bo": (0.5, 15), "Cy": (0.7, 14)}

    rows = ["t1,ann,plain,cat,cat", "t1,bo,plain,dog,cat", "t2,cy,gold,dog,dog", "t2,ann,gold,cat,dog"]
    log = guessed("\n".join(["task_id,worker_id,task_type,answer,truth", *rows]))
    assert means(arms_of(log)) == {"ann": 0.5, "bo": 0, "cy": 1}


def test_any_column_can_be_the_cost_even_one_headed_bid(arms_of):
    data = guessed("worker,accuracy,bid\nann,0.9,0.6\nbo,0.5,0.3\n")
    assert used(data).problem(DATA) == "Not applied. Choose the column for “Cost”."
    assert arms_of(data.matched("cost", "bid")) == {"ann": (0.9, 0.6), "bo": (0.5, 0.3)}
    assert "Drawn uniformly, not measured: costs 0.1 to 1." in used(data.matched("cost", DRAWN)).setup.notes


def test_a_column_that_bears_a_roles_name_can_be_ignored(arms_of):
    words = guessed("arm,mean,cost,capacity\nann,0.9,0.6,full time\nbo,0.5,0.3,part time\n")
    assert arms_of(words) == {"ann": (0.9, 0.6), "bo": (0.5, 0.3)}
    assert "Columns ignored: 'capacity'." in used(words).setup.notes
    assert "mine.csv, row 2: capacity 'full time'" in used(words.matched("capacity", "capacity")).problem(DATA)

    numbers = guessed("arm,mean,cost,capacity\nann,0.9,0.6,3\nbo,0.5,0.3,4\n")
    assert used(numbers).setup.population.turnover.capacity.tolist() == [3, 4]
    assert used(numbers.matched("capacity", None)).setup.population.turnover.capacity is None


def test_other_columns_reach_plugins_unless_they_are_ignored():
    data = guessed("arm,mean,cost,team\nann,0.9,0.6,north\nbo,0.5,0.3,north\n")
    assert list(used(data).setup.population.columns) == ["team"]
    assert list(used(replace(data, ignored=("team",))).setup.population.columns) == []


def test_a_column_has_one_role():
    data = guessed("arm,mean,cost\nann,0.9,0.6\nbo,0.5,0.3\n").matched("mean", "cost")
    assert used(data).problem(DATA) == "Not applied. Choose the column for “Cost”."
    assert used(data.matched("cost", "mean")).setup.population.costs.tolist() == [0.9, 0.5]


def test_any_sheet_and_header_row_can_be_chosen(arms_of):
    header = ["arm", "mean", "cost"]
    book = workbook(
        Read_me=[["Ask Pat about these figures."]],
        May=[header, ["ann", 0.9, 0.6], ["bo", 0.5, 0.3], ["cy", 0.4, 0.7]],
        June=[["Staff in June"], [], header, ["ann", 0.8, 0.6], ["bo", 0.6, 0.3]],
    )
    first = source(book, "staff.xlsx")
    assert (first.top.sheets, first.sheet_name) == (["Read me", "May", "June"], "May")
    assert len(arms_of(guess(first))) == 3
    june = Source.guessed(first.file, "June")
    assert arms_of(guess(june)) == {"ann": (0.8, 0.6), "bo": (0.6, 0.3)}
    assert "staff.xlsx, sheet 'Read me': " in used(guess(Source.guessed(first.file, "Read me"))).problem(DATA)

    two_headers = source("who,how good,how dear\narm,mean,cost\nann,0.9,0.6\nbo,0.5,0.3\n")
    assert list(arms_of(guess(replace(two_headers, header_row=2)))) == ["ann", "bo"]


def test_a_file_with_no_header_is_matched_by_position(arms_of):
    bare = source("ann,0.9,0.6\nbo,0.5,0.3\n")
    assert bare.header_row == NO_HEADER
    data = guess(bare).matched("mean", "column 2").matched("cost", "column 3")
    assert arms_of(data) == {"ann": (0.9, 0.6), "bo": (0.5, 0.3)}


def test_an_encoding_can_be_given(arms_of):
    unread = source("arm,mean,cost\nѓѓ,0.9,0.6\nЃЃ,0.5,0.3\n".encode("cp1251"))
    assert used(guess(unread)).problem(DATA).endswith("Type its “Encoding”, or save it as UTF-8.")
    assert list(arms_of(guess(Source.guessed(unread.file, encoding="cp1251")))) == ["ѓѓ", "ЃЃ"]
    assert "nonsense" in used(guess(Source.guessed(unread.file, encoding="nonsense"))).problem(DATA)


def test_a_tables_names_and_strategies_survive_the_toml(tmp_path):
    data = guessed("arm,mean,cost,strategy,factor\n007,0.9,0.2,inflating,1.5\nw,0.5,0.3,,\nv,0.4,0.3,shading,\n")
    (tmp_path / "saved.toml").write_bytes(scenario_toml(used(data).setup))
    population = Setup.opening(tmp_path / "saved.toml").population
    assert (population.names, population.winners) == (["007", "w", "v"], 1)
    bids = [population.strategy(arm).bid(cost) for arm, cost in enumerate(population.costs)]
    assert bids == pytest.approx([0.3, 0.3, 0.24])


def test_a_log_of_answers_is_marked(arms_of):
    data = guessed("worker,item,label,gold\n01,a,cat,cat\n01,b,dog,cat\n2,a,cat,cat\n2,c,dog,\n")
    assert data.row_is == LOG
    assert "Rows left out, as they have no gold: 1 of 4." in used(data).setup.notes
    assert means(arms_of(data)) == {"01": 0.5, "2": 1}


def test_a_gold_that_may_mean_not_known_is_asked_about(arms_of):
    data = guessed("worker,answer,truth\nann,cat,cat\nann,cat,NA\nann,dog,NA\nbo,cat,cat\nbo,NA,dog\n")
    refusal = used(data).refused[DATA]
    assert refusal.key == "unknown"
    assert refusal.problem.endswith("type it under “Not known”.")
    assert means(arms_of(replace(data, unknown=("NA",))))["ann"] == 1
    assert means(arms_of(replace(data, unknown=())))["ann"] == pytest.approx(1 / 3)


def test_the_right_answers_can_be_in_a_second_file(arms_of):
    answers = guessed("worker,task,answer\nann,07,cat\nann,8,dog\nbo,07,dog\nbo,8,dog\n")
    data = with_gold_file(answers, source("task,truth\n07,cat\n8,dog\n", "truth.csv"))
    assert means(arms_of(data)) == {"ann": 1, "bo": 0.5}
    torn = with_gold_file(answers, source("task,truth\n07,cat\n07,dog\n8,dog\n", "truth.csv"))
    assert used(torn).problem(DATA).startswith("Not applied. truth.csv, row 3: ")


@pytest.mark.parametrize(
    "content",
    [
        "question,gpt-4,mixtral\n1,1,0\n2,1,1\n3,1,0\n4,0,0\n",
        "question,gpt-4,mixtral,gold\n1,a,b,a\n2,b,b,b\n3,c,a,c\n4,a,a,d\n",
    ],
)
def test_a_column_for_each_arm(arms_of, content):
    data = guessed(content)
    assert (data.row_is, data.arm_headings) == (WIDE, ("gpt-4", "mixtral"))
    assert means(arms_of(data)) == {"gpt-4": 0.75, "mixtral": 0.25}
    assert used(replace(data, arm_headings=())).problem(DATA) == "Not applied. Tick the columns that are arms."


RECORDS = [{"worker": "ann", "reward": 1}, {"worker": "bo", "reward": 0.5}, {"worker": "ann", "reward": 0}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.json", json.dumps(RECORDS)),
        ("log.jsonl", "\n".join(map(json.dumps, RECORDS))),
        ("log.v2.csv.gz", gzip.compress(pd.DataFrame(RECORDS).to_csv(index=False).encode())),
        ("log.parquet", pd.DataFrame(RECORDS).to_parquet()),
    ],
    ids=lambda value: value if str(value).startswith("log") else "",
)
def test_every_format_of_the_command_is_taken(arms_of, name, content):
    assert means(arms_of(guessed(content, name))) == {"ann": 0.5, "bo": 0.5}


def test_a_log_can_give_the_costs_or_leave_them_out(arms_of):
    data = guessed("worker;reward;cost;day\nann;0,5;10;mon\nbo;1;30,5;mon\nann;1;14;tue\n")
    assert arms_of(data) == {"ann": (0.75, 12), "bo": (1, 30.5)}
    assert all(cost <= 1 for _, cost in arms_of(data.matched("cost", DRAWN)).values())


def test_a_scheduler_needs_no_costs():
    draft = Draft.of("default", None).changed(MECHANISM, "greedy").changed(DATA, guessed(GOOD))
    assert (draft.refused, draft.setup.population.names) == ({}, ["ann", "bo", "cy"])


@pytest.mark.parametrize(("dearest", "proposed"), [(45, 50), (50, 50), (51, 60), (0.9, 1), (0.03, 0.03), (1200, 2000)])
def test_the_highest_cost_is_proposed(dearest, proposed):
    assert used(guessed(f"mean,cost\n0.9,{dearest}\n0.5,{dearest / 2}\n")).setup.scenario.max_cost == proposed


def test_costs_of_a_few_cents_get_a_budget_to_suit():
    data = guessed("arm,mean,cost\nann,0.9,0.03\nbo,0.5,0.02\ncy,0.7,0.05\n")
    setup = used(data).setup
    assert (
        "“Budget” was changed from 500,000 to 2,000, as that buys about as many rounds from your arms." in setup.notes
    )
    rounds, usual = (
        ms.run(one.replace(mechanisms="aucb"), jobs=1).runs["rounds"][0] for one in (setup.scenario, ms.Scenario())
    )
    assert usual / 2 < rounds < 2 * usual
    assert used(data).changed("budget", 70).setup.scenario.budget == 70


def test_a_small_budget_grows_to_try_every_arm():
    many = guessed("mean,cost\n" + "0.5,0.8\n" * 300)
    setup = Draft.of("small", {"winners": 2, "budget": 100, "arms": {"count": 5}}).changed(DATA, many).setup
    assert (len(setup.population), setup.scenario.budget) == (300, 3000)


def test_what_was_typed_for_the_file_stands_and_what_was_typed_before_it_does_not():
    data = guessed("Name,mean,cost\nann,4,12\nbo,5,45\ncy,1,20\n")
    assert data.row_is == TABLE
    draft = Draft.of("default", None).changed("max_cost", 2).changed("winners", 9).changed(DATA, data)
    assert "mine.csv, row 2: mean '4' is outside" in draft.problem(DATA)
    assert "Give the “Range of rewards”" in draft.problem(DATA)
    draft = draft.changed(DATA, replace(data, scale=[1, 5]))
    assert (draft.setup.scenario.max_cost, draft.setup.scenario.winners) == (50, 1)
    assert draft.changed("max_cost", 60).changed(DATA, replace(data, scale=[0, 5])).setup.scenario.max_cost == 60
    too_low = draft.changed("max_cost", 30).problem("max_cost")
    assert too_low.startswith("Not applied. mine.csv, row 3: cost '45'")
    assert too_low.endswith("Raise “Highest cost”.")
    assert not draft.changed(DATA, None).is_changed


def test_removing_a_bad_file_leaves_the_good_one_as_it_was_matched():
    good = used(guessed(GOOD).matched("cost", "rate")).changed("max_cost", 70)
    after = good.changed(DATA, guessed("arm,mean,cost\nx,7,1\n", "bad.csv"))
    assert after.problem(DATA).startswith("Not applied. bad.csv, row 2")
    after = after.without_shown_file()
    assert (after.refused, after.setup.settings) == ({}, good.setup.settings)
    assert not after.without_shown_file().is_changed


def test_a_file_can_be_brought_back_after_a_preset_or_another_file():
    good = used(guessed(GOOD).matched("cost", "rate")).changed("max_cost", 70)
    assert good.earlier_uploads == []
    preset = good.with_preset("small", PRESETS["A small, noisy auction"])
    other = good.changed(DATA, guessed("arm,mean,cost\nx,0.7,1\ny,0.2,1\n", "other.csv"))
    for draft in (preset, other, good.without_shown_file()):
        assert draft.earlier_uploads == ["mine.csv"]
        back = draft.with_earlier_upload("mine.csv").setup
        assert (back.population.costs.tolist(), back.scenario.max_cost) == ([12, 45, 20], 70)


def test_a_mended_copy_keeps_the_matching():
    broken = guessed(GOOD.replace("45", "lots")).matched("cost", "rate")
    assert used(broken).problem(DATA)
    assert used(guess_like(source(GOOD), broken)).setup.population.costs.tolist() == [12, 45, 20]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", b""),
        ("b.xlsx", b"junk"),
        ("c.parquet", b"junk"),
        ("../d", b"arm,mean\n"),
        ("e.json", b"{"),
        ("f.zip", b""),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_by_its_own_name(name, content):
    problem = used(guessed(content, name)).problem(DATA)
    assert problem.startswith(f"Not applied. {name}")
    assert "arms." not in problem
    assert "upload" not in problem
