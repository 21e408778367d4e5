"""The result of `audit`."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from market_sim.errors import InputError, suggest
from market_sim.results.base import Tables
from market_sim.results.sections import Section
from market_sim.results.words import counted, number, signed

QUESTIONS = {
    "round_truthful": "Is honesty best within one round?",
    "run_truthful": "Is honesty best over the whole run?",
    "individually_rational": "Is every honest winner paid its cost?",
    "run_rational": "Can every honest arm expect to break even?",
    "within_budget": "Does spending stay within the budget?",
    "effort_pays": "Is working better than shirking?",
}
_ARMS_SHOWN = 5


def answers(holds: pd.Series) -> pd.Series:
    """A column of `holds` in words."""
    return holds.astype(object).map({True: "yes", False: "NO"}).fillna("unclear")


def try_harder(about: dict[str, Any]) -> str:
    effort = 4 * about["options"].get("effort", 1)
    return f"To try harder on what is unclear, run it again with --effort {effort} (effort={effort})."


class Audit(Tables):
    """`verdicts`, and the evidence: `gains`, `timed`, `traces`, `deviations`, `rounds` and `payments`.

    Example:
        audit = ms.audit({"budget": 2000})
        audit.verdicts[["property", "holds"]]  # a missing answer is "unclear"
    """

    kind = "audit"

    verdicts: pd.DataFrame
    gains: pd.DataFrame
    deviations: pd.DataFrame
    timed: pd.DataFrame
    traces: pd.DataFrame
    rounds: pd.DataFrame
    payments: pd.DataFrame

    @property
    def passed(self) -> bool:
        """Whether every answer is yes. One that is unclear does not pass."""
        return bool(self.standing_verdicts["holds"].fillna(False).all())

    @property
    def standing_verdicts(self) -> pd.DataFrame:
        """`verdicts`, less any claim that an older release saved without knowing it."""
        if self.about.get("measured_in_format") != 1:
            return self.verdicts
        verdicts, keys = self.verdicts.copy(), ["mechanism", *self.swept]
        doubtful = (verdicts["property"] == "run_truthful") & verdicts["holds"]
        proved = self.timed.loc[self.timed["profitable"], keys]
        timed = pd.MultiIndex.from_frame(verdicts[keys]).isin(pd.MultiIndex.from_frame(proved))
        verdicts.loc[doubtful, ["holds", "evidence"]] = pd.NA, "No constant lie was proved in the few runs made."
        verdicts.loc[doubtful & timed, ["holds", "evidence"]] = False, "Lying for half of the run pays."
        return verdicts

    def lie(self, arm: str, mechanism: str | None = None, market: int = 0, **point: Any) -> dict[str, Any]:
        """The arm's best lie, as an entry for a scenario's `strategies`. It is `truthful` if none gained.

        Name the `mechanism` if the audit has several, and each swept key's value if it has a sweep.

        Example:
            ms.run(audit.scenario.replace(strategies=[audit.lie("a3")]))
        """
        rows, wanted = self.gains, {"mechanism": getattr(mechanism, "name", mechanism), "market": market}
        for key in point.keys() - self.swept:
            raise InputError(f"This audit has no swept key {key!r}. {suggest(key, self.swept)}")
        for key, value in {**dict.fromkeys(self.swept), **wanted, **point, "arm": str(arm)}.items():
            known = rows[key].drop_duplicates().tolist()
            if value is None and len(known) > 1:
                raise InputError(f"This audit has several values of {key}. Give one of {known!r:.200}.")
            if value is not None and not len(rows := rows[rows[key] == value]):
                raise InputError(f"This audit has no {key} {value!r}. {suggest(str(value), list(map(str, known)))}")
        return {**json.loads(rows["strategy"].iloc[0]), "arms": [str(arm)]}

    def findings(self) -> Iterator[Section]:
        standing = self.standing_verdicts
        tables = (self.by_setting(table) for table in (standing, self.gains, self.timed))
        for (setting, verdicts), (_, gains), (_, timed) in zip(*tables, strict=True):
            for mechanism, own in verdicts.groupby("mechanism", sort=False):
                title, topic = f"{mechanism}, at {setting}" if setting else mechanism, (setting, mechanism)
                shown = {"question": own["property"].map(QUESTIONS), "answer": answers(own["holds"])}
                table = pd.DataFrame({**shown, "evidence": own["evidence"]})
                yield Section(f"{title}: {headline(own)}", table=table, topic=topic)
                own_gains, own_timed = (rows[rows["mechanism"] == mechanism] for rows in (gains, timed))
                yield from _gainers(own_gains, own_timed, topic)
        if standing["holds"].isna().any() and "measured_in_format" not in self.about:
            yield Section(text=try_harder(self.about))


def headline(verdicts: pd.DataFrame) -> str:
    """One mechanism's verdicts in a few words."""
    said = answers(verdicts["holds"])
    failed, unclear = (set(verdicts.loc[said == answer, "property"]) for answer in ("NO", "unclear"))
    if "round_truthful" in failed:
        return "lying can pay, even within one round"
    if "run_truthful" in failed:
        return "lying pays over the whole run"
    lying = {"round_truthful", "run_truthful"}
    opening = "it is unclear whether lying pays" if unclear & lying else "no profitable lie found"
    joint = ", and" if unclear & lying else ", but"
    if failed:
        return f"{opening}{joint} {'shirking pays' if 'effort_pays' in failed else 'another promise fails'}"
    return f"{opening}{joint} another promise is unclear" if unclear - lying else opening


def _gainers(gains: pd.DataFrame, timed: pd.DataFrame, topic: Any) -> Iterator[Section]:
    lies = pd.concat([gains, timed[timed["lie"] != "shirking"]], ignore_index=True)
    proved = lies[lies["profitable"]].sort_values("gain", ascending=False, kind="stable")
    top = proved.drop_duplicates(["market", "arm"]).head(_ARMS_SHOWN)
    if top.empty:
        return
    shown = {"market": top["market"]} if gains["market"].nunique() > 1 else {}
    shown |= {"arm": top["arm"], "cost": top["cost"].map(number), "best lie": top["plan"]}
    shown |= {"honest\npayoff": top["truthful_payoff"].map(number), "gain": top["gain"].map(signed)}
    if (top["gain_low"] < top["gain"]).all():
        shown["gain,\nat least"] = top["gain_low"].map(number)
    shown["platform's\nreward"] = top["reward_change"].map(signed)
    text = "Who gains most, lying alone, and what that does to the platform:"
    yield Section(text=text, table=pd.DataFrame(shown), topic=topic)
    if unproved := int((gains["holds"].isna() & (gains["gain"] > 0)).sum()):
        text = f"A gain was seen, but not proved, for {counted(unproved, 'more arm')}. More effort would decide more."
        yield Section(text=text, topic=topic)
