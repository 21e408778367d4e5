"""The project's speed targets, each measured on markets that were not used for tuning."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

import market_sim as ms
from benchmarks import baselines
from benchmarks.timing import best_of, command
from market_sim.analyses.lies import Plan
from market_sim.analyses.reruns import Reruns
from market_sim.scenario.drawing import draw_population

SEEDS = range(100, 105)
Row = tuple[str, str, str]  # the work, what was measured, the target


def a_round(scenario: ms.Scenario, engine: Any = "compiled") -> float:
    """Seconds a round through ms.run, with the draws, the yardstick and the tables."""
    ms.run(scenario.replace(rounds=200), engine)
    seconds, results = best_of(lambda: ms.run(scenario, engine, jobs=1), 7)
    return seconds / results.runs["rounds"].sum()


def _an_audit_round(seed: int) -> float:
    scenario = ms.Scenario(seed=seed)
    reruns = Reruns("compiled", draw_population(scenario), scenario.mechanisms[0])
    seconds, plays = best_of(lambda: [reruns.play(0, {arm: Plan.of((1, 0.5))}) for arm in range(10)])
    return seconds / sum(play.rounds for play in plays)


def _ratio(baseline: float, ours: float) -> str:
    return f"{baseline / ours:.1f} × ({ours * 1e6:.3g} against {baseline * 1e6:.3g} µs)"


def rounds() -> Iterator[Row]:
    ours = median(a_round(ms.Scenario(seed=seed)) for seed in SEEDS)
    yield "aucb through ms.run, against the NumPy loop", _ratio(baselines.numpy_loop(), ours), "40 ×"
    ours = median(map(_an_audit_round, SEEDS))
    yield "a round inside an audit", _ratio(baselines.numpy_loop(), ours), "60 ×"
    for arms, length in ((1000, 4000), (10_000, 1000)):
        ours = a_round(ms.Scenario(seed=100, arms={"count": arms}, winners=arms // 3, rounds=length))
        yield f"aucb at {arms:,} arms", _ratio(baselines.numpy_loop(arms, arms // 3, length), ours), "4 ×"
    ours = a_round(ms.Scenario(seed=100), "mesa")
    yield "the Mesa engine, against an idiomatic model", _ratio(baselines.mesa_model(), ours), "3 ×"
    means = np.random.default_rng(100).uniform(0.1, 0.9, 20)
    arms = {"table": {"mean": means}, "rewards": "bernoulli"}
    ours = a_round(ms.Scenario(mechanisms={"name": "greedy-ucb", "exploration": 2}, arms=arms, rounds=10**6))
    yield "greedy-ucb, against PyMAB's Rust core", _ratio(baselines.pymab_core(means, 10**6), ours), "5 ×"


def ledger() -> Iterator[Row]:
    scenario = ms.Scenario(seed=100, rounds=30_000)
    ms.run(scenario, jobs=1)  # compiles, which would use up best_of's patience
    without, kept = (
        best_of(lambda kept=kept: ms.run(scenario, ledger=kept, jobs=1).tables, 9)[0] for kept in (False, True)
    )
    yield "a ledger in memory, with its table", f"{(kept - without) / (30_000 * 20) * 1e9:.0f} ns a pull", "25 ns"


def jobs() -> Iterator[Row]:
    sweep = ms.Scenario(seed=100, markets=30, mechanisms=["aucb", "separate"], sweep={"winners": [10, 20, 30]})
    for name, analysis, scenario in (("a sweep", ms.run, sweep), ("an audit", ms.audit, ms.Scenario(seed=100))):
        analysis(scenario.replace(budget=100, markets=1))
        one, two = (best_of(lambda n=n, f=analysis, s=scenario: f(s, jobs=n), 3, 10)[0] for n in (1, 2))
        yield f"two jobs against one, on {name}", f"{one / two:.2f} × ({two:.1f} against {one:.1f} s)", "1.8 ×"
    for key in ("replications", "markets"):
        seconds, _ = best_of(lambda key=key: ms.run({key: 10_000, "rounds": 100}, jobs=1), 2, 10)
        yield f"10,000 {key} of 100 rounds", f"{seconds:.1f} s", "5 s"


def commands() -> Iterator[Row]:
    small = ("run", "--set", "budget=1e4")
    yield "market-sim --help", f"{best_of(lambda: command('--help'))[0]:.2f} s", "0.5 s"
    with tempfile.TemporaryDirectory() as cache:
        cold = os.environ | {"NUMBA_CACHE_DIR": cache}
        for when, target in (("first", "20 s"), ("second", "3 s")):
            yield f"a small run, {when} time", f"{best_of(lambda: command(*small, env=cold), 1)[0]:.1f} s", target


def _peak(*words: str) -> str:
    """A command's time and peak memory, from a small parent: a child's peak starts at its parent's."""
    watch = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.executable, sys.argv[1:]), 0)[2].ru_maxrss)"
    line = [sys.executable, "-c", watch, sys.executable, "-m", "market_sim", *words]
    seconds, output = best_of(lambda: subprocess.check_output(line, text=True, stderr=subprocess.DEVNULL), 1)
    return f"{int(output.split()[-1]) / 1024:,.0f} MB, {seconds:.1f} s"


def sizes() -> Iterator[Row]:
    for rounds in (10**5, 10**7):
        yield f"a run of {rounds:,} rounds", _peak("run", "--set", f"rounds={rounds}"), "flat memory"
    with tempfile.TemporaryDirectory() as folder:
        streamed = _peak("run", "--set", "rounds=2500000", "--ledger", "--out", f"{folder}/out")
        yield "a ledger of 50 million rows", streamed, "1,000 MB"
        luck, file = np.random.default_rng(0), Path(folder) / "observed.csv"
        pd.DataFrame({"arm": luck.integers(1000, size=10**6), "reward": luck.random(10**6)}).to_csv(file)
        scenario = {"arms": {"observations": {"file": file}}, "rounds": 10}
        yield "a million observations", f"{best_of(lambda: ms.run(scenario), 2)[0]:.1f} s", "seconds"


GROUPS = {group.__name__: group for group in (rounds, ledger, jobs, commands, sizes)}
