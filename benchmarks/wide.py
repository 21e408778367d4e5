"""A round of every mechanism and adaptive strategy, at four sizes, on both engines."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import market_sim as ms
from benchmarks import baselines
from benchmarks.timing import best_of
from market_sim.mechanisms import planned
from market_sim.strategies import AdaptiveStrategy, Strategy

LONG = {5: 100_000, 60: 30_000, 1000: 2000, 10_000: 300}  # rounds, by number of arms
MESA_SHORTER = 10
HEADER = ("work", "engine", *(f"{arms:,} arms" for arms in LONG))


def _keys(arms: int, rounds: int) -> dict[str, Any]:
    winners = arms // 3 + (arms < 6)
    return {"seed": 200, "arms.count": arms, "winners": winners, "rounds": rounds, "budget": 2 * arms * rounds}


def _against_baseline(engine: Any, arms: int, changes: dict[str, Any], ledger: bool = False) -> str:
    rounds = LONG[arms] // (MESA_SHORTER if engine == "mesa" else 1)
    scenario = ms.Scenario().replace(_keys(arms, rounds) | changes)
    call = partial(ms.run, engine=engine, ledger=ledger, jobs=1)
    call(scenario.replace({"arms.count": 5, "winners": 2, "rounds": 200}))
    seconds, _ = best_of(lambda: planned._plan.cache_clear() or call(scenario).tables, 3, 0.5)
    baseline = baselines.mesa_model if engine == "mesa" else baselines.numpy_loop
    ratio = baseline(arms, scenario.winners, min(rounds, 10_000)) * rounds / seconds
    return f"{seconds / rounds * 1e6:,.2f} µs, {ratio:.1f} ×"


def long_runs() -> Iterator[tuple[str, ...]]:
    """A round through ms.run, and its speed against AUCB in NumPy (compiled) or in idiomatic Mesa (mesa)."""
    work: dict[str, tuple[dict[str, Any], bool]] = {"aucb, with a ledger": ({}, True)}
    work["aucb, delays 1 to 3"] = {"arms.delay": [1, 3]}, False
    for name, rule in sorted(ms.Mechanism.registry.items()):
        work[name] = {"mechanisms": name} | ({"arms.delay": [2, 10]} if rule.scheduler else {}), False
    work["coverage-auction"][0]["world"] = "coverage"
    for name, strategy in Strategy.registry.items():
        if issubclass(strategy, AdaptiveStrategy):
            work[f"aucb, all {name}"] = {"strategies": name}, False
    for name, (changes, ledger) in work.items():
        for engine in ("compiled", "mesa"):
            yield name, engine, *(_against_baseline(engine, arms, changes, ledger) for arms in LONG)


GROUPS = {"long-runs": long_runs}
