"""The results of `equilibrium`, `tournament`, `collude` and `compare`."""

from collections.abc import Iterator

import pandas as pd

from market_sim.results.audit import QUESTIONS
from market_sim.results.base import Tables
from market_sim.results.sections import Section, number, percent

_MOST_RINGS_SHOWN = 12


def _rewards(rows: pd.DataFrame) -> dict[str, pd.Series]:
    change = rows["reward_equilibrium"] / rows["reward_truthful"] - 1
    return {
        "reward,\ntruthful": rows["reward_truthful"].map(number),
        "reward,\nequilibrium": rows["reward_equilibrium"].map(number),
        "change": change.map(lambda share: percent(share, "+")),
    }


def _unsettled(summary: pd.DataFrame) -> Iterator[Section]:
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
            for_platform = {**_rewards(mean), "passes": mean["passes"].map(number), "converged": converged}
            for_arms = {
                "arms' payoff,\ntruthful": mean["payoff_truthful"].map(number),
                "arms' payoff,\nequilibrium": mean["payoff_equilibrium"].map(number),
                "exploitability": mean["exploitability"].map(number),
            }
            yield Section(setting, table=pd.DataFrame(for_platform).reset_index())
            yield Section(table=pd.DataFrame(for_arms).reset_index())
        yield from _unsettled(self.summary)
        yield Section(
            text="Arms start truthful and take turns to find their best constant bid. Exploitability is the sum "
            "of what each could still gain alone, on fresh luck."
        )


class Comparison(Tables):
    """`summary`, one row for each mechanism, made from `equilibria` and `verdicts`."""

    kind = "compare"

    summary: pd.DataFrame
    equilibria: pd.DataFrame
    verdicts: pd.DataFrame

    def findings(self) -> Iterator[Section]:
        for setting, rows in self.by_setting(self.summary):
            answers = {name.replace("_", "\n"): rows[name].map({True: "yes", False: "NO"}) for name in QUESTIONS}
            yield Section(setting, table=pd.DataFrame({"mechanism": rows["mechanism"], **_rewards(rows), **answers}))
            usable = rows[~rows["oracle"]]
            if len(usable) > 1:
                best = usable.loc[usable["reward_equilibrium"].idxmax(), "mechanism"]
                among = ", oracles aside" if rows["oracle"].any() else ""
                yield Section(text=f"Once arms are strategic, {best} earns the platform most{among}.")
        yield from _unsettled(self.summary)


class Tournament(Tables):
    """Each strategy's `payoffs` in each mix, the replicator `dynamics`, and a `summary` of where they end."""

    kind = "tournament"

    summary: pd.DataFrame
    payoffs: pd.DataFrame
    dynamics: pd.DataFrame

    def findings(self) -> Iterator[Section]:
        for setting, rows in self.by_setting(self.summary):
            shown = {
                "mechanism": rows["mechanism"],
                "strategy": rows["strategy"],
                "payoff per arm,\nin an even mix": rows["payoff_in_even_mix"].map(number),
                "payoff per arm,\nif all use it": rows["payoff_alone"].map(number),
                "platform's reward,\nif all use it": rows["reward_alone"].map(number),
                "share after\nimitation": rows["final_share"].map(percent),
            }
            yield Section(setting, table=pd.DataFrame(shown))
        yield Section(text="From an even mix, arms imitate the better-paid (replicator dynamics).")


class Collusion(Tables):
    """Each of the `rings` with its joint gain, and the bids and payoffs of its `members`."""

    kind = "collusion"

    rings: pd.DataFrame
    members: pd.DataFrame

    def findings(self) -> Iterator[Section]:
        keys = ["mechanism", "market", "ring"]
        for (setting, rings), (_, members) in zip(
            self.by_setting(self.rings), self.by_setting(self.members), strict=True
        ):
            words = members["arm"] + ": " + members["cost"].map(number) + " -> " + members["bid"].map(number)
            bids = words.groupby([members[key] for key in keys]).agg(", ".join).rename("bids")
            rows = rings.join(bids, on=keys)
            if len(rows) > _MOST_RINGS_SHOWN:
                rows = rows.loc[rows.groupby(["mechanism", "ring"], sort=False)["gain"].idxmax()]
            shown = {
                **{key: rows[key] for key in keys if key != "market" or rings["market"].nunique() > 1},
                "members (cost -> bid)": rows["bids"],
                "honest\npayoff": rows["truthful_payoff"].map(number),
                "joint\ngain": rows["gain"].map(lambda gain: number(gain, "+")),
                "gain,\nat least": rows["gain_low"].map(number),
                "platform's\nreward": rows["reward_change"].map(lambda change: number(change, "+")),
            }
            yield Section(setting, table=pd.DataFrame(shown))
        yield Section(
            text="Members share their gain. In the first-loser ring, the arm that sets the price raises its bid "
            "for the winners' sake. A search gives a lower bound on what a ring can gain."
        )
