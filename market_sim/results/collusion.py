"""The result of `collude`."""

from collections.abc import Iterator

import pandas as pd

from market_sim.results.audit import answers, try_harder
from market_sim.results.base import Tables
from market_sim.results.sections import Section
from market_sim.results.words import number, signed

_MOST_RINGS_SHOWN = 12


class Collusion(Tables):
    """Each of the `rings` with its joint gain, and the bids and payoffs of its `members`.

    Example:
        ms.collude({"budget": 2000}, ring=["a1", "a4"]).rings
    """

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
                worst_first = rows.sort_values("gain", ascending=False)
                worst_first = worst_first.sort_values(
                    "holds", key=lambda holds: holds.astype("Float64").fillna(0.5), kind="stable"
                )
                rows = rows.loc[worst_first.drop_duplicates(["mechanism", "ring"]).index.sort_values()]
            shown = {
                **{key: rows[key] for key in keys if key != "market" or rings["market"].nunique() > 1},
                "members (cost -> bid)": rows["bids"],
                "honest\npayoff": rows["truthful_payoff"].map(number),
                "joint\ngain": rows["gain"].map(signed),
                "gain,\nat least": rows["gain_low"].where(rows["profitable"]).map(number),
                "platform's\nreward": rows["reward_change"].map(signed),
                "honesty\nis best": answers(rows["holds"]),
            }
            yield Section(setting, table=pd.DataFrame(shown))
        yield Section(
            text="Members share their gain. In the first-loser ring, the arm that sets the price raises its bid "
            "for the winners' sake. A search gives a lower bound on what a ring can gain. A yes means that its best "
            "bids beat honesty in no run, or that their gain is bounded below 1% of a winner's mean payoff."
        )
        if self.rings["holds"].isna().any() and "measured_in_format" not in self.about:
            yield Section(text=try_harder(self.about))
