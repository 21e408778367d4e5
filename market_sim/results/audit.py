"""The result of `audit`."""

from collections.abc import Iterator

import pandas as pd

from market_sim.results.base import Tables
from market_sim.results.sections import Section, counted, number

QUESTIONS = {
    "round_truthful": "Is honesty best within one round?",
    "run_truthful": "Is honesty best over the whole run?",
    "individually_rational": "Is every honest winner paid its cost?",
    "within_budget": "Does spending stay within the budget?",
}
_ARMS_SHOWN = 5


class Audit(Tables):
    """`verdicts`, and the evidence: `gains`, `deviations`, `timed`, `rounds` and `payments`."""

    kind = "audit"

    verdicts: pd.DataFrame
    gains: pd.DataFrame
    deviations: pd.DataFrame
    timed: pd.DataFrame
    rounds: pd.DataFrame
    payments: pd.DataFrame

    def findings(self) -> Iterator[Section]:
        tables = (self.by_setting(table) for table in (self.verdicts, self.gains, self.timed))
        for (setting, verdicts), (_, gains), (_, timed) in zip(*tables, strict=True):
            for mechanism, own in verdicts.groupby("mechanism", sort=False):
                title = f"{mechanism}, at {setting}" if setting else mechanism
                answers = {
                    "question": own["property"].map(QUESTIONS),
                    "answer": own["holds"].map({True: "yes", False: "NO"}),
                    "evidence": own["evidence"],
                }
                yield Section(f"{title}: {_headline(own)}", table=pd.DataFrame(answers))
                yield from _gainers(gains[gains["mechanism"] == mechanism])
                yield Section(text=_timed(timed[timed["mechanism"] == mechanism]))


def _headline(verdicts: pd.DataFrame) -> str:
    failed = set(verdicts.loc[~verdicts["holds"], "property"])
    if "round_truthful" in failed:
        return "lying can pay, even within one round"
    if "run_truthful" in failed:
        return "lying pays over the whole run"
    return "no profitable lie found" + (", but another promise fails" if failed else "")


def _gainers(gains: pd.DataFrame) -> Iterator[Section]:
    top = gains[gains["profitable"]].nlargest(_ARMS_SHOWN, "gain")
    if top.empty:
        return
    shown = {"market": top["market"]} if gains["market"].nunique() > 1 else {}
    shown |= {
        "arm": top["arm"],
        "cost": top["cost"].map(number),
        "best bid": top["best_bid"].map(number),
        "honest payoff": top["truthful_payoff"].map(number),
        "gain": top["gain"].map(lambda gain: number(gain, "+")),
    }
    if (top["gain_low"] < top["gain"]).any():
        shown["gain, at least"] = top["gain_low"].map(number)
    shown["platform's reward"] = top["reward_change"].map(lambda change: number(change, "+"))
    yield Section(text="Who gains most, lying alone, and what that does to the platform:", table=pd.DataFrame(shown))


def _timed(timed: pd.DataFrame) -> str:
    found = timed[timed["profitable"]]
    if found.empty:
        return "Lying for only the first or the second half of the run: no profitable lie found."
    best = found.loc[found["gain"].idxmax()]
    half = "first" if best["pattern"] == "inflate-then-honest" else "second"
    arms = len(found[["market", "arm"]].drop_duplicates())
    return (
        f"Lying for only half of the run pays for {counted(arms, 'arm')}. Most of all, arm {best['arm']} "
        f"gains {number(best['gain'])} by bidding {number(best['bid'])} in the {half} half."
    )
