"""`audit` and `deviate`: who gains by lying alone."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from market_sim.analyses.audit import round_check, run_check, verdicts
from market_sim.analyses.audit.payment_check import tally_payments
from market_sim.analyses.reruns import JOINT_RISK, ROUNDING, Replications, as_names, auction_cells
from market_sim.errors import InputError
from market_sim.execution import Arrays, Cell, Job, JobOptions, Task
from market_sim.execution.engines import Engine
from market_sim.execution.job import at_least
from market_sim.results import Audit
from market_sim.scenario import ScenarioLike

_FEWEST_ARMS_IN_A_TASK = 5  # they share the cost of drawing ten replications
_SECONDS_IN_A_TASK = 0.5
_PAYMENT_COLUMNS = ("arm", "pulls", "payment", "lowest_payment", "highest_payment")


def audit(
    scenario: ScenarioLike = None,
    engine: Engine = "auto",
    jobs: int | None = None,
    *,
    effort: int = 1,
    arms: Iterable[str] | None = None,
    **options: Unpack[JobOptions],
) -> Audit:
    """Measure each auction's four incentive properties by rerunning it with other bids.

    Bids are chosen on 2 × `effort` replications and scored on 8 × `effort` others.
    `arms` limits the search for lies to those arms.
    """
    names = None if arms is None else as_names(arms)
    with Job(Audit, scenario, {"effort": at_least(1, effort=effort), "arms": names}, engine, jobs, **options) as job:
        return job.deliver(Audit(audit_tables(job, effort, names), job.about))


def deviate(
    scenario: ScenarioLike,
    arm: str,
    bids: Iterable[float],
    engine: Engine = "auto",
    jobs: int | None = None,
    *,
    effort: int = 1,
    **options: Unpack[JobOptions],
) -> pd.DataFrame:
    """One arm's payoff over the whole run, and its gain over bidding its cost, for each bid and replication."""
    if options.get("out"):
        raise InputError("deviate returns one table and has no out. Save it with its to_parquet or to_csv.")
    try:
        tried = np.array(list(bids) if isinstance(bids, Iterable) else [bids], float).tolist()
    except (TypeError, ValueError):
        tried = []
    if not tried or not all(0 < bid < math.inf for bid in tried):
        raise InputError(f"bids should be finite positive numbers, not {bids!r:.80}.")
    with Job(Audit, scenario, {"effort": at_least(1, effort=effort)}, engine, jobs, **options) as job:
        owners, tasks = [], []
        for cell in auction_cells(job):
            call = partial(run_check.try_bids, engine, cell.population, cell.mechanism, cell.population.position(arm))
            for replication in Replications.of(cell, effort).all:
                owners.append(cell)
                tasks.append(Task(partial(call, tried, replication), job.seconds(cell) * len(tried), len(tried)))
        parts = zip(owners, job.map("deviations", tasks), strict=True)
        return job.grid.table(
            [(cell, _deviations(part["trials"], Replications.of(cell, effort))) for cell, part in parts]
        )


def audit_tables(job: Job, effort: int, names: Sequence[str] | None, timed: bool = True) -> dict[str, pd.DataFrame]:
    cells = auction_cells(job)
    planned = [list(_tasks(job, cell, effort, names, timed)) for cell in cells]
    finished = iter(job.map("audit", [task for tasks in planned for task in tasks]))
    groups = defaultdict(list)
    for cell, tasks in zip(cells, planned, strict=True):
        groups[cell.point, cell.mechanism.title].append((cell, [next(finished) for _ in tasks]))
    by_group = [_judge(job, group, effort) for group in groups.values()]
    tables = {name: pd.concat([own[name] for own in by_group], ignore_index=True) for name in by_group[0]}
    return tables | {"verdicts": tables["verdicts"].astype({"monotone": "boolean", "pays_critical_bid": "boolean"})}


