"""The result of `schedule`."""

from collections.abc import Iterator

import pandas as pd

from market_sim.results.base import Tables
from market_sim.results.sections import Section, counted, number, percent

_ROUNDS_SHOWN = 40


class Schedules(Tables):
    """A `summary` of the best schedule found and of greedy's, and the pulls of their `cycles`."""

    kind = "schedule"

    summary: pd.DataFrame
    cycles: pd.DataFrame

    def opening(self, rounds: int) -> pd.DataFrame:
        """The first market's pulls that bear on so many `rounds` of each cycle: a few rows of what can be millions.

        They include those near its end, which block an arm as the cycle starts again.

            ms.schedule({"arms": {"delay": [2, 6]}}).opening(40)
        """
        lengths, kept = self.summary.loc[self.summary["market"] == 0, "length"].unique(), []
        for piece in self.chunks("cycles"):
            near = piece["round"] <= rounds
            for length in lengths:
                near |= piece["round"].between(length - piece["delay"], length)
            kept.append(piece[near & (piece["market"] == 0)])
        pulls = pd.concat(kept, ignore_index=True)
        return pulls.astype(dict.fromkeys(pulls.select_dtypes("category"), str))

    def findings(self) -> Iterator[Section]:
        openings = self.by_setting(self.opening(_ROUNDS_SHOWN))
        for (setting, rows), (_, cycles) in zip(self.by_setting(self.summary), openings, strict=True):
            shown = {"market": rows["market"]} if rows["market"].nunique() > 1 else {}
            shown |= {
                "schedule": rows["schedule"],
                "reward\nper round": rows["rate"].map(number),
                "LP bound": rows["lp_bound"].map(number),
                "share of\nLP bound": (rows["rate"] / rows["lp_bound"]).map(percent),
                "rounds in\nits cycle": rows["length"],
                "proved\nthe best": rows["optimal"].map({True: "yes", False: "no"}),
            }
            yield Section(setting, table=pd.DataFrame(shown))
            for row in rows[rows["market"] == 0].itertuples():
                by_round = cycles[cycles["schedule"] == row.schedule].groupby("round")["arm"].agg("+".join)
                words = ", ".join(by_round.get(at + 1, "(idle)") for at in range(min(row.length, _ROUNDS_SHOWN)))
                more = f", and {counted(row.length - _ROUNDS_SHOWN, 'round')} more" * (row.length > _ROUNDS_SHOWN)
                yield Section(text=f"The {row.schedule} schedule repeats: {words}{more}.")
