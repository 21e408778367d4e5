"""The result of `tournament`."""

import math
from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from market_sim.results.base import Tables
from market_sim.results.intervals import Estimate, trial_unit
from market_sim.results.sections import ANSWER, Section
from market_sim.results.words import number, percent

_HONEST = "truthful"
_ROUNDING = 9  # decimal places


class Tournament(Tables):
    """Each strategy's `payoffs` in each mix, the replicator `dynamics`, and a `summary` of where they end.

    Example:
        print(ms.tournament({"arms": {"count": 12}, "winners": 4, "budget": 500}).gains)
    """

    kind = "tournament"

    summary: pd.DataFrame
    payoffs: pd.DataFrame
    dynamics: pd.DataFrame

    @cached_property
    def gains(self) -> pd.DataFrame:
        """The `gain` per arm, with its 95% interval, when the smallest `share` of arms leaves honesty for a strategy.

        It is over the same arms bidding their costs, on the same luck. It is empty if `truthful` did not play.
        """
        keys, rows = [*self.swept, "mechanism"], self.payoffs
        columns = [*keys, "strategy", "share", "gain", "gain_low", "gain_high"]
        if f"share_{_HONEST}" not in rows:
            return rows.iloc[:0].reindex(columns=columns)
        honest_share, runs = rows[f"share_{_HONEST}"], [*keys, "market", "replication"]
        honest = rows[honest_share == 1].set_index(runs)["payoff"].rename("honest")
        first = rows[(honest_share == honest_share[honest_share < 1].max()) & (rows["strategy"] != _HONEST)]
        paired = first.join(honest, on=runs).eval("gain = payoff - honest")
        unit, groups = trial_unit(rows), [*keys, "strategy", "share"]
        gains = paired.groupby([*groups, unit], sort=False)["gain"].mean().round(_ROUNDING).groupby(groups, sort=False)
        return pd.DataFrame([(*key, *Estimate.of(own)) for key, own in gains], columns=columns)

    def findings(self) -> Iterator[Section]:
        summary = self.summary.merge(self.gains, "left", [*self.swept, "mechanism", "strategy"])
        for setting, rows in self.by_setting(summary):
            outcomes = (_outcome(name, own) for name, own in rows.groupby("mechanism", sort=False))
            yield Section(setting, "\n".join(outcomes), topic=ANSWER)
            shown = {"mechanism": rows["mechanism"], "strategy": rows["strategy"]}
            if rows["gain"].notna().any():
                heading = f"gain per arm, if\n{rows['share'].max():.0%} switch to it"
                shown[heading] = [_gain(row.gain, row.gain_high) for row in rows.itertuples()]
            shown |= {
                "payoff per arm,\nin an even mix": rows["payoff_in_even_mix"].map(number),
                "payoff per arm,\nif all use it": rows["payoff_alone"].map(number),
                "platform's reward,\nif all use it": rows["reward_alone"].map(number),
                "share after\nimitation": rows["final_share"].map(percent),
            }
            yield Section("Each strategy" + f", at {setting}" * bool(setting), table=pd.DataFrame(shown))
        method = (
            "Arms take turns at each strategy. From an even mix they imitate the better-paid, so a strategy that "
            "loses money can still spread, if it costs the others more."
        )
        if len(self.gains):
            method += (
                " A gain is over the same arms bidding their costs, on the same luck, with its 95% interval. Arms that "
                "switch together can lift each other's prices: the audit tests one that lies alone."
            )
        yield Section(text=method, topic="strategies")


def _gain(gain: float, high: float) -> str:
    return "" if math.isnan(gain) else f"{number(gain, '+')} ± {number(float(f'{high - gain:.2g}'))}"


def _outcome(mechanism: str, rows: pd.DataFrame) -> str:
    leader = rows.loc[rows["final_share"].idxmax()]
    spread = (
        f"After imitation the commonest strategy is {leader['strategy']}, with {leader['final_share']:.0%} of arms."
    )
    if rows["gain"].isna().all():
        return f"{mechanism}: {spread}"
    best = rows.loc[rows["gain_low"].idxmax()]
    if best["gain_low"] > 0:
        switch = f"if {best['share']:.0%} of arms switch to {best['strategy']}"
        paying = f"{switch}, they gain {number(best['gain'])} on average over bidding their costs"
    elif rows["gain_high"].max() > 0:
        paying = "it is unclear whether any of these strategies pays more than bidding the cost"
    else:
        paying = "none of these strategies pays more than bidding the cost"
    return f"Under {mechanism}, {paying}. {spread}"
