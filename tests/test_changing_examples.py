"""The scenarios and the study of markets that change."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import market_sim as ms

ROOT = Path(__file__).parents[1]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield tmp_path / "out"
    plt.close("all")


def test_the_drivers_own_rewards_hide_the_gain_in_coverage(folder):
    means = runpy.run_path(str(ROOT / "scenarios/overlapping_tasks.py"))["means"]
    lead = means.loc["coverage-auction"] / means.loc["aucb"]
    assert lead["reward"] > 1.15 and lead["readings"] < 1.05
    assert plt.imread(folder / "overlapping_tasks.png").std() > 0.05


def test_no_worker_does_more_than_its_share_of_a_workforce_that_turns_over():
    results = ms.run(ms.Scenario.from_file(ROOT / "scenarios/turnover.toml", {"markets": 2}))
    assert results.arms.pulls.max() <= 800
    assert (results.arms.query("pulls > 100").groupby("run").size() > 4 * 5).all()


def test_the_study_at_a_small_size(folder):
    study = runpy.run_path(str(ROOT / "analysis/changing_markets.py"))
    assert {"term-contracts", "coverage-auction", "flat-price"} <= set(study["AUCTIONS"])
    base = study["BASE"].replace({"markets": 1, "budget": 300, "arms.count": 6, "arms.sd": 0})
    assert len({base.replace(changes).to_toml() for changes in study["KINDS"].values()}) == len(study["KINDS"])
    found = study["study"](["aucb", "term-contracts"], {"blocked": study["KINDS"]["blocked"]}, base)
    assert list(found.truthful) == ["NO", "yes"]
    assert found.kept[0] < found.honest[0] == 1 and found.kept[1] == found.honest[1]
    assert "✗" in study["show"](found).loc["aucb", "blocked"]
    assert plt.imread(folder / "changing_markets.png").std() > 0.05
