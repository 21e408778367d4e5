import pytest
from support import market, small

import market_sim as ms


def test_with_no_tasks_it_is_aucb():
    ledger = ms.run(small("aucb", "coverage-auction", arms={"delay": [1, 3], "joins": [1, 9]}), ledger=True).ledger
    first, second = (own.sort_values(["round", "arm"]) for _, own in ledger.groupby("run"))
    assert first[["round", "arm"]].values.tolist() == second[["round", "arm"]].values.tolist()
    assert list(first.payment) == pytest.approx(list(second.payment), rel=1e-12)


def test_it_does_not_buy_one_task_twice():
    table = {"mean": [0.9, 0.9, 0.5], "cost": [0.1, 0.1, 0.5]}
    world = {"name": "coverage", "table": {"arm": ["a0", "a1", "a2"], "task": list("xxy")}}
    runs = ms.run(market(table, mechanisms=["aucb", "coverage-auction"], world=world, winners=2, rounds=2000)).runs
    assert list(runs.reward / 2000) == pytest.approx([0.9, 1.4], abs=0.03)


def test_a_quick_job_with_few_tasks_is_not_announced_as_long(caplog):
    world = {"name": "coverage", "tasks": 2, "per_arm": 1}
    ms.run({"mechanisms": "coverage-auction", "world": world, "arms": {"count": 5000}, "winners": 5000, "rounds": 500})
    assert "will take" not in caplog.text
