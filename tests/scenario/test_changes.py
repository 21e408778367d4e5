"""The keys that make a market change: what they draw, how they are reached, and what they refuse."""

import numpy as np
import pandas as pd
import pytest
from support import invoke, market, small

import market_sim as ms
from market_sim.execution import Grid
from market_sim.scenario import as_scenario
from market_sim.scenario.drawing import draw_population

TWO = {"arm": ["ann", "bo"], "mean": [0.9, 0.6], "cost": [0.3, 0.4]}
TASKS = {"arm": ["ann", "ann", "bo", "bo"], "task": list("xyyz"), "weight": [1, 2, 2, 3]}


def about(scenario, kind="run"):
    return Grid(scenario).about(kind, {})


def notes(scenario, kind="run"):
    return " ".join(about(scenario, kind)["notes"])


def covering(table, **keys):
    return market(TWO, winners=2, rounds=1, mechanisms="greedy", world={"name": "coverage", "table": table}, **keys)


def test_ranges_and_constants_are_drawn_without_disturbing_the_other_draws():
    keys = {"joins": [1, 3], "leaves": [2, 9], "presence": 0.7, "capacity": [0, 2]}
    plain, changing = (draw_population(small(arms={"count": 300, **own})) for own in ({}, keys))
    joins, leaves, presence, capacity = changing.turnover
    assert (set(joins), set(leaves), set(presence), set(capacity)) == ({1, 2, 3}, set(range(2, 10)), {0.7}, {0, 1, 2})
    assert (leaves > joins).all()
    assert (plain.means == changing.means).all() and (plain.costs == changing.costs).all()
    assert (draw_population(small(arms=keys)).turnover.leaves == leaves[:8]).all()


def test_a_column_beats_a_range_and_an_empty_cell_is_no_limit(tmp_path):
    (tmp_path / "arms.csv").write_text("arm,mean,Start,leaves,Presence,capacity\nann,0.9,4,8,100%,\nbo,0.5,,,,\n")
    arms = {"columns": {"joins": "start"}, "capacity": 1}
    results = ms.run(market(tmp_path / "arms.csv", arms=arms, mechanisms="greedy", rounds=10))
    assert list(results.arms.pulls) == [4, 6]
    assert "used in place of arms.capacity" in str(results)


@pytest.mark.parametrize("path", ["world.every", "drifting.every"])
def test_a_world_s_option_is_reached_by_replace_and_by_sweeps(path):
    scenario = small(world="drifting")
    assert scenario.replace({path: 7}).world.every == 7
    cells = Grid(scenario.replace(sweep={path: [10, 20]})).cells
    assert [cell.population.world.every for cell in cells] == [10, 20]


def test_swept_worlds_are_labelled_by_name_and_read_their_own_tables():
    tables = [pd.DataFrame(TASKS), pd.DataFrame(TASKS).assign(weight=1)]
    assert list(ms.run(covering(TASKS, sweep={"coverage.table": tables})).runs.reward) == pytest.approx([4.5, 2.4])
    grid = Grid(small(sweep={"world": ["steady", {"name": "drifting", "every": 50}]}))
    assert list(grid.labels(grid.cells)["world"]) == ["steady", "drifting every=50"]


@pytest.mark.parametrize("world", ["recharging", {"name": "coverage", "table": pd.DataFrame(TASKS)}])
def test_the_keys_survive_toml(tmp_path, world):
    arms = {"joins": [1, 5], "presence": 0.5, "shirking": {"quality": 0.5, "cost": 0.25}}
    scenario = market(TWO, winners=1, arms=arms, world=world, min_quality=0.3)
    (tmp_path / "again.toml").write_text(scenario.to_toml())
    assert ms.Scenario.from_file(tmp_path / "again.toml").to_dict() == scenario.to_dict()


def test_a_world_s_table_is_found_beside_the_scenario_and_is_in_the_fingerprint(tmp_path):
    (tmp_path / "s.toml").write_text('world = { name = "coverage", table = "tasks.csv" }\n')
    seen = []
    for task in "xy":
        (tmp_path / "tasks.csv").write_text(f"Arm;Task\na0;x\na1;{task}\n")
        seen.append(about(ms.Scenario.from_file(tmp_path / "s.toml")))
    assert str(tmp_path / "tasks.csv") in seen[0]["inputs"]
    assert seen[0]["fingerprint"] != seen[1]["fingerprint"]
    assert "no row in the world's table: 58 of 60" in " ".join(seen[0]["notes"])


def test_the_command_sets_them_and_lists_the_worlds():
    keys = ["world=recharging", "recharging.rest=4", "arms.count=1", "arms.mean=0.8", "arms.sd=0", "rounds=5"]
    printed = invoke("run", *(f"--set={key}" for key in [*keys, "mechanisms=greedy"])).stdout
    assert "1.6" in printed and "rest = 4" in printed
    assert all(word in invoke("list").stdout for word in ("Worlds", "coverage", "per_arm"))


