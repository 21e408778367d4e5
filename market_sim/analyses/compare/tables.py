"""From what is known of the entrants to the tables of `compare`."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from market_sim.analyses.compare.choosing import Contest, difference, leader_of, reward, standing
from market_sim.analyses.compare.entrants import Entrant
from market_sim.execution import Job
from market_sim.mechanisms.flat_price import FlatPrice
from market_sim.results.advice import Standing
from market_sim.results.intervals import Estimate
from market_sim.results.runs import ratio
from market_sim.results.words import title_of


def comparison_tables(job: Job, contests: Sequence[Contest]) -> dict[str, pd.DataFrame]:
    """`summary`, `equilibria` and `hires`. The saved scenario loses the tuned options, so that a rerun tunes them."""
    entrants = [entrant for contest in contests for entrant in contest]
    properties = list(dict.fromkeys(name for entrant in entrants for name in entrant.holds))
    rows = [
        (own.cells[0], pd.DataFrame([_summary(own, contest, properties)])) for contest in contests for own in contest
    ]
    markets = [(entrant, market, cell) for entrant in entrants for market, cell in enumerate(entrant.cells)]
    tuned = {entrant.mechanism.title: entrant.tuned for entrant in entrants}
    for entry in job.about["scenario"]["mechanisms"]:
        for option in tuned.get(title_of(entry), ()):
            entry.pop(option, None)
    return {
        "summary": job.grid.table(rows).drop(columns="market").astype(dict.fromkeys(properties, "boolean")),
        "equilibria": job.grid.table([(cell, pd.DataFrame([_equilibrium(own, at)])) for own, at, cell in markets]),
        "hires": job.grid.table([(cell, _hires(own, at)) for own, at, cell in markets]),
    }


def _summary(entrant: Entrant, contest: Contest, properties: Sequence[str]) -> dict[str, Any]:
    leader, markets = leader_of(contest), range(len(entrant.cells))
    place = standing(entrant, leader, contest)
    earned = reward(entrant)
    gap = difference(entrant, leader, contest) if leader else Estimate(math.nan, math.nan, math.nan)
    honest = {name: entrant.honest(name).mean() for name in ("reward", "paid")}
    mean = {name: entrant.strategic(name).mean() for name in ("paid", "pulls", "filled", "places")}
    searches = [_equilibrium(entrant, market) for market in markets]
    return {
        "options": json.dumps(_options(entrant), ensure_ascii=False, default=_as_plain),
        "tuned": ", ".join(entrant.tuned),
        "standing": place.value,
        "chosen": leader is not None and place in (Standing.BEST, Standing.CLOSE, Standing.UNSETTLED),
        "reward_truthful": honest["reward"],
        "reward_equilibrium": earned.mean,
        "reward_low": earned.low,
        "reward_high": earned.high,
        "difference": gap.mean,
        "difference_low": gap.low,
        "difference_high": gap.high,
        "paid": mean["paid"],
        "reward_per_pull": ratio(earned.mean, mean["pulls"]),
        "money_per_reward": ratio(mean["paid"], earned.mean),
        "filled": ratio(mean["filled"], mean["places"]),
        "busiest": np.mean([ratio(max(own := entrant.by_arm(market, "pulls")), own.sum()) for market in markets]),
        "lying_cost": 0.0 if entrant.cleared else mean["paid"] - earned.mean * ratio(honest["paid"], honest["reward"]),
        "exploitability": np.mean([search["exploitability"] for search in searches]),
        "converged": entrant.converged,
        "cycling": not entrant.converged and all(own["converged"] or own["cycling"] for own in searches),
        **{name: entrant.holds.get(name) for name in properties},
        "oracle": entrant.mechanism.oracle,
        "runs": entrant.replications * len(entrant.cells),
    }


def _options(entrant: Entrant) -> dict[str, Any]:
    mechanism = entrant.mechanism
    options = {key: value for key, value in mechanism.options().items() if key != "label"}
    if type(mechanism) is FlatPrice:  # its default price depends on the market, and must be shown all the same
        return mechanism.start(entrant.population.setting(mechanism)) | options
    return options


def _as_plain(option: Any) -> Any:
    return option.tolist() if isinstance(option, np.ndarray | np.generic) else str(option)


def _equilibrium(entrant: Entrant, market: int) -> dict[str, Any]:
    """A row like those of `equilibrium`. A rule that the audit cleared has had no passes."""
    runs, shares, searches = entrant.runs(market), entrant.shares(market), entrant.searches[market]
    rewards, payoffs = (runs[name].mean(axis=1) for name in ("reward", "payoff"))
    converged = all(found.converged for found in searches)
    return {
        "reward_truthful": rewards[0],
        "reward_equilibrium": shares @ rewards,
        "reward_least": rewards[shares > 0].min(),
        "reward_most": rewards[shares > 0].max(),
        "payoff_truthful": payoffs[0],
        "payoff_equilibrium": shares @ payoffs,
        "exploitability": np.mean([found.exploitability for found in searches] or [0 if entrant.cleared else math.nan]),
        "passes": max((found.passes for found in searches), default=0),
        "converged": converged,
        "cycling": not converged and all(found.converged or found.cycling for found in searches),
    }


def _hires(entrant: Entrant, market: int) -> pd.DataFrame:
    population = entrant.cells[market].population
    pulls, paid = entrant.by_arm(market, "pulls"), entrant.by_arm(market, "paid")
    return pd.DataFrame({
        "arm": np.arange(len(population)),
        "mean": population.average_means,
        "pulls": pulls,
        "share": pulls / (pulls.sum() or 1),
        "paid": paid,
        "payment": paid / np.where(pulls > 0, pulls, np.nan),
    })  # fmt: skip
