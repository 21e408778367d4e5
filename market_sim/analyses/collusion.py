"""`collude`: what a ring of arms gains by choosing its bids together."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from market_sim.analyses.reruns import JOINT_RISK, Bids, Replications, Reruns, as_names, auction_cells
from market_sim.analyses.responses import RUNS_PER_RESPONSE, Responder, responder, spare_cores
from market_sim.analyses.search import inflated_bids
from market_sim.core.population import Population
from market_sim.core.selection import score_of
from market_sim.errors import InputError
from market_sim.execution import Arrays, Job, JobOptions, Task
from market_sim.execution.engines import Engine
from market_sim.execution.job import at_least
from market_sim.mechanisms import Mechanism
from market_sim.results import Collusion
from market_sim.scenario import ScenarioLike

_KINDS = ("named", "first-loser", "searched")
_PASSES = 3
_RINGS_POLISHED = 3
_SCOUTING_BIDS = 4
_JOINT_MARKUPS = (1.1, 1.3, 1.7, 2.5, np.inf)


def collude(
    scenario: ScenarioLike = None,
    ring: Iterable[str] | None = None,
    size: int | None = None,
    engine: Engine = "auto",
    jobs: int | None = None,
    *,
    effort: int = 1,
    **options: Unpack[JobOptions],
) -> Collusion:
    """A ring's best joint bids, and its gain over bidding its costs, while the others keep their strategies.

    Name the `ring`, or give its `size` (3 by default) to search for the best one, and for the one in which
    the first loser lifts the winners' price.
    """
    if ring is not None and size is not None:
        raise InputError("Give a ring's members or its size, not both.")
    names = None if ring is None else as_names(ring)
    members = len(names) if names else at_least(2, size=3 if size is None else size)
    settings = {"ring": names, "size": members, "effort": at_least(1, effort=effort)}
    with Job(Collusion, scenario, settings, engine, jobs, **options) as job:
        cells, tasks = auction_cells(job), []
        cores, risk = spare_cores(job, cells), JOINT_RISK / (job.grid.scenario.markets * (1 if names else 2))
        for cell in cells:
            population = cell.population
            named = [population.position(name) for name in names or ()]
            if members > len(population):
                raise InputError(f"A ring of {members} is larger than the market's {len(population)} arms.")
            runs = members * RUNS_PER_RESPONSE * _PASSES
            runs = runs if names else runs * (_RINGS_POLISHED + 1) + len(population) * _SCOUTING_BIDS
            market = engine, population, cell.mechanism, Replications.of(cell, effort)
            call = partial(_find_rings, *market, named, members, risk, cores)
            tasks.append(Task(call, runs * job.seconds(cell) / cores, runs // cores))
        found = list(zip(cells, job.map("collusion", tasks), strict=True))
        tables = {}
        for name in ("rings", "members"):
            table = job.grid.table([(cell, pd.DataFrame(part[name])) for cell, part in found])
            tables[name] = table.assign(ring=np.array(_KINDS)[table["ring"]])
        return job.deliver(Collusion(tables, job.about))


def _find_rings(
    engine: Engine,
    population: Population,
    mechanism: Mechanism,
    replications: Replications,
    named: list[int],
    size: int,
    risk: float,
    cores: int,
) -> Arrays:
    with responder(engine, population, mechanism, len(replications.search), cores) as players:
        polish = partial(_best_joint_bids, players, replications.search)
        if named:
            rings = {"named": polish(_honest(population, named))[1]}
        else:
            led_by_loser = polish(_first_loser_ring(players.reruns, size))
            rivals = [led_by_loser, *map(polish, _promising_rings(players, size))]
            rings = {"first-loser": led_by_loser[1], "searched": max(rivals, key=lambda rival: rival[0])[1]}
    scored = [_score(players.reruns, _KINDS.index(kind), rings[kind], replications, risk) for kind in rings]
    return {name: np.concatenate([own[name] for own in scored]) for name in ("rings", "members")}


def _honest(population: Population, ring: Iterable[int]) -> dict[int, float]:
    return {arm: float(population.costs[arm]) for arm in ring}


def _best_joint_bids(players: Responder, search: range, start: Bids) -> tuple[float, dict[int, float]]:
    """Climb one member at a time, from the best of: honesty, the given bids, and a markup by all."""
    population, ring = players.reruns.population, list(start)
    honest = _honest(population, ring)

    def joint_payoff(bids: Bids) -> float:
        return float(np.mean([players.play(replication, bids).payoffs[ring].sum() for replication in search]))

    marked_up = [{arm: min(honest[arm] * markup, population.max_cost) for arm in ring} for markup in _JOINT_MARKUPS]
    bids = dict(max([honest, start, *marked_up], key=joint_payoff))
    for _ in range(_PASSES):
        before = dict(bids)
        for arm in ring:
            bids[arm], _ = players.respond(bids, arm, search, ring)
        if bids == before:
            break
    return joint_payoff(bids) - joint_payoff(honest), bids


def _first_loser_ring(reruns: Reruns, size: int) -> dict[int, float]:
    """The arm that sets the price bids the cap, for the winners who gain most by that."""
    population, run = reruns.population, reruns.start(0, {})
    run.advance()
    scores = np.array([score_of(run.state.platform.award, arm) for arm in range(len(population))])
    if np.isfinite(scores).sum() <= population.winners:  # the mechanism's ranking shows no loser
        scores = population.average_means / population.costs
    loser = int(np.argsort(-scores, kind="stable")[min(population.winners, len(population) - 1)])
    lifted = reruns.play(0, {loser: population.max_cost}).payoffs - run.payoffs()
    partners = [arm for arm in np.argsort(-lifted, kind="stable").tolist() if arm != loser][: size - 1]
    return {loser: population.max_cost, **_honest(population, partners)}


def _promising_rings(players: Responder, size: int) -> list[dict[int, float]]:
    """Rings built round one arm's lie, from those who gain most by it and by lies of their own."""
    population = players.reruns.population
    lies, own_gain, own_bid = [], np.zeros(len(population)), population.costs.copy()
    for arm, cost in enumerate(population.costs.tolist()):
        bids = [cost, *inflated_bids(cost, population.max_cost, _SCOUTING_BIDS)]
        honest, *plays = players.try_bids(0, {arm: cost}, arm, bids)
        for bid, play in zip(bids[1:], plays, strict=True):
            effects = play.payoffs - honest.payoffs
            most = np.argsort(-effects, kind="stable")[: 4 * size]
            lies.append((arm, bid, effects[arm], dict(zip(most.tolist(), effects[most].tolist(), strict=True))))
            if effects[arm] > own_gain[arm]:
                own_gain[arm], own_bid[arm] = effects[arm], bid
    best_alone = np.argsort(-own_gain, kind="stable")[:size].tolist()
    rings: dict[frozenset[int], tuple[float, dict[int, float]]] = {}
    for leader, bid, gain, helped in lies:
        worth = {arm: helped.get(arm, 0.0) + own_gain[arm] for arm in [*helped, *best_alone] if arm != leader}
        partners = sorted(worth, key=lambda arm: -worth[arm])[: size - 1]
        ring = (
            gain + sum(worth[arm] for arm in partners),
            {leader: bid, **{arm: own_bid[arm] for arm in partners}},
        )
        key = frozenset(ring[1])
        rings[key] = max(ring, rings.get(key, ring), key=lambda own: own[0])
    return [bids for _, bids in sorted(rings.values(), key=lambda own: -own[0])[:_RINGS_POLISHED]]


def _score(reruns: Reruns, kind: int, bids: Bids, replications: Replications, risk: float) -> Arrays:
    ring: Sequence[int] = list(bids)
    pairs = [(reruns.play(at, _honest(reruns.population, ring)), reruns.play(at, bids)) for at in replications.holdout]
    before, after = (np.array([pair[side].payoffs[ring] for pair in pairs]) for side in (0, 1))
    gain, low, high = replications.bounds((after - before).sum(axis=1), risk)
    summary = {
        "ring": kind,
        "size": len(ring),
        "truthful_payoff": before.sum(axis=1).mean(),
        "gain": gain,
        "gain_low": low,
        "gain_high": high,
        "profitable": not low <= reruns.allowance(pairs[0][0].rounds * len(ring)),
        "reward_change": np.mean([colluding.reward - honest.reward for honest, colluding in pairs]),
    }
    members = {
        "ring": kind,
        "arm": ring,
        "bid": list(bids.values()),
        "truthful_payoff": before.mean(axis=0),
        "payoff": after.mean(axis=0),
    }
    return {
        "rings": pd.DataFrame([summary]).to_records(index=False),
        "members": pd.DataFrame(members).to_records(index=False),
    }
