"""The result of `equilibrium`."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from market_sim.errors import InputError
from market_sim.results.base import Tables
from market_sim.results.sections import Section
from market_sim.results.words import in_a_list, interval, number, percent

_ARMS_SHOWN = 5


def rewards_shown(rows: pd.DataFrame) -> dict[str, pd.Series]:
    change = rows["reward_equilibrium"] / rows["reward_truthful"] - 1
    return {
        "reward,\ntruthful": rows["reward_truthful"].map(number),
        "reward,\nequilibrium": rows["reward_equilibrium"].map(number),
        "change": change.map(lambda share: percent(share, "+")),
    }


def unsettled(summary: pd.DataFrame) -> Iterator[Section]:
    """A warning for the rows whose search did not converge."""
    rows = summary[~summary["converged"]]
    cycling = rows.get("cycling", rows["converged"])
    if len(names := rows.loc[cycling, "mechanism"].unique()):
        yield Section(
            text=f"NOT CONVERGED: under {in_a_list(names)}, best responses go round in a cycle. The figures are "
            "means over the cycle."
        )
    if len(names := rows.loc[~cycling, "mechanism"].unique()):
        yield Section(
            text=f"NOT CONVERGED: under {in_a_list(names)}, some arm still changed its bid in the last pass, so "
            "the figures are those of the last bids. --max-passes allows more."
        )


class Outcome(Tables):
    """Where best responses lead: a `summary`, the arms' final `bids`, and the `path` of changes that led there.

    Example:
        outcome = ms.equilibrium({"arms": {"count": 8}, "winners": 2, "budget": 500})
        print(outcome.bids[["arm", "cost", "plan"]])
    """

    kind = "equilibrium"

    summary: pd.DataFrame
    bids: pd.DataFrame
    path: pd.DataFrame

    def strategies(self, mechanism: str | None = None, market: int = 0) -> list[dict[str, Any]]:
        """The arms' last plans under a mechanism in one market, as a scenario's `strategies`.

        Example:
            ms.run(outcome.scenario.replace(strategies=outcome.strategies()))
        """
        rows = self.bids[self.bids["market"] == market]
        rows = rows if mechanism is None else rows[rows["mechanism"] == mechanism]
        if rows.empty or rows["arm"].duplicated().any():
            names = in_a_list(self.bids["mechanism"].unique())
            raise InputError(f"Name one mechanism and market that were searched, with no sweep. Mechanisms: {names}.")
        if "strategy" not in rows:  # the first release had only constant bids
            return [{"name": "fixed", "bid": row.bid, "arms": [row.arm]} for row in rows.itertuples()]
        return [{**json.loads(row.strategy), "arms": [row.arm]} for row in rows.itertuples()]

    def findings(self) -> Iterator[Section]:
        tables = zip(self.by_setting(self.summary), self.by_setting(self.bids), strict=True)
        for (setting, rows), (_, bids) in tables:
            markets = rows.groupby("mechanism", sort=False)
            mean = markets.mean(numeric_only=True)
            converged = markets["converged"].agg(
                lambda own: f"{own.sum()} of {len(own)}" if len(own) > 1 else ("yes" if own.all() else "NO")
            )
            for_platform = rewards_shown(mean)
            if "cycling" in mean and mean["cycling"].any():
                for_platform["range over\nthe cycle"] = mean["reward_least"].combine(mean["reward_most"], interval)
            for_platform |= {"passes": mean["passes"].map(number), "converged": converged}
            for_arms = {
                "arms' payoff,\ntruthful": mean["payoff_truthful"].map(number),
                "arms' payoff,\nequilibrium": mean["payoff_equilibrium"].map(number),
                "exploitability": mean["exploitability"].map(number),
            }
            yield Section(setting, table=pd.DataFrame(for_platform).reset_index())
            yield Section(table=pd.DataFrame(for_arms).reset_index())
            yield from _plans(bids)
        yield from unsettled(self.summary)
        bids = self.about["options"].get("bids")
        sought = "plan: what to bid when, and when to sit out" if bids == "timed" else "constant bid"
        yield Section(
            text=f"Arms start truthful and take turns to find their best {sought}. Exploitability is the sum of what "
            f"each could still gain alone, on fresh luck, by {'any timed plan' if bids else 'another constant bid'}."
        )


def _plans(bids: pd.DataFrame) -> Iterator[Section]:
    if "plan" not in bids:
        return
    first = bids[bids["market"] == 0].eval("gain = payoff_equilibrium - payoff_truthful")
    liars = first[(first["gain"] > 0) & (first["plan"] != "bid its cost throughout")].sort_values(
        "gain", ascending=False
    )
    top = liars.groupby("mechanism").head(_ARMS_SHOWN).sort_values("mechanism", kind="stable")
    if len(top):
        shown = top[["mechanism", "arm"]].assign(cost=top["cost"].map(number), gain=top["gain"].map(number))
        where = ", in the first market" * (bids["market"].nunique() > 1)
        yield Section(text=f"The last plans of the liars who gain most{where}:", table=shown.assign(plan=top["plan"]))
