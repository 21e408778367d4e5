"""`run`: a scenario's runs, shared out as tasks."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Unpack

from market_sim.analyses.run.ledger_limit import LedgerLimit
from market_sim.analyses.run.playing import Order, play
from market_sim.analyses.run.tables import run_tables
from market_sim.analyses.run.yardsticks import yardstick_notes
from market_sim.execution import Arrays, Cell, Job, JobOptions, Task
from market_sim.execution.engines import Engine
from market_sim.results import Results
from market_sim.scenario import ScenarioLike

_SECONDS_IN_A_TASK = 0.05


def run(
    scenario: ScenarioLike = None,
    engine: Engine = "auto",
    ledger: bool = False,
    jobs: int | None = None,
    **options: Unpack[JobOptions],
) -> Results:
    """Run each mechanism on each market and replication, at each point of the sweep.

    Args:
        scenario: A `Scenario`, its keys or its file. By default, the AUCB paper's market.
        engine: "auto", "compiled" or "mesa". All give the same results.
        ledger: Whether to keep every pull.
        jobs: The cores to use; all of them by default.
        **options: `out`, `progress` and the others that every analysis takes.

    Example:
        results = ms.run({"mechanisms": ["aucb", "separate"], "markets": 20, "budget": 1e4})
        print(results.comparison)
    """
    with Job(Results, scenario, {}, engine, jobs, **options) as job:
        runs = [
            (cell, replication)
            for market in job.grid.markets
            for replication in range(market[0].scenario.replications)
            for cell in market
        ]
        parts, spools = _play_with_ledger(job, runs) if ledger else (_play(job, runs), None)
        notes = (note for cell in job.grid.cells for note in yardstick_notes(cell.population, cell.mechanism.scheduler))
        job.about["notes"] += dict.fromkeys(notes)
        if stalled := sum(part["stalled"].sum() for part in parts):
            why = "as none of the arms that were left was being hired"
            job.about["notes"].append(f"Runs that were ended after a long wait, {why}: {stalled:,}.")
        if any(part["overhired"].any() for part in parts):
            job.about["notes"].append("A mechanism that pulled more than the winners allowed has no regret or bound.")
        return job.deliver(Results(run_tables(job.grid, runs, parts, spools), job.about))


def _play(job: Job, runs: Sequence[tuple[Cell, int]]) -> list[Arrays]:
    batches = _batches(job, runs)
    return job.map("runs", [Task(partial(play, own, job.engine, None, None), time, len(own)) for own, time in batches])


def _play_with_ledger(job: Job, runs: Sequence[tuple[Cell, int]]) -> tuple[list[Arrays], list[Any]]:
    on_disk = job.folder is not None and job.executor is None
    limit, stage = LedgerLimit.of(on_disk), "runs-with-ledger" if on_disk else "runs-with-ledger-inside"
    limit.require_in_advance([cell for cell, _ in runs])
    tasks, files, rows = [], [], 0
    for number, (orders, seconds) in enumerate(_batches(job, runs)):
        files.append(job.kept_file(stage, number, "arrow") if on_disk else None)
        tasks.append(Task(partial(play, orders, job.engine, limit, files[-1]), seconds, len(orders)))

    def count_rows(number: int, part: Arrays) -> None:
        nonlocal rows
        limit.require(rows := rows + part["pulls"].sum())

    parts = job.map(stage, tasks, count_rows)
    return parts, [file or part for file, part in zip(files, parts, strict=True)]


def _batches(job: Job, runs: Sequence[tuple[Cell, int]]) -> Iterator[tuple[list[Order], float]]:
    orders, seconds = [], 0.0
    for number, (cell, replication) in enumerate(runs):
        orders.append(Order(number, cell.population, cell.mechanism, replication))
        seconds += job.seconds(cell)
        if seconds >= _SECONDS_IN_A_TASK or number == len(runs) - 1:
            yield orders, seconds
            orders, seconds = [], 0.0
