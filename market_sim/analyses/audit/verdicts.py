"""From the audit's measurements to its four verdicts."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from market_sim.analyses.reruns import ROUNDING
from market_sim.results.sections import counted, number

Verdict = dict[str, Any]


def _verdict(name: str, holds: Any, worst: float, checked: int, evidence: str, **more: Any) -> Verdict:
    return {
        "property": name,
        "holds": bool(holds),
        "worst": worst,
        "checked": checked,
        "evidence": evidence,
        **more,
    }


def judge_rounds(probes: pd.DataFrame, played: int, max_cost: float) -> Verdict:
    """By Myerson's lemma, a rule that is not monotone, or pays other than the critical bid, pays some liar."""
    allowance, keys = ROUNDING * max_cost, [probes["market"], probes["round"], probes["arm"]]
    honest = probes["payoff"].where(probes["bid"] == probes["cost"]).groupby(keys).transform("max")
    gains = probes["payoff"] - honest
    wins_after_losing = probes["won"] & (~probes["won"]).groupby(keys).cummax()
    # An arm that no bid can make lose may be paid more than the cap, if its bid does not change that.
    due = probes["critical_bid"].where(
        probes["critical_bid"] < max_cost,
        probes["payment"].groupby(keys).transform("max").clip(lower=max_cost),
    )
    mispaid = probes["won"] & ((probes["payment"] - due).abs() > allowance)
    sampled = len(probes[["market", "round"]].drop_duplicates())
    worst = float(gains.max()) if len(probes) else 0.0

    faults = []
    if worst > allowance:
        row = probes.loc[gains.idxmax()]
        faults.append(
            f"In round {row['round']:,}, arm {row['arm']} gains {number(worst)} by bidding {number(row['bid'])} "
            f"for a cost of {number(row['cost'])}."
        )
    if wins_after_losing.any():
        row = probes.loc[wins_after_losing.idxmax()]
        faults.append(
            f"Not monotone: in round {row['round']:,}, arm {row['arm']} wins at {number(row['bid'])} and loses lower."
        )
    if mispaid.any():
        row = probes.loc[(probes["bid"] - probes["cost"]).abs()[mispaid].idxmin()]
        faults.append(
            f"Not the critical bid: in round {row['round']:,}, arm {row['arm']} would be paid {number(row['payment'])} "
            f"and could win at {number(row['critical_bid'])}."
        )
    clean = "No other bid gains. Winning is monotone in the bid, and winners are paid their critical bids."
    evidence = f"{' '.join(faults) or clean} ({sampled:,} of {counted(played, 'round')} sampled.)"
    checks = {"monotone": not wins_after_losing.any(), "pays_critical_bid": not mispaid.any()}
    return _verdict("round_truthful", not faults, worst, sampled, evidence, **checks)


def judge_gains(gains: pd.DataFrame, exact: bool) -> Verdict:
    liars = gains[gains["profitable"]]
    basis = "Nothing is random, so this is for the one sequence." if exact else "Bounds hold jointly at 99%."
    if liars.empty:
        worst = float(gains["gain_high"].max())
        bound = f"the best bids found gain at most {number(worst)}" if worst > 0 else "no bid tried beat the cost"
        evidence = f"No profitable deviation found for {counted(len(gains), 'arm')}: {bound}."
    else:
        row = liars.loc[liars["gain"].idxmax()]
        worst = float(row["gain"])
        evidence = (
            f"{len(liars):,} of {counted(len(gains), 'arm')} can gain. Most of all, arm {row['arm']} "
            f"gains {number(worst)} by bidding {number(row['best_bid'])} for a cost of {number(row['cost'])}."
        )
    return _verdict("run_truthful", liars.empty, worst, len(gains), f"{evidence} {basis}")


def judge_payments(payments: pd.DataFrame, max_cost: float) -> Verdict:
    pulls, shortfall = int(payments["pulls"].sum()), payments["cost"] - payments["lowest_payment"]
    underpaid = shortfall > ROUNDING * max_cost
    evidence = f"None of {counted(pulls, 'honest pull')} was paid below its cost."
    if underpaid.any():
        row = payments.loc[shortfall.idxmax()]
        evidence = (
            f"Underpaid: {counted(int(underpaid.sum()), 'honest arm')}. Worst, arm {row['arm']} was paid "
            f"{number(row['lowest_payment'])} for a cost of {number(row['cost'])}."
        )
    worst = float(np.max(shortfall.to_numpy(), initial=0))
    return _verdict("individually_rational", not underpaid.any(), worst, pulls, evidence)


def judge_spending(spent: Sequence[float], pulls: Sequence[float], budget: float, max_cost: float) -> Verdict:
    holds = all(total <= budget + ROUNDING * max_cost * count for total, count in zip(spent, pulls, strict=True))
    limit = "There is no budget" if math.isinf(budget) else f"The budget is {budget:,.10g}"
    evidence = f"{limit}; the most that a run spent is {max(spent):,.8g}."
    return _verdict("within_budget", holds, max(max(spent) - budget, 0), len(spent), evidence)
