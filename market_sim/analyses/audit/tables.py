"""The tables of evidence about lies."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from market_sim.analyses.audit.cases import FIRST_FRESH, Case, paired
from market_sim.analyses.audit.hunt import KINDS, SHIRKING, search_for
from market_sim.analyses.audit.market import Market
from market_sim.analyses.audit.run_check import MOST_ARMS_BOUNDED, Inquiry, best_case
from market_sim.analyses.audit.tracing import TRACE, trace
from market_sim.analyses.evidence import joint_answer
from market_sim.analyses.lies import COST, HONEST, SIT_OUT, Bid, Given, Lie, Plan
from market_sim.analyses.stages import Stages, batched
from market_sim.execution import Arrays

DEVIATION = np.dtype(
    [("arm", "i8"), ("replication", "i8")] + [(name, "f8") for name in ("bid", "payoff", "gain", "reward_change")]
)
_FEWEST_CURVES, _CURVE_SECONDS = 4, 0.1


def _row(inquiry: Inquiry, arm: int, case: Case | None, rivals: Sequence[Case]) -> dict[str, Any]:
    """An arm's `case`, which is None if no lie of the `rivals` has a gain to show."""
    lie, unscored = case.lie if case else HONEST, any(not rival.runs for rival in rivals)
    row = {"gain": 0.0, "gain_low": math.nan, "gain_high": math.nan, "reward_change": 0.0, "runs": 0}
    if case:
        row = {"gain": case.mean, "gain_low": case.low, "gain_high": case.high}
        row |= {"reward_change": case.column("reward_change").mean(), "runs": case.runs}
    elif unscored:
        row["gain"] = row["reward_change"] = math.nan
    elif inquiry.survey.exact:
        row["gain_low"] = row["gain_high"] = 0.0
    else:
        row["gain_high"] = max((rival.high for rival in rivals if rival.high > 0), default=math.nan)
    honest = case.column("truthful_payoff") if case else inquiry.truthful_payoff(arm)
    return {
        "truthful_payoff": np.mean(honest),
        **row,
        "profitable": bool(case and case.convicted),
        "holds": joint_answer(rivals),
        "plan": "" if unscored and not case else lie.words(),
        "strategy": json.dumps(lie.entry()),
    }


def _word(bid: Bid, cost: float) -> str:
    return {COST: "honest", SIT_OUT: "sit-out"}[bid] if isinstance(bid, str) else "inflate" if bid > cost else "shade"


def _pattern(lie: Lie, cost: float) -> dict[str, Any]:
    if not isinstance(lie, Plan):
        return {"pattern": "", "switch_round": 0, "bid": math.nan}
    later = [change for change in lie.changes if change[0] > 1]
    pattern = "-then-".join(_word(bid, cost) for bid in (lie.at(1), later[0][1])) if len(later) == 1 else ""
    return {"pattern": pattern, "switch_round": later[0][0] - 1 if later else 0, "bid": lie.bid(cost)}


def _best_gain(cases: Sequence[Case]) -> Case | None:
    """An arm's best lie, unless honesty is known to be as good."""
    best = best_case(case for case in cases if case.kind != SHIRKING)
    if best is None or best.mean > best.standard.allowance:
        return best
    return best_case(case for case in cases if case.kind != SHIRKING and case.holds is None)


def _by_arm(inquiry: Inquiry) -> dict[int, list[Case]]:
    cases: dict[int, list[Case]] = {arm: [] for arm in inquiry.arms}
    for case in inquiry.cases:
        cases[case.arm] += [case] * (case.kind != "none")
    return cases


