"""`ms.schedule`: its tables, its memory, and that no clock decides them."""

import itertools
import time
import tracemalloc

import pytest
from support import assert_same_tables, market

import market_sim as ms
from market_sim import scheduling

SERVERS = {"arms": {"count": 20, "delay": [11, 20]}, "winners": 1, "markets": 3}


def test_one_seed_gives_one_result_however_slow_the_machine(monkeypatch):
    means, delays = [1, 1, 0.9, 0.1], [4, 4, 2, 1]
    quick = ms.schedule(SERVERS, jobs=1, time_limit=0.05)
    assert (quick.summary.rate[::2].values > quick.summary.rate[1::2].values).all()
    monkeypatch.setattr(time, "monotonic", itertools.count(time.monotonic(), 100).__next__)
    assert_same_tables(ms.schedule(SERVERS, jobs=16, time_limit=0.05, progress=False), quick)
    assert ms.best_schedule(means, delays).rate == pytest.approx(0.95)


@pytest.mark.parametrize("winners", [1, 3])
def test_the_tables_are_those_of_the_plans(winners):
    means, delays = [0.3, 1, 0.9, 0.5, 1, 0.1], [5, 4, 2, 3, 4, 6]
    found = ms.schedule(market({"mean": means, "delay": delays}, winners=winners))
    plans = scheduling.best_schedule(means, delays, winners), scheduling.greedy_schedule(means, delays, winners)
    for row, plan in zip(found.summary.itertuples(), plans, strict=True):
        pulls = [[at, f"a{arm}", delays[arm]] for at, arms in enumerate(plan.slots(), 1) for arm in arms if arm >= 0]
        assert found.cycles.query("schedule == @row.schedule")[["round", "arm", "delay"]].values.tolist() == pulls
        assert (row.rate, row.length, row.optimal) == (plan.rate, len(plan.cycle), plan.rate == plans[0].rate)
        assert row.lp_bound == pytest.approx(scheduling.lp_bound(means, delays, None, winners))


@pytest.mark.slow
def test_millions_of_pulls_are_found_printed_and_saved_in_little_memory(tmp_path):
    ms.schedule(SERVERS, time_limit=0.01)  # compiled first
    tracemalloc.start()
    try:
        found = ms.schedule({"arms": {"count": 200, "delay": [2, 30]}, "winners": 10}, out=tmp_path)
        assert "rounds more" in str(found)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100e6
    greedy = found.cycles[found.cycles.schedule == "greedy"]
    assert len(greedy) > 4e6
    assert greedy["round"].is_monotonic_increasing
    assert greedy["round"].max() == found.summary.length[1]