def _tasks(job: Job, cell: Cell, effort: int, names: Sequence[str] | None, timed: bool) -> Iterator[Task]:
    """The round check, the payment check, and then the searches."""
    population, replications, seconds = cell.population, Replications.of(cell, effort), job.seconds(cell)
    arms = list(range(len(population))) if names is None else [population.position(name) for name in names]
    market = job.engine, population, cell.mechanism
    probing = min(len(arms), round_check.MOST_ARMS) * round_check.SECONDS_PER_ARM
    yield Task(partial(round_check.probe_rounds, *market, arms), 2 * seconds + probing, 2)
    yield Task(partial(tally_payments, *market, replications.search), 4 * seconds * len(replications.search), 2)
    runs = run_check.RUNS_PER_ARM * (0.6 if replications.exact else effort)
    together = max(_FEWEST_ARMS_IN_A_TASK, int(_SECONDS_IN_A_TASK / (runs * seconds)))
    for first in range(0, len(arms), together):
        some = arms[first : first + together]
        call = partial(run_check.search_deviations, *market, some, replications, timed)
        yield Task(call, runs * seconds * len(some), int(runs * len(some)))


def _judge(job: Job, group: Sequence[tuple[Cell, list[Arrays]]], effort: int) -> dict[str, pd.DataFrame]:
    """One mechanism's tables at one point of the sweep, over all its markets."""
    parts = defaultdict(list)
    arms = sum(int((search["choices"]["pattern"] == 0).sum()) for _, done in group for search in done[2:])
    for cell, (probed, paid, *searches) in group:
        trials, choices = (np.concatenate([search[name] for search in searches]) for name in ("trials", "choices"))
        replications = Replications.of(cell, effort)
        scores = _score_choices(trials, choices, replications, cell.population.max_cost, arms)
        constant, timed = (scores[chosen] for chosen in (choices["pattern"] == 0, choices["pattern"] > 0))
        gains = constant.drop(columns=["pattern", "switch_round"]).rename(columns={"bid": "best_bid"})
        gains.insert(1, "mean", cell.population.average_means[gains["arm"]])
        parts["gains"].append((cell, gains))
        parts["deviations"].append((cell, _deviations(trials, replications)))
        parts["timed"].append((cell, timed))
        parts["rounds"].append((cell, pd.DataFrame(probed["probes"])))
        parts["payments"].append((cell, pd.DataFrame({name: paid[name] for name in _PAYMENT_COLUMNS})))
    tables = {name: job.grid.table(own) for name, own in parts.items()}

    first, population = group[0][0], group[0][0].population
    spent, pulls = ([float(done[1][name]) for _, done in group] for name in ("most_spent", "all_pulls"))
    judged = [
        verdicts.judge_rounds(tables["rounds"], sum(int(done[0]["rounds"]) for _, done in group), population.max_cost),
        verdicts.judge_gains(tables["gains"], all(Replications.of(cell, effort).exact for cell, _ in group)),
        verdicts.judge_payments(tables["payments"], population.max_cost),
        verdicts.judge_spending(spent, pulls, population.budget, population.max_cost),
    ]
    return {"verdicts": job.grid.table([(first, pd.DataFrame(judged))]).drop(columns="market"), **tables}


def _deviations(trials: Any, replications: Replications) -> pd.DataFrame:
    table = pd.DataFrame(trials[trials["pattern"] == 0]).drop(columns=["pattern", "pulls"])
    return table.assign(held_out=table["replication"] >= replications.holdout.start)


def _score_choices(trials: Any, choices: Any, replications: Replications, max_cost: float, arms: int) -> pd.DataFrame:
    """Each chosen lie's gain on the held-out replications, with bounds that hold jointly over `arms` arms."""
    scored = pd.DataFrame(trials[trials["replication"] >= replications.holdout.start])
    by_choice, rows = scored.groupby(["arm", "pattern", "bid"]).indices, []
    columns = {name: scored[name].to_numpy() for name in scored}
    for arm, pattern, _, bid in choices.tolist():
        own = {name: column[by_choice[arm, pattern, bid]] for name, column in columns.items()}
        gain, low, high = replications.bounds(own["gain"], JOINT_RISK / (arms * (2 if pattern else 1)))
        profitable = not low <= ROUNDING * max_cost * max(own["pulls"].max(), 1)  # a NaN never acquits
        rows.append((own["payoff"].mean() - gain, gain, low, high, profitable, own["reward_change"].mean()))
    names = ["truthful_payoff", "gain", "gain_low", "gain_high", "profitable", "reward_change"]
    table = pd.concat([pd.DataFrame(choices), pd.DataFrame(rows, columns=names)], axis=1)
    return table.assign(pattern=np.array(run_check.PATTERNS)[choices["pattern"]])
