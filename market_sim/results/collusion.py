"""The result of `collude`."""

from collections.abc import Iterator

import pandas as pd

from market_sim.results.base import Tables
from market_sim.results.sections import Section, number

_MOST_RINGS_SHOWN = 12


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
