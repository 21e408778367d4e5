"""`equilibrium`: iterated best response over constant bids."""

from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from market_sim.analyses.reruns import Replications, auction_cells
from market_sim.analyses.responses import RUNS_PER_RESPONSE, Responder, responder, spare_cores
from market_sim.core.population import Population
from market_sim.execution import Arrays, Job, JobOptions, Task
from market_sim.execution.engines import Engine
from market_sim.execution.job import at_least
from market_sim.mechanisms import Mechanism
from market_sim.results import Outcome
from market_sim.scenario import ScenarioLike

MAX_PASSES = 12
_WORTH_CHANGING = 1e-4  # of all arms' payoff: payoffs are often flat in the bid, and tiny gains cycle
_LIKELY_PASSES = 6
_CHANGE = np.dtype(
    [(name, "i8") for name in ("step", "pass", "arm")]
    + [(name, "f8") for name in ("previous_bid", "bid", "gain", "reward", "payoff")]
)


def equilibrium(
    scenario: ScenarioLike = None,
    jobs: int | None = None,
    *,
    engine: Engine = "auto",
    effort: int = 1,
    max_passes: int = MAX_PASSES,
    **options: Unpack[JobOptions],
) -> Outcome:
    """Let the arms start truthful and take turns to find their best constant bid, until a pass changes none.

    Bids are chosen on 2 × `effort` replications, and the outcome is measured on 8 × `effort` fresh ones.
    """
    settings = {"effort": at_least(1, effort=effort), "max_passes": at_least(1, max_passes=max_passes)}
    with Job(Outcome, scenario, settings, engine, jobs, **options) as job:
        return job.deliver(Outcome(equilibrium_tables(job, effort, max_passes), job.about))


def equilibrium_tables(job: Job, effort: int, max_passes: int) -> dict[str, pd.DataFrame]:
    cells = [replace(cell, population=cell.population.truthful()) for cell in auction_cells(job)]
    cores, tasks = spare_cores(job, cells), []
    for cell in cells:
        runs = len(cell.population) * RUNS_PER_RESPONSE * (min(max_passes, _LIKELY_PASSES) + 1)
        market = job.engine, cell.population, cell.mechanism
        call = partial(_find, *market, Replications.of(cell, effort), max_passes, cores)
        tasks.append(Task(call, runs * job.seconds(cell) / cores, runs // cores))
    found = list(zip(cells, job.map("equilibrium", tasks), strict=True))
    return {
        name: job.grid.table([(cell, pd.DataFrame(part[name])) for cell, part in found])
        for name in ("summary", "bids", "path")
    }


def _find(
    engine: Engine,
    population: Population,
    mechanism: Mechanism,
    replications: Replications,
    max_passes: int,
    cores: int,
) -> Arrays:
    honest = dict(enumerate(population.costs.tolist()))
    with responder(engine, population, mechanism, len(replications.search), cores) as players:
        profile, path, passes, converged = _iterate(players, honest, replications.search, max_passes)
        fresh = replications.holdout
        before, after = ([players.play(at, bids) for at in fresh] for bids in (honest, profile))
        gains_left = _gains_left(players, profile, fresh)
    payoffs = [np.mean([play.payoffs for play in plays], axis=0) for plays in (before, after)]
    summary = {
        "reward_truthful": np.mean([play.reward for play in before]),
        "reward_equilibrium": np.mean([play.reward for play in after]),
        "payoff_truthful": payoffs[0].sum(),
        "payoff_equilibrium": payoffs[1].sum(),
        "exploitability": gains_left.sum(),
        "passes": passes,
        "converged": converged,
    }
    bids = {
        "arm": list(profile),
        "mean": population.average_means,
        "bid": list(profile.values()),
        "payoff_truthful": payoffs[0],
        "payoff_equilibrium": payoffs[1],
        "gain_left": gains_left,
    }
    return {
        "summary": pd.DataFrame([summary]).to_records(index=False),
        "bids": pd.DataFrame(bids).to_records(index=False),
        "path": np.array(path, _CHANGE),
    }


def _iterate(
    players: Responder, honest: dict[int, float], search: range, max_passes: int
) -> tuple[dict[int, float], list[tuple[float, ...]], int, bool]:
    def standing() -> tuple[float, float]:
        plays = [players.play(replication, profile) for replication in search]
        return float(np.mean([play.reward for play in plays])), float(np.mean([play.payoffs.sum() for play in plays]))

    profile = dict(honest)
    path: list[tuple[float, ...]] = [(0, 0, 0, honest[0], honest[0], 0.0, *standing())]
    unchallenged = 0  # responses in a row that changed nothing; once all arms have had one, none would
    for number in range(1, max_passes + 1):
        for arm in honest:
            bid, gain = players.respond(profile, arm, search, [arm])
            unchallenged += 1
            if gain > max(_WORTH_CHANGING * path[-1][-1], 0):
                previous, profile[arm], unchallenged = profile[arm], bid, 0
                path.append((len(path), number, arm, previous, bid, gain, *standing()))
            if unchallenged == len(honest):
                return profile, path, number, True
    return profile, path, max_passes, False


def _gains_left(players: Responder, profile: dict[int, float], fresh: range) -> np.ndarray:
    """Each arm's best response, chosen on some of the fresh luck and scored on the rest."""
    search, holdout = fresh[: max(len(fresh) // 4, 1)], fresh[len(fresh) // 4 :]
    responses = [players.respond(profile, arm, search, [arm])[0] for arm in profile]
    gains = np.zeros(len(profile))
    for replication in holdout:
        for arm, bid in enumerate(responses):
            standing, deviating = players.try_bids(replication, profile, arm, [profile[arm], bid])
            gains[arm] += (deviating.payoffs[arm] - standing.payoffs[arm]) / len(holdout)
    return np.maximum(gains, 0)
