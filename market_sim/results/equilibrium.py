"""The result of `equilibrium`."""

from collections.abc import Iterator

import pandas as pd

from market_sim.results.base import Tables
from market_sim.results.sections import Section, number, percent


def rewards_shown(rows: pd.DataFrame) -> dict[str, pd.Series]:
    change = rows["reward_equilibrium"] / rows["reward_truthful"] - 1
    return {
        "reward,\ntruthful": rows["reward_truthful"].map(number),
        "reward,\nequilibrium": rows["reward_equilibrium"].map(number),
        "change": change.map(lambda share: percent(share, "+")),
    }


def unsettled(summary: pd.DataFrame) -> Iterator[Section]:
    names = summary.loc[~summary["converged"], "mechanism"].unique()
    if len(names):
        yield Section(
            text=f"NOT CONVERGED: under {', '.join(names)}, some arm still changed its bid in the last pass, so "
            "the figures are those of the last bids. Best responses can cycle for ever; --max-passes allows more."
        )


class Outcome(Tables):
    """`summary`, the final `bids` with the arms' payoffs, and the `path` of changes that led there."""

    kind = "equilibrium"

    summary: pd.DataFrame
    bids: pd.DataFrame
    path: pd.DataFrame

    def findings(self) -> Iterator[Section]:
        for setting, rows in self.by_setting(self.summary):
            markets = rows.groupby("mechanism", sort=False)
            mean = markets.mean(numeric_only=True)
            converged = markets["converged"].agg(
                lambda own: f"{own.sum()} of {len(own)}" if len(own) > 1 else ("yes" if own.all() else "NO")
            )
            for_platform = {**rewards_shown(mean), "passes": mean["passes"].map(number), "converged": converged}
            for_arms = {
                "arms' payoff,\ntruthful": mean["payoff_truthful"].map(number),
                "arms' payoff,\nequilibrium": mean["payoff_equilibrium"].map(number),
                "exploitability": mean["exploitability"].map(number),
            }
            yield Section(setting, table=pd.DataFrame(for_platform).reset_index())
            yield Section(table=pd.DataFrame(for_arms).reset_index())
        yield from unsettled(self.summary)
        yield Section(
            text="Arms start truthful and take turns to find their best constant bid. Exploitability is the sum "
            "of what each could still gain alone, on fresh luck."
        )
