"""The market behind the page, with no browser."""

import pytest

import market_sim as ms
from market_sim.app import edits
from market_sim.app.draft import Change, Draft
from market_sim.app.live import SCHEDULE_ROUNDS, LiveMarket
from market_sim.app.presets import PRESETS
from market_sim.app.setup import Setup
from market_sim.app.upload import set_arms_table
from market_sim.core.clock import NEVER

pytestmark = pytest.mark.xdist_group("browser")


def changed(draft, key, text):
    return draft.changed(key, Change(edits.set_key(key, text), text))


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_played_in_pieces_ends_as_run_does(preset):
    setup = Setup.opening(PRESETS[preset])
    market, frame = LiveMarket.open(setup)
    assert frame.round == 0
    for rounds in (1, 7, 333):
        frame = market.play(rounds, seconds=600)
    assert frame.round == 341
    while frame.running:
        frame = market.play(NEVER, seconds=0.05)
    runs = ms.run(setup.scenario, jobs=1).runs
    assert [frame.totals["reward"], frame.baseline["reward"].iloc[-1]] == runs["reward"].tolist()
    assert setup.mechanism.scheduler or frame.auction.number == runs["rounds"][0]


def test_the_baseline_keeps_pace_in_spending():
    market, _ = LiveMarket.open(Setup.opening(None))
    frame = market.play(500, seconds=600)
    most_in_a_round = 20
    assert 0 <= frame.baseline["paid"].iloc[-1] - frame.totals["paid"] < most_in_a_round
    assert frame.baseline["round"].iloc[-1] != 500


def test_a_frame_does_not_grow_with_the_run():
    market, _ = LiveMarket.open(Setup.opening(PRESETS["Servers: learning the means"].replace(rounds=10**9)))
    frame = market.play(30_000, seconds=600)
    assert SCHEDULE_ROUNDS <= len(frame.pulls) <= SCHEDULE_ROUNDS + len(frame.arms)
    assert len(frame.history) < 50


def test_a_scenario_of_many_runs_opens_on_its_first():
    setup = Setup.opening(
        {
            "markets": 5,
            "mechanisms": ["aucb", "greedy", "separate"],
            "rounds": 9,
            "budget": 900,
            "sweep": {"winners": [4, 5]},
        }
    )
    assert [mechanism.title for mechanism in setup.scenario.mechanisms] == ["aucb", "separate"]
    assert (setup.scenario.markets, setup.scenario.winners, setup.scenario.sweep) == (1, 4, {})


def test_a_refused_change_applies_once_another_makes_it_possible():
    draft = changed(Draft(Setup.opening(None)), "arms.count", "5")
    assert len(draft.setup.population) == 60
    assert "more than the 5 arms" in draft.problem("arms.count")
    draft = changed(draft, "winners", "2")
    assert (len(draft.setup.population), draft.setup.population.winners, draft.refused) == (5, 2, {})


def test_one_control_does_not_move_another():
    scenario = changed(Draft(Setup.opening(None)), "rounds", "100").setup.scenario
    assert scenario.budget == 5e5
    assert edits.set_mechanism("greedy-ucb")(scenario).winners == 20


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(("mechanism", "scheduler"), [("aucb", False), ("optimal", False), ("greedy", True)])
def test_any_preset_can_change_between_auctions_and_schedulers(preset, mechanism, scheduler):
    setup = Setup.checked(edits.set_mechanism(mechanism)(Setup.opening(PRESETS[preset]).scenario))
    assert setup.mechanism.title == mechanism != setup.baseline.title
    assert setup.baseline.scheduler == scheduler


def test_an_uploaded_tables_strategies_survive_the_toml(tmp_path):
    table = b"arm,mean,cost,strategy,factor\n007,0.9,0.2,inflating,1.5\nw,0.5,0.3,,\nv,0.4,0.3,shading,\n"
    scenario = set_arms_table("arms.csv", table)(Setup.opening(None).scenario)
    (tmp_path / "saved.toml").write_text(scenario.to_toml())
    population = Setup.opening(tmp_path / "saved.toml").population
    assert (population.names, population.winners) == (["007", "w", "v"], 1)
    assert [population.strategy(arm).bid(cost) for arm, cost in enumerate(population.costs)] == pytest.approx(
        [0.3, 0.3, 0.24]
    )


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", b""), ("b.xlsx", b"junk"), ("c.parquet", b"junk"), ("d", b"x,y\n1,2\n")]
)
def test_a_bad_upload_is_refused_by_its_own_name(name, content):
    with pytest.raises(ms.InputError, match=f"^{name}: "):
        set_arms_table(name, content)(Setup.opening(None).scenario)
