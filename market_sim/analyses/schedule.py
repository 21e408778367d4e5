"""`schedule`: the best repeating schedule for a scenario's servers."""

from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from market_sim import scheduling
from market_sim.core.population import Population
from market_sim.errors import InputError
from market_sim.execution import Arrays, Job, JobOptions, Task
from market_sim.results import Schedules
from market_sim.scenario import ScenarioLike, as_scenario

_KINDS = np.array(["best", "greedy"])


def schedule(
    scenario: ScenarioLike = None,
    jobs: int | None = None,
    *,
    time_limit: float = 2.0,
    **options: Unpack[JobOptions],
) -> Schedules:
    """For each market, the best schedule found in `time_limit` seconds, beside greedy's and the LP bound."""
    if not 0 < time_limit < np.inf:
        raise InputError(f"time_limit should be a positive number of seconds, not {time_limit!r}.")
    servers = as_scenario(scenario, {"mechanisms": ["greedy"], "rounds": 1})
    with Job(Schedules, servers, {"time_limit": time_limit}, "compiled", jobs, **options) as job:
        cells = job.grid.cells
        if any(cell.population.has_random_rounds for cell in cells):
            raise InputError("No fixed cycle survives random delays or job types. Use `market-sim run` with greedy.")
        job.about["market"] = ""
        job.about["notes"] = [note for note in job.about["notes"] if not note.startswith("Rewards")]
        parts = job.map("schedules", [Task(partial(_plan, cell.population, time_limit), time_limit) for cell in cells])
        tables = {}
        for name in ("summary", "cycles"):
            table = job.grid.table([(cell, pd.DataFrame(part[name])) for cell, part in zip(cells, parts, strict=True)])
            tables[name] = table.assign(schedule=_KINDS[table["schedule"]]).drop(
                columns=["mechanism", "cost"], errors="ignore"
            )
        return job.deliver(Schedules(tables, job.about))


def _plan(population: Population, time_limit: float) -> Arrays:
    means, delays, winners = population.means[0], population.delays[0].astype(int), population.winners
    plans = (
        scheduling.best_schedule(means, delays, winners, time_limit),
        scheduling.greedy_schedule(means, delays, winners),
    )
    bound, summary, cycles = scheduling.lp_bound(means, delays, None, winners), [], []
    for kind, plan in enumerate(plans):
        slots = plan.slots()
        rounds, arms = (slots >= 0).nonzero()[0] + 1, slots[slots >= 0]
        optimal = plans[0].optimal and plan.rate >= plans[0].rate - 1e-12
        summary.append(
            {"schedule": kind, "rate": plan.rate, "lp_bound": bound, "length": len(slots), "optimal": optimal}
        )
        cycles.append(pd.DataFrame({"schedule": kind, "round": rounds, "arm": arms, "delay": delays[arms]}))
    return {
        "summary": pd.DataFrame(summary).to_records(index=False),
        "cycles": pd.concat(cycles).to_records(index=False),
    }
