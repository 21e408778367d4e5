"""The scenarios of markets that change."""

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


@pytest.mark.slow
def test_the_drivers_own_rewards_hide_the_gain_in_coverage(folder):
    means = runpy.run_path(str(ROOT / "scenarios/overlapping_tasks.py"))["means"]
    lead = means.loc["coverage-auction"] / means.loc["aucb"]
    assert lead["reward"] > 1.15 and lead["readings"] < 1.05
    assert plt.imread(folder / "overlapping_tasks.png").std() > 0.05


def test_no_worker_does_more_than_its_share_of_a_workforce_that_turns_over():
    results = ms.run(ms.Scenario.from_file(ROOT / "scenarios/turnover.toml", {"markets": 2}))
    assert results.arms.pulls.max() <= 800
    assert (results.arms.query("pulls > 100").groupby("run").size() > 4 * 5).all()
