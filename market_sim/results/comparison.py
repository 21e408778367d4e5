"""The result of `compare`."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from market_sim.errors import InputError, suggest
from market_sim.results.advice import NEAR, Doubt, Standing, options_in_words, recommendation
from market_sim.results.audit import answers
from market_sim.results.base import Tables
from market_sim.results.equilibrium import rewards_shown, unsettled
from market_sim.results.latex import as_latex
from market_sim.results.runs import ENOUGH_FILLED
from market_sim.results.sections import ANSWER, TERMS, Section
from market_sim.results.words import counted, interval, number, percent, title_of

_PROMISES = {
    "round_truthful": "honesty best\nin a round",
    "run_truthful": "honesty best\nover the run",
    "individually_rational": "every pull\ncovers cost",
    "run_rational": "the run\ncovers cost",
    "effort_pays": "effort\npays",
    "within_budget": "within\nbudget",
}
_ARMS_SHOWN = 12
_TERMS = (
    "An arm is someone whom you can hire, and a pull is one piece of its work. Reward is what the pulls are worth in "
    "all, once every arm bids as suits it best. Filled is the share of places that were filled, of those that could "
    "be, and busiest is one arm's share of the pulls. Lying costs what you pay beyond the price of the same reward "
    "under honest bids."
)


class Comparison(Tables):
    """Which mechanism to adopt: the `choice`, and the `summary` of each mechanism behind it.

    `hires` says who is hired at what pay, and `doubts` how each mechanism fares if the inputs are off.
    `equilibria` and `verdicts` come from the search for an equilibrium and from the audit.

    Example:
        comparison = ms.compare("market.toml")
        ms.run(comparison.scenario.replace(mechanisms=[comparison.entry()]))
    """

    kind = "compare"

    summary: pd.DataFrame
    hires: pd.DataFrame
    doubts: pd.DataFrame
    equilibria: pd.DataFrame
    verdicts: pd.DataFrame

    @property
    def is_ranked(self) -> bool:
        """False for results of the first release, which had no intervals, and so could not tell mechanisms apart."""
        return "standing" in self.summary

    @property
    def choice(self) -> list[str]:
        """The best mechanism, and then any that can't be told from it. Empty if none qualifies.

        With a sweep, it holds those chosen at any point: `summary.chosen` says where.
        """
        rows = self.summary
        return list(_best_first(rows[rows["chosen"] if self.is_ranked else ~rows["oracle"]])["mechanism"].unique())

    def entry(self, mechanism: str | None = None) -> dict[str, Any]:
        """A mechanism with its options as tuned, for a scenario's `mechanisms` or for `ms.Platform`.

        By default it is the best one, as in {"name": "flat-price", "price": 0.4, "exploration": 0.1}.
        """
        if self.swept:
            raise InputError("Each point of a sweep has its own options: see summary.options.")
        if mechanism is None and not self.choice:
            raise InputError("No mechanism qualifies, so none is the best. Name one.")
        title = self.choice[0] if mechanism is None else mechanism
        rows = self.summary.set_index("mechanism")
        if title not in rows.index:
            raise InputError(f"{title!r} was not compared. {suggest(title, list(rows.index))}")
        [given] = (own for own in self.about["scenario"]["mechanisms"] if title_of(own) == title)
        return {**given, **json.loads(rows["options"][title] if self.is_ranked else "{}")}

    def table(self) -> pd.DataFrame:
        """The summary for a paper: best first, in rounded text, under headings that LaTeX takes as they are."""
        rows = pd.concat(_best_first(own) for _, own in self.by_setting(self.summary))
        shown = {key.replace("_", " "): rows[key] for key in self.swept}
        shown |= {"Mechanism": rows["mechanism"], "Honest reward": rows["reward_truthful"].map(number)}
        shown["Strategic reward"] = rows["reward_equilibrium"].map(number) + rows["converged"].map(
            {True: "", False: "*"}
        )
        if self.is_ranked:
            shown["Interval"] = list(map(interval, rows["reward_low"], rows["reward_high"]))
            shown["Per pull"] = rows["reward_per_pull"].map("{:.2f}".format)
            shown["Filled"] = rows["filled"].map("{:.2f}".format)
            shown["Truthful"] = answers(rows["run_truthful"]).str.lower()
        return pd.DataFrame(shown).set_index(list(shown)[: len(self.swept) + 1])

    def to_latex(self, **options: Any) -> str:
        """`table()` as a booktabs table; a star marks a search that did not settle. `options` go to pandas.

        Example:
            comparison.to_latex(caption="Reward at equilibrium, with 95% intervals.", label="tab:auctions")
        """
        return as_latex(self.table(), **options)

    def sections(self) -> list[Section]:
        """The recommendation comes before all else."""
        return [*self.recommendations(), *super().sections()]

    def recommendations(self) -> Iterator[Section]:
        """Three sentences for each point of the sweep: what to use, what lying does to it, and how sure that is."""
        for setting, rows in self._settings() if self.is_ranked else ():
            yield Section(setting, "\n".join(recommendation(rows, self._at(setting, self.doubts))), topic=ANSWER)

    def _settings(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """The summary at each point of the sweep, less the verdicts that did not arise there."""
        for setting, rows in self.by_setting(self.summary):
            unasked = _PROMISES.keys() - set(self._at(setting, self.verdicts)["property"]) - {"run_truthful"}
            yield setting, rows.drop(columns=list(unasked), errors="ignore")

    def _at(self, setting: str, table: pd.DataFrame) -> pd.DataFrame:
        return dict(self.by_setting(table)).get(setting, table.iloc[:0])

    def findings(self) -> Iterator[Section]:
        if not self.is_ranked:
            yield from self._unranked_findings()
            return
        for setting, rows in self._settings():
            rows, at = _best_first(rows), f", at {setting}" * bool(setting)
            yield Section(f"What each rule buys{at}", table=_ranking(rows))
            yield Section(table=_purchases(rows))
            yield Section(f"What the audit found{at}", table=_promises(rows))
            yield from _hired(rows, self._at(setting, self.hires), at)
            yield from _doubted(self._at(setting, self.doubts), at)
        yield from unsettled(self.summary[self.summary["standing"] != Standing.BEHIND])
        yield Section("How this was measured", self._method())
        yield Section("Terms", _TERMS, topic=TERMS)

    def _method(self) -> str:
        over = "markets" if self.equilibria["market"].nunique() > 1 else "the luck of this one market"
        sentences = [f"Intervals are 95%, over {over}. Differences from the best are paired on the same luck."]
        if "rounds" not in self.about["scenario"]:
            sentences.append(f"With no deadline in rounds, a rule must fill {ENOUGH_FILLED:.0%} of its places.")
        if self.summary["tuned"].str.len().any():
            sentences.append("Options were tuned for honest bids, on other luck, with costs off by about a quarter.")
        return " ".join(sentences)

    def _unranked_findings(self) -> Iterator[Section]:
        for setting, rows in self.by_setting(self.summary):
            yield Section(setting, table=pd.DataFrame({"mechanism": rows["mechanism"], **rewards_shown(rows)}))
            yield Section(table=_promises(rows))
        yield from unsettled(self.summary)
        yield Section(
            text="This comparison tried only constant bids, tuned nothing and kept no intervals. So a yes means only "
            "that it proved no such lie, and it cannot say which mechanism is best."
        )


def _best_first(rows: pd.DataFrame) -> pd.DataFrame:
    order = rows["standing"].map(list(Standing).index) if "standing" in rows else ~rows["converged"]
    return rows.assign(order=order).sort_values(["order", "reward_equilibrium"], ascending=[True, False])


def _ranking(rows: pd.DataFrame) -> pd.DataFrame:
    def with_bounds(estimate: Any, sign: str = "") -> str:
        mean, low, high = estimate
        return f"{number(mean, sign)} {interval(low, high, sign)}".strip()

    ran, is_behind = rows["standing"] != Standing.ENDLESS, rows["standing"] == Standing.BEHIND
    rewards = rows[["reward_equilibrium", "reward_low", "reward_high"]].where(ran, axis=0)
    gaps = rows[["difference", "difference_low", "difference_high"]].where(ran, axis=0)
    return pd.DataFrame({
        "mechanism": rows["mechanism"],
        "reward": [with_bounds(row) for row in rewards.to_numpy()],
        "against the best": pd.Series([with_bounds(row, "+") for row in gaps.to_numpy()], rows.index).mask(
            rows["standing"] == Standing.BEST, ""
        ),
        "standing": rows["standing"].mask(is_behind & ~rows["converged"], "behind (bids unsettled)"),
    })  # fmt: skip


def _purchases(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({
        "mechanism": rows["mechanism"],
        "reward\nper pull": rows["reward_per_pull"].map("{:.2f}".format).replace("nan", "–"),
        "money per\nreward": rows["money_per_reward"].map(number),
        "filled": rows["filled"].map(percent),
        "busiest": rows["busiest"].map(percent),
        "lying\ncosts": rows["lying_cost"].round(9).map(number),
        "options": rows["options"].map(lambda options: options_in_words(options, "\n")),
    })  # fmt: skip


def _promises(rows: pd.DataFrame) -> pd.DataFrame:
    audited = rows[rows["standing"] != Standing.ENDLESS] if "standing" in rows else rows
    shown = {words: answers(audited[name]) for name, words in _PROMISES.items() if name in rows}
    return pd.DataFrame({"mechanism": audited["mechanism"], **shown})


def _hired(rows: pd.DataFrame, hires: pd.DataFrame, at: str) -> Iterator[Section]:
    for best in rows.loc[rows["standing"] == Standing.BEST, "mechanism"]:
        own = hires[(hires["mechanism"] == best) & (hires["market"] == 0) & (hires["pulls"] > 0)]
        top = own.nlargest(_ARMS_SHOWN, "pulls")
        remarks = ["This is the first market."] * (hires["market"].nunique() > 1)
        if others := len(own) - len(top):
            remarks.append(f"Not shown: {counted(others, 'arm')}, with {1 - top['share'].sum():.1%} of the pulls.")
        shown = {
            "arm": top["arm"],
            "mean reward": top["mean"].map("{:.2f}".format),
            "cost": top["cost"].map(number),
            "pay per pull": top["payment"].map(number),
            "pulls": top["pulls"].map("{:,.0f}".format),
            "share": top["share"].map(percent),
        }
        yield Section(f"Whom {best} hires{at}", " ".join(remarks), pd.DataFrame(shown), topic="hires")


def _doubted(doubts: pd.DataFrame, at: str) -> Iterator[Section]:
    shares = doubts.pivot_table("near_best", "mechanism", "doubt", sort=False)
    shares = shares[shares.any(axis=1)]
    if len(shares):
        shown = shares.map("{:.0%}".format).rename(columns=lambda doubt: f"with {Doubt(doubt).words}")
        text = (
            f"The share of {doubts['trials'].iloc[0]} trials in which a rule, set as above, fills its places and comes "
            f"within {NEAR:.0%} of the best. Lying is taken to cost each rule the same share as above."
        )
        yield Section(f"If the inputs are off{at}", text, shown.rename_axis(columns=None).reset_index())