def gain_tables(inquiry: Inquiry) -> dict[str, pd.DataFrame]:
    population, gains, timed = inquiry.survey.market.population, [], list[Any]()
    for arm, cases in _by_arm(inquiry).items():
        cost, by_kind = float(population.costs[arm]), defaultdict[Any, list[Case]](list)
        by_kind.update({(kind, None): [] for kind in (*KINDS, *[SHIRKING] * (population.shirking is not None))})
        for case in cases:
            by_kind[case.kind, case.lie if isinstance(case.lie, Given) else None].append(case)
        rows = {}
        for key, rivals in by_kind.items():
            best = best_case(rivals)
            named = {"arm": arm, "lie": key[0], **_pattern(best.lie if best else HONEST, cost)}
            rows[key] = named | _row(inquiry, arm, best, rivals)
        constant, best = rows.pop(("constant", None)), _best_gain(cases)
        gains.append(
            {"arm": arm, "mean": population.average_means[arm], "best_bid": constant["bid"]}
            | _row(inquiry, arm, best, [case for case in cases if case.kind != SHIRKING])
            | {"lie": best.kind if best else "none", "constant_gain": constant["gain"]}
        )
        if not constant["gain"] > 0:
            gains[-1] |= {"best_bid": cost, "constant_gain": np.maximum(constant["gain"], 0)}
        timed += rows.values()
    tables = {"gains": pd.DataFrame(gains), "timed": pd.DataFrame(timed)}
    return {name: _tidy(table) for name, table in tables.items()}


def _tidy(table: pd.DataFrame) -> pd.DataFrame:
    last = ["lie", "plan", "runs", "strategy"]
    return table.astype({"holds": "boolean"})[[*table.columns.drop(last), *last]]


def try_bids(market: Market, bids: dict[int, list[float]], replication: int) -> Arrays:
    """Each arm's payoff from each of some constant bids."""
    tried = [(arm, bid) for arm in bids for bid in bids[arm]]
    profiles = [{arm: Plan.constant(bid, market.population.costs[arm])} for arm, bid in tried]
    rows = []
    for (arm, bid), (honest, lying) in zip(tried, paired(market.reruns(), replication, profiles), strict=True):
        changes = lying.payoffs[arm] - honest.payoffs[arm], lying.reward - honest.reward
        rows.append((arm, replication, bid, lying.payoffs[arm], *changes))
    return {"deviations": np.array(rows, DEVIATION)}


def deviations(inquiry: Inquiry) -> Stages[pd.DataFrame]:
    """A curve of bids on the first replication, for as many arms as is quick, and each constant lie's fresh runs."""
    market, payoffs = inquiry.survey.market, inquiry.survey.found["payoffs"][0]
    scored, bids = [case for case in inquiry.cases if case.kind == "constant" and case.runs], {}
    gains = {case.arm: max(case.mean, 0) for case in scored}
    count = inquiry.effort * max(_FEWEST_CURVES, int(_CURVE_SECONDS / (12 * market.seconds)))
    for arm in sorted(sorted(inquiry.arms, key=lambda arm: (-gains.get(arm, 0), -payoffs[arm]))[:count]):
        search = search_for(market, arm)
        plans: list[Any] = [HONEST, *search.constant_plans(), *(case.lie for case in scored if case.arm == arm)]
        bids[arm] = sorted({plan.bid(search.cost) for plan in plans})
    batches = batched(list(bids), max(_CURVE_SECONDS / (12 * market.seconds), 2))
    tasks = [market.task(12 * len(some), try_bids, {arm: bids[arm] for arm in some}, 0) for some in batches]
    parts = [done["deviations"] for done in (yield "drawing curves", tasks)]
    for case in scored:
        rows, plan = np.empty(case.runs, DEVIATION), case.lie
        assert isinstance(plan, Plan)
        rows["arm"], rows["bid"], rows["replication"] = case.arm, plan.at(1), FIRST_FRESH + np.arange(case.runs)
        rows["payoff"], rows["reward_change"] = (case.column(name)[:, 0] for name in ("payoff", "reward_change"))
        rows["gain"] = case.gains
        parts.append(rows)
    table = pd.DataFrame(np.sort(np.concatenate(parts), order=["arm", "replication", "bid"]))
    return table.assign(held_out=table["replication"] >= FIRST_FRESH)


def traces(inquiry: Inquiry) -> Stages[pd.DataFrame]:
    """One fresh run of each convicted arm's best lie, beside honesty."""
    best = (_best_gain(cases) for cases in _by_arm(inquiry).values())
    proved = sorted((case for case in best if case and case.convicted), key=lambda case: -case.mean)
    proved = proved[: MOST_ARMS_BOUNDED * inquiry.effort]
    yield from trace([case for case in proved if case.trace is None])
    table = pd.DataFrame(np.sort(np.concatenate([np.empty(0, TRACE), *(case.trace for case in proved)])))
    words = {case.arm: case.lie.words() for case in proved}
    return table.assign(plan=pd.array([words[arm] for arm in table["arm"]], str))
