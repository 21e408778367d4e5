"""Measure how much of greedy's gap to the long-run LP bound is closed, on random sets of 20 servers."""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from market_sim import scheduling

SERVERS = 20
DELAY_RANGES = [(2, 10), (11, 20), (2, 30)]


def measure(solve: Callable[..., scheduling.Plan], shortest: int, longest: int, instances: int, seed: int) -> str:
    rng = np.random.default_rng([seed, shortest, longest])
    rows = []
    for _ in range(instances):
        means, delays = rng.random(SERVERS), rng.integers(shortest, longest + 1, SERVERS)
        greedy = scheduling.greedy_schedule(means, delays)
        started = time.perf_counter()
        plan = solve(means, delays)
        seconds = time.perf_counter() - started
        rates = np.array([plan.rate, plan.upper_bound, greedy.upper_bound])
        rows.append([*(rates - greedy.rate), plan.optimal, seconds])
    gains, possible, gaps, proved, times = np.array(rows).T
    has_gap = gaps > 0
    shares, ceilings = gains[has_gap] / gaps[has_gap], possible[has_gap] / gaps[has_gap]
    error = shares.std(ddof=1) / np.sqrt(len(shares))
    return (
        f"| {shortest}–{longest} | {gains.sum() / gaps.sum():.1%} | {shares.mean():.1%} ± {error:.1%} "
        f"| {ceilings.mean():.1%} | {proved.sum():.0f} of {instances} "
        f"| {times.mean():.2f} | {times.max():.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances", type=int, default=100, help="per family")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--delays", type=int, nargs=2, metavar=("SHORTEST", "LONGEST"), help="one family")
    parser.add_argument("--effort", type=float, help="measure plan_schedule in place of best_schedule")
    options = parser.parse_args()
    solve = scheduling.best_schedule
    if options.effort is not None:
        solve = partial(scheduling.plan_schedule, effort=options.effort)
    scheduling.best_schedule([1], [1])  # compile before timing
    print("| Delays | Total gap closed | Mean share closed | Ceiling | Proved optimal | Mean s | Most s |")
    print("|---|---|---|---|---|---|---|")
    for shortest, longest in [options.delays] if options.delays else DELAY_RANGES:
        print(measure(solve, shortest, longest, options.instances, options.seed), flush=True)


if __name__ == "__main__":
    main()
