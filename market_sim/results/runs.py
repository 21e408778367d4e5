"""The result of `run`."""

import math
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from market_sim.errors import InputError
from market_sim.results.base import Tables
from market_sim.results.intervals import Estimate, trial_unit
from market_sim.results.latex import as_latex
from market_sim.results.sections import Section
from market_sim.results.words import in_a_list, interval, number, percent

ENOUGH_FILLED = 0.9  # of the places that could be filled
_ALL_BUT_FULL = 0.995
_ROUNDING = 1e-9


class Results(Tables):
    """`runs`, `arms`, `history` and, when asked for, `ledger`.

    Example:
        results = ms.run({"markets": 5, "budget": 1e4})
        results.runs["reward"].mean()
    """

    kind = "run"

    runs: pd.DataFrame
    arms: pd.DataFrame
    history: pd.DataFrame

    @property
    def ledger(self) -> pd.DataFrame | None:
        return self.__getattr__("ledger") if "ledger" in self._tables else None

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """Each mechanism's means, and its paired difference in reward from the first, with 95% intervals.

        Replications of one market are not independent, so with several markets the intervals are over markets.
        """
        unit = trial_unit(self.runs)
        measures = [name for name in ("reward", "pulls", "paid", "total_cost", "rounds", "regret", "idle_rounds",
                    "alpha_regret", "lp_bound", "filled") if name in self.runs]  # fmt: skip
        means = self.runs.groupby([*self.swept, "mechanism", unit], sort=False)[measures].mean().reset_index()
        rows = []
        for _, setting in self.by_setting(means):
            by_mechanism = setting.groupby("mechanism", sort=False)
            first = next(iter(by_mechanism))[1]["reward"].to_numpy()
            for _, runs in by_mechanism:
                mean = runs[measures].mean()
                _, low, high = Estimate.of(runs["reward"])
                gap, gap_low, gap_high = Estimate.of(runs["reward"].to_numpy() - first)
                rows.append({
                    **runs.iloc[0][[*self.swept, "mechanism"]],
                    **mean,
                    "reward_low": low,
                    "reward_high": high,
                    "reward_per_pull": ratio(mean["reward"], mean["pulls"]),
                    "money_per_reward": ratio(mean["paid"], mean["reward"]),
                    "overpayment": ratio(mean["paid"], mean["total_cost"]) - 1,
                    "difference": gap,
                    "difference_low": gap_low,
                    "difference_high": gap_high,
                })  # fmt: skip
        return pd.DataFrame(rows)

    def table(self) -> pd.DataFrame:
        """The `comparison` for a paper: in rounded text, under headings that LaTeX takes as they are."""
        rows = self.comparison
        shown = {key.replace("_", " "): rows[key] for key in self.swept}
        shown |= {
            "Mechanism": rows["mechanism"],
            "Reward": rows["reward"].map(number),
            "Interval": list(map(interval, rows["reward_low"], rows["reward_high"])),
            "Difference": rows["difference"].map(lambda gap: number(gap, "+")),
            "Paired interval": rows["difference_low"].combine(rows["difference_high"], partial(interval, sign="+")),
            "Per pull": rows["reward_per_pull"].map("{:.2f}".format),
            "Regret": rows["regret"].map(number),
        }
        table = pd.DataFrame(shown).set_index(list(shown)[: len(self.swept) + 1])
        return table.loc[:, ~table.isin(["", "0", "–"]).all()]

    def to_latex(self, **options: Any) -> str:
        """`table()` as a booktabs table. `options` go to pandas.

        Example:
            results.to_latex(caption="Reward, with 95% intervals.", label="tab:reward")
        """
        return as_latex(self.table(), **options)

    def by_budget(self, points: int = 20) -> pd.DataFrame:
        """The history, interpolated at even shares of each run's spending, so that runs can be averaged."""
        labels = ["run", "mechanism", *self.swept, "market", "replication"]
        totals = [name for name in self.history if name not in (*labels, "rounds")]
        shares, curves = np.linspace(0, 1, points + 1), []
        for _, rows in self.history.groupby("run", sort=False):
            paid = np.append(0, rows["paid"])
            if paid[-1] > 0:
                curve = {name: np.interp(shares * paid[-1], paid, np.append(0, rows[name])) for name in totals}
                curves.append(pd.DataFrame({**rows.iloc[0][labels], "share_spent": shares, **curve}))
        if not curves:
            raise InputError("Nothing was paid in these runs. Use history, which is by round.")
        return pd.concat(curves, ignore_index=True)

    def findings(self) -> Iterator[Section]:
        for setting, rows in self.by_setting(self.comparison):
            yield Section(setting, table=_shown(rows))
            if remarks := [*_ties(rows), *_empty_places(rows)]:
                yield Section(text="\n".join(remarks))
        yield Section(text=self._legend())

    def _legend(self) -> str:
        table, sentences = self.comparison, []
        has_regret = table["regret"].notna().any()
        if table["paid"].any() and has_regret:
            sentences.append(
                "An auction's regret is the expected reward that it loses against the rule optimal, with truthful bids."
            )
        if table["paid"].any():
            sentences.append("Overpayment is paid / cost − 1.")
        if "lp_bound" in table and has_regret:
            sentences.append("A scheduler's regret is against the rule greedy, and can be negative.")
        if table["reward_low"].notna().any():
            sentences.append(
                f"Intervals are 95%, over {trial_unit(self.runs)}s; differences are paired on the same luck."
            )
        else:
            sentences.append("This is one run of each. Raise markets or replications to see how much is luck.")
        return " ".join(sentences)


def ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom else math.nan


def _ties(rows: pd.DataFrame) -> Iterator[str]:
    names = rows.loc[rows["reward"] >= rows["reward"].max() * (1 - _ROUNDING), "mechanism"]
    if len(names) > 1:
        yield f"{in_a_list(names)} tie for the most reward."


def _empty_places(rows: pd.DataFrame) -> Iterator[str]:
    if "filled" in rows and len(short := rows[rows["filled"] < ENOUGH_FILLED]):
        shares = (f"{row.mechanism} filled {row.filled:.0%}" for row in short.itertuples())
        yield (
            f"Places stayed empty: of those that could be filled, {in_a_list(shares)}. "
            "A rule that hires fewer may buy more for its money, but takes more rounds to do it."
        )


def _with_margin(mean: float, high: float, sign: str = "") -> str:
    return number(mean, sign) + ("" if math.isnan(high) else f" ± {number(float(f'{high - mean:.3g}'))}")


def _shown(rows: pd.DataFrame) -> pd.DataFrame:
    shown = {
        "mechanism": rows["mechanism"],
        "reward": list(map(_with_margin, rows["reward"], rows["reward_high"])),
    }
    if len(rows) > 1:
        gaps = zip(rows["difference"], rows["difference_high"], strict=True)
        shown[f"difference from\n{rows['mechanism'].iloc[0]}"] = [
            "",
            *[_with_margin(*gap, "+") for gap in gaps][1:],
        ]
    shown["reward\nper pull"] = rows["reward_per_pull"].map(number)
    if rows["paid"].any():
        shown["money per\nreward"] = rows["money_per_reward"].map(number)
        shown["overpayment"] = rows["overpayment"].map(percent)
    if rows["regret"].notna().any():
        shown["regret"] = rows["regret"].map(number)
    shown["rounds"] = rows["rounds"].map(number)
    if "filled" in rows and (rows["filled"] < _ALL_BUT_FULL).any():
        shown["places\nfilled"] = rows["filled"].map(percent)
    if "lp_bound" in rows and rows["lp_bound"].notna().any():
        shown["share of\nLP bound"] = (rows["reward"] / rows["lp_bound"]).map(percent)
    if rows["idle_rounds"].any():
        shown["idle\nrounds"] = rows["idle_rounds"].map(number)
    return pd.DataFrame(shown)