def test_a_model_takes_them_as_flat_keywords():
    keys = {"count": 4, "winners": 1, "rounds": 3, "mechanism": "greedy", "rng": 1}
    settings = ms.MarketModel(**keys, rest=9, world="recharging", capacity=2, min_quality=0.2).settings
    assert (settings.world.rest, settings.arms.capacity, settings.min_quality) == (9, (2, 2), 0.2)
    allowed = ms.MarketModel(**keys, world="recharging", shirking={"quality": 0.5, "cost": 0}).settings
    assert ms.MarketModel(allowed, shirking=0.5).settings.strategies[0].share == 0.5


def test_a_world_given_by_name_follows_a_redefined_class():
    def define():
        return type("Edited", (ms.World,), {"__module__": __name__})

    define()
    scenario = small(world="edited")
    newer = define()
    assert type(as_scenario(scenario).world) is newer


def test_the_notes_say_what_changes():
    arms = {"joins": [1, 50], "leaves": [20, 90], "capacity": 30, "shirking": {"quality": 0.5, "cost": 0.25}}
    said = notes(small(arms=arms, world={"name": "drifting", "every": 70}, min_quality=1))
    for words in ("round 1 to 50", "at most 30", "before it joins", "every = 70", "0.25 of the cost", "No arm meets"):
        assert words in said
    assert "never be hired" in notes(small(arms={"joins": 99}, rounds=10))
    assert "every = " not in notes(small(world="drifting", sweep={"world.every": [5, 6]}))


@pytest.mark.parametrize("kind", ["audit", "equilibrium", "compare", "collusion", "tournament"])
def test_results_about_lying_do_not_say_that_nobody_lies(kind):
    assert "Every arm bids truthfully" in notes(small())
    assert "Every arm bids truthfully" not in notes(small(), kind)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"arms": {"joins": 50, "leaves": 20}}, "leave by round 20, but joins as late as round 50"),
        ({"arms": {"joins": 0}}, "arms.joins: 0 should lie between 1"),
        ({"arms": {"joins": 20240131}}, "not dates"),
        ({"arms": {"presence": 70}}, "between 0 and 1"),
        ({"arms": {"presence": 1e-12}}, "would last past the limit"),
        ({"arms": {"capacity": 2.5}}, "whole numbers of pulls"),
        ({"arms": {"shirking": {"quality": 0.5}}}, "arms.shirking.cost: is missing"),
        ({"strategies": "shirking"}, "arms.shirking: is needed"),
        ({"min_quality": 80}, "min_quality"),
        ({"world": "drift"}, "Did you mean 'drifting'"),
        ({"world": {"name": "drifting", "every": 0}}, "world.every"),
        ({"world": {"name": "coverage", "tasks": 2, "per_arm": 3}}, "more than the 2 tasks"),
        ({"world": {"name": "coverage", "tasks": 2, "table": TASKS}}, "not both"),
        ({"world": {"name": "coverage", "table": 3}}, "world.table: should be a file's path"),
        ({"world": {"name": "coverage", "table": "nowhere.csv"}}, "nowhere.csv"),
        ({"sweep": {"drifting.every": [1, 2]}}, "no mechanism, strategy or world 'drifting'"),
    ],
)
def test_bad_keys_are_refused(keys, words):
    with pytest.raises(ms.InputError, match=words):
        ms.run(small(**keys))


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        (market(TWO | {"joins": [1, 9], "leaves": [5, 3]}, winners=1), "leaves '3' is not after the round"),
        (market(TWO | {"joins": [1, 9]}, arms={"leaves": 5}, winners=1), "'bo' would leave by round 5"),
        (market(TWO | {"presence": [1, 70]}, winners=1), "presence '70' is not a chance"),
        (covering(TASKS | {"arm": ["ann", "ann", "bob", "bo"]}), "'bob' is not one of the market's arms. Did you"),
        (covering(TASKS | {"weight": [1, 2, 5, 3]}), "task 'y' the weight 5, and an earlier row 2"),
        (covering(TASKS | {"weight": [-1, 2, 2, 3]}), "cannot be negative"),
        (covering(TASKS | {"weight": [1, 2, 2, "high"]}), "'high' is not a finite number"),
        (covering({"arm": ["ann"], "job": ["x"]}), "no column 'task'"),
    ],
)
def test_bad_tables_are_refused(scenario, words):
    with pytest.raises(ms.InputError, match=words):
        ms.run(scenario)


def test_an_arm_with_too_few_observations_leaves_the_task_table_too():
    rows = {"arm": ["ann", "ann", "bo"], "reward": [1, 1, 1]}
    arms, world = {"observations": {"file": rows, "min_rows": 2}}, {"name": "coverage", "table": TASKS}
    facts = draw_population(ms.Scenario(arms=arms, world=world, winners=1)).facts
    np.testing.assert_array_equal(facts["weights"], [1, 2])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"world": "recharging"}, "the world 'recharging'"),
        ({"arms": {"capacity": 5}}, "have a capacity"),
        ({"min_quality": 0.5}, "quality floor"),
    ],
)
def test_schedule_refuses_what_no_cycle_can_plan(keys, words):
    with pytest.raises(ms.InputError, match=words):
        ms.schedule(keys)
