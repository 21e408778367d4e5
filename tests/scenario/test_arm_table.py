"""What the columns of an arms table mean."""

import numpy as np
import pandas as pd
import pytest
from support import market

import market_sim as ms
from market_sim.scenario.arm_table import load_arm_table

TWO = {"mean": [0.9, 0.5], "cost": [0.4, 0.2]}
JOBS = {"arm": list("xxyy"), "job_type": list("pqpq"), "mean": [0.5] * 4, "cost": [0.2] * 4}


def load(table, **arms):
    return load_arm_table(market(table, arms=arms))


@pytest.mark.parametrize("heading", ["worker", "Name"])
def test_the_only_column_of_distinct_text_names_the_arms(heading):
    table = load({"id": [7, None], "town": ["Oslo", "Oslo"], heading: ["ann", "bo"], **TWO})
    assert (table.names, table.headings["arm"], list(table.other_columns)) == (["ann", "bo"], heading, ["id", "town"])
    assert f"The arms' names are taken from the column '{heading}'." in table.notes


def test_names_come_from_an_index_and_go_with_job_types():
    assert load(pd.DataFrame(TWO, ["ann", "bo"])).names == ["ann", "bo"]
    assert load(pd.DataFrame(JOBS).rename(columns={"arm": "server"})).names == ["x", "y"]


def test_names_are_not_guessed_among_several_columns():
    table = load({"name": ["ann", "bo"], "town": ["Oslo", "Rome"], **TWO})
    assert table.names == ["a0", "a1"]
    assert "any of 'name', 'town' may name them" in table.notes[0]


def test_a_strategy_may_be_on_any_of_an_arm_s_rows():
    table = load(
        JOBS | {"strategy": ["", "inflating", "fixed", "Fixed"], "factor": [2, "", "", ""], "bid": ["", "", "", 1]}
    )
    assert {arm: (rule.name, rule.options()) for arm, rule in table.strategies.items()} == {
        0: ("inflating", {"factor": 2}),
        1: ("fixed", {"bid": 1}),
    }


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"strategy": ["shading", "inflating", "", ""]}, "row 2: strategy differs"),
        ({"strategy": ["inflating"] * 4, "factor": [2, 2, 2, 3]}, "row 4: factor differs"),
        ({"strategy": ["inflating"] * 4, "bid": ["", "", 0.5, ""]}, "row 3: inflating takes no bid"),
        ({"strategy": ["truthful"] * 4, "factor": [1, 1, 2, 2]}, "row 3: truthful takes no factor"),
    ],
)
def test_no_strategy_cell_is_ignored(columns, message):
    with pytest.raises(ms.InputError, match=message):
        load(JOBS | columns)


def test_a_scale_brings_means_and_spreads_to_the_unit_range():
    table = load({"mean": [5, 2], "sd": [0, 1], "cost": [1, 1]}, scale=[1, 5])
    assert (table.columns["mean"].tolist(), table.columns["sd"].tolist()) == ([[1, 0.25]], [[0, 0.25]])


@pytest.mark.parametrize(
    ("table", "arms", "message"),
    [
        (TWO | {"mean": [90, 50]}, {}, r"mean '90' is outside \[0, 1\]. Set arms.scale"),
        (TWO | {"mean": [5, 0]}, {"scale": [1, 5]}, r"row 2: mean '0' is outside \[1, 5\]"),
        (TWO | {"mean": ["90%", "50%"]}, {"scale": [0, 100]}, "is a percentage, which needs no scale"),
        (TWO, {"scale": [5, 1]}, "arms.scale: should be .* low below high"),
        ({"cost": [1]}, {"scale": [1, 5], "mean": 0.5}, "arms.scale: is that of the mean column"),
        (None, {"scale": [1, 5]}, "arms.scale: describes arms.table"),
    ],
)
def test_a_scale_that_does_not_fit(table, arms, message):
    with pytest.raises(ms.InputError, match=message):
        load(table, **arms)


def test_other_columns_are_kept_and_never_refused():
    others = {"Age": ["31", ""], "fee": ["$1", "€2"], "size": ["1,200", "#N/A"], "tags": [["a"], []], "blank": [""] * 2}
    table = load({"arm": ["x", "y"], "ask": [1, 1], **TWO, **others}, columns={"cost": "ask"})
    np.testing.assert_array_equal(table.other_columns.pop("Age"), [31.0, np.nan], strict=True)
    kept = {name: values.tolist() for name, values in table.other_columns.items()}
    assert kept == {"fee": ["$1", "€2"], "size": ["1,200", "#N/A"], "tags": ["['a']", "[]"], "blank": ["", ""]}


def test_other_columns_have_one_entry_for_each_arm():
    assert load(JOBS | {"seats": [2, 2, 4, 4]}).other_columns["seats"].tolist() == [2, 4]
