"""Every mechanism, adaptive strategy and analysis, at four sizes, on both engines and through both interfaces."""

import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

import market_sim as ms
from benchmarks import baselines
from benchmarks.timing import best_of, command
from market_sim.strategies import AdaptiveStrategy, Strategy

LONG = {5: 100_000, 60: 30_000, 1000: 2000, 10_000: 300}  # rounds, by number of arms
SHORT = 30
MESA_SHORTER = 10
HEADER = ("work", "engine", *(f"{arms:,} arms" for arms in LONG))
ANALYSES = {
    "audit": ({"arms": ["a0", "a1"]}, ["--arm", "a0", "--arm", "a1"], 10_000),
    "collude": ({"ring": ["a0", "a1"]}, ["--arm", "a0", "--arm", "a1"], 10_000),
    "tournament": ({"steps": 3}, ["--steps", "3"], 10_000),
    # These search every arm's bids, so their work grows with the square of the arms.
    "equilibrium": ({"max_passes": 1}, ["--max-passes", "1"], 60),
    "compare": ({"max_passes": 1}, ["--max-passes", "1"], 60),
}


def _keys(arms: int, rounds: int) -> dict[str, Any]:
    winners = arms // 3 + (arms < 6)
    return {"seed": 200, "arms.count": arms, "winners": winners, "rounds": rounds, "budget": 2 * arms * rounds}


def _words(keys: dict[str, Any]) -> list[str]:
    return [f"--set={key}={value}" for key, value in keys.items()]


def _against_baseline(engine: Any, arms: int, changes: dict[str, Any], ledger: bool = False) -> str:
    rounds = LONG[arms] // (MESA_SHORTER if engine == "mesa" else 1)
    scenario = ms.Scenario().replace(_keys(arms, rounds) | changes)
    call = partial(ms.run, engine=engine, ledger=ledger, jobs=1)
    call(scenario.replace({"arms.count": 5, "winners": 2, "rounds": 200}))
    seconds, _ = best_of(lambda: call(scenario).tables, 3, 0.5)
    baseline = baselines.mesa_model if engine == "mesa" else baselines.numpy_loop
    ratio = baseline(arms, scenario.winners, min(rounds, 10_000)) * rounds / seconds
    return f"{seconds / rounds * 1e6:,.2f} µs, {ratio:.1f} ×"


def long_runs() -> Iterator[tuple[str, ...]]:
    """A round through ms.run, and its speed against AUCB in NumPy (compiled) or in idiomatic Mesa (mesa)."""
    work: dict[str, tuple[dict[str, Any], bool]] = {"aucb, with a ledger": ({}, True)}
    work["aucb, delays 1 to 3"] = {"arms.delay": [1, 3]}, False
    for name, rule in sorted(ms.Mechanism.registry.items()):
        work[name] = {"mechanisms": name} | ({"arms.delay": [2, 10]} if rule.scheduler else {}), False
    for name, strategy in Strategy.registry.items():
        if issubclass(strategy, AdaptiveStrategy):
            work[f"aucb, all {name}"] = {"strategies": name}, False
    for name, (changes, ledger) in work.items():
        for engine in ("compiled", "mesa"):
            yield name, engine, *(_against_baseline(engine, arms, changes, ledger) for arms in LONG)


def _both_interfaces(name: str, keys: dict[str, Any], options: dict[str, Any], words: list[str]) -> str:
    python, _ = best_of(lambda: getattr(ms, name)(ms.Scenario().replace(keys), **options), 2, 1)
    return f"{python:.3f} s, {best_of(lambda: command(name, *_words(keys), *words), 1)[0]:.1f} s"


def short_jobs() -> Iterator[tuple[str, ...]]:
    """A whole job of short runs: through Python, then through the command."""
    for engine in ("compiled", "mesa"):
        for name, (options, words, most_arms) in {"run": ({}, [], 10_000), **ANALYSES}.items():
            most_arms = min(most_arms, 1000) if engine == "mesa" and name != "run" else most_arms
            time = partial(
                _both_interfaces, name, options=options | {"engine": engine}, words=[*words, f"--engine={engine}"]
            )
            yield name, engine, *(time(_keys(arms, SHORT)) if arms <= most_arms else "–" for arms in LONG)
        cells = []
        for arms in LONG:
            with tempfile.TemporaryDirectory() as out:
                options = {"engine": engine, "ledger": True, "out": f"{out}/python"}
                words = [f"--engine={engine}", "--ledger", f"--out={out}/command"]
                cells.append(_both_interfaces("run", _keys(arms, SHORT), options, words))
        yield "run, saved with a ledger", engine, *cells
    servers = ({"arms.count": arms, "arms.delay": [2, 30]} for arms in LONG)
    yield "schedule", "", *(_both_interfaces("schedule", keys, {}, []) for keys in servers)


GROUPS = {group.__name__.replace("_", "-"): group for group in (long_runs, short_jobs)}
