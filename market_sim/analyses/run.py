"""`run`: a scenario's runs, and their tables."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from market_sim import limits
from market_sim.analyses.yardsticks import regrets, reward_bound, yardstick_history
from market_sim.core.draws import Draws
from market_sim.core.market import COUNTS, TOTALS
from market_sim.core.population import Population
from market_sim.errors import InputError
from market_sim.execution import Arrays, Cell, Grid, Job, JobOptions, Task
from market_sim.execution.engines import Engine, start_run
from market_sim.execution.grid import labelled, texts
from market_sim.mechanisms import Mechanism
from market_sim.results import Results
from market_sim.results.ledger import Spool, ledger_pieces
from market_sim.scenario import ScenarioLike

_SECONDS_IN_A_TASK = 0.05
_PER_ARM = ("pulls", "reward", "paid", "payoff", "utilisation")


class _Order(NamedTuple):
    """One run to make."""

    run: int
    population: Population
    mechanism: Mechanism
    replication: int


def run(
    scenario: ScenarioLike = None,
    engine: Engine = "auto",
    ledger: bool = False,
    jobs: int | None = None,
    **options: Unpack[JobOptions],
) -> Results:
    """Run each mechanism on each market and replication, at each point of the sweep.

    With `ledger`, every pull is kept. `jobs` is the number of cores to use: all of them by default.
    """
    with Job(Results, scenario, {}, engine, jobs, **options) as job:
        runs = [
            (cell, replication)
            for market in job.grid.markets
            for replication in range(market[0].scenario.replications)
            for cell in market
        ]
        on_disk = ledger and job.folder is not None and job.executor is None
        if ledger:
            _check_ledger_size([cell for cell, _ in runs], on_disk)
        stage = "runs" if not ledger else "runs-with-ledger" if on_disk else "runs-with-ledger-inside"
        tasks, files = [], []
        for number, (orders, seconds) in enumerate(_batches(job, runs)):
            files.append(job.kept_file(stage, number, "arrow") if on_disk else None)
            tasks.append(Task(partial(_play, orders, engine, ledger, files[-1]), seconds, len(orders)))
        parts = job.map(stage, tasks)
        spools = [file or part["ledger"] for file, part in zip(files, parts, strict=True)] if ledger else None
        return job.deliver(Results(_tables(job.grid, runs, parts, spools), job.about))


def _check_ledger_size(cells: Sequence[Cell], on_disk: bool) -> None:
    rows = sum(cell.population.likely_rounds(cell.mechanism) * cell.population.pulls_a_round for cell in cells)
    limit = limits.MAX_LEDGER_ROWS if on_disk else limits.MAX_LEDGER_ROWS_IN_MEMORY
    if rows > limit:
        remedy = "Keep a ledger of fewer runs" if on_disk else "Stream it to disk with --out (out=), on one machine"
        raise InputError(f"The ledger would have about {rows:.2g} rows, past the limit of {limit:,}. {remedy}.")


def _batches(job: Job, runs: Sequence[tuple[Cell, int]]) -> Iterator[tuple[list[_Order], float]]:
    orders, seconds = [], 0.0
    for number, (cell, replication) in enumerate(runs):
        orders.append(_Order(number, cell.population, cell.mechanism, replication))
        seconds += job.seconds(cell)
        if seconds >= _SECONDS_IN_A_TASK or number == len(runs) - 1:
            yield orders, seconds
            orders, seconds = [], 0.0


def _play(orders: Sequence[_Order], engine: Engine, ledger: bool, file: Path | None) -> Arrays:
    spool = Spool(file) if ledger else None
    histories, regret, arms = [], [], []
    yardsticks: dict[Any, Any] = {}
    luck = None
    for position, (number, population, mechanism, replication) in enumerate(orders):
        if luck is None or luck.population is not population or luck.replication != replication:
            next_orders = orders[position + 1 : position + 2]
            shared = any(later.population is population and later.replication == replication for later in next_orders)
            luck = Draws(population, replication, mechanism if shared or population.blocking else None)
        played = start_run(engine, population, mechanism, luck, partial(spool.write, number) if spool else None)
        played.advance()
        books = played.books
        key = id(population), mechanism.scheduler, population.has_random_rounds and replication
        if key not in yardsticks:
            yardsticks[key] = yardstick_history(population, mechanism.scheduler, luck)
        histories.append(books.history())
        regret.append(regrets(histories[-1], yardsticks[key], population.rounds))
        arms.append([books.board.pulls, books.board.rewards, books.market.paid, books.payoffs, books.utilisation])
    return {
        "checkpoints": np.array([len(history) for history in histories]),
        "totals": np.concatenate(histories),
        "regret": np.concatenate(regret),
        **{name: np.concatenate(column) for name, column in zip(_PER_ARM, zip(*arms, strict=True), strict=True)},
        **({"ledger": spool.close()} if spool else {}),
    }


def _tables(
    grid: Grid, runs: Sequence[tuple[Cell, int]], parts: Sequence[Arrays], spools: list[Any] | None
) -> dict[str, Any]:
    def joined(name: str) -> Any:
        return np.concatenate([part[name] for part in parts])

    cells = [cell for cell, _ in runs]
    replications = np.array([replication for _, replication in runs])
    labels = {"run": np.arange(len(runs)), **grid.labels(cells), "replication": replications}
    checkpoints, totals = joined("checkpoints"), joined("totals")
    history = {name: totals[:, at].astype(int if name in COUNTS else float) for at, name in enumerate(TOTALS)}
    history["regret"] = joined("regret")

    final = {
        "rounds" if name == "round" else name: column[checkpoints.cumsum() - 1] for name, column in history.items()
    }
    final["overpayment"] = final["paid"] / np.where(final["total_cost"] > 0, final["total_cost"], np.nan) - 1
    schedulers = np.array([cell.mechanism.scheduler for cell in cells])
    if schedulers.any():
        populations = {id(cell.population): cell.population for cell in cells}
        bounds = {key: reward_bound(population) for key, population in populations.items()}
        final["lp_bound"] = np.where(schedulers, [bounds[id(cell.population)] for cell in cells], np.nan)
        alphas = np.array([cell.scenario.alpha for cell in cells])
        final["alpha_regret"] = alphas * final["lp_bound"] - final["expected_reward"]

    sizes = [len(cell.population) for cell in cells]
    arms = labelled(labels, sizes, _describe_arms(cells) | {name: joined(name) for name in _PER_ARM})
    tables = {"runs": labelled(labels, 1, final), "arms": arms, "history": labelled(labels, checkpoints, history)}
    if spools is not None:
        borne = np.where(np.repeat(schedulers, sizes), 0.0, arms["cost"])
        job_types = [cell.population.job_types for cell in cells]
        tables["ledger"] = partial(
            ledger_pieces, spools, pd.DataFrame(labels), arms[["run", "arm"]].assign(cost=borne), job_types
        )
    return tables


def _describe_arms(cells: Sequence[Cell]) -> dict[str, Any]:
    """Each run's arms. With job types, a mean and a delay are averages over them."""
    described: dict[int, list[Any]] = {}
    words: dict[str, int] = {}
    named: dict[int, Any] = {}

    def coded(names: Sequence[str]) -> Any:
        return np.array([words.setdefault(name, len(words)) for name in names])

    for population in (cell.population for cell in cells):
        if id(population.names) not in named:
            named[id(population.names)] = coded(population.names)
        if id(population) not in described:
            strategies = coded([strategy.name for strategy in population.strategies])[population.strategy_of]
            measures = population.average_means, population.costs, population.average_delays
            described[id(population)] = [named[id(population.names)], *measures, strategies]
    by_run = (described[id(cell.population)] for cell in cells)
    names, means, costs, delays, strategies = map(np.concatenate, zip(*by_run, strict=True))
    text = texts(list(words))
    delays = delays if (delays % 1).any() else delays.astype(int)
    return {
        "arm": text.take(names),
        "mean": means,
        "cost": costs,
        "delay": delays,
        "strategy": text.take(strategies),
    }
