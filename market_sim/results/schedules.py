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

    def findings(self) -> Iterator[Section]:
        for (setting, rows), (_, cycles) in zip(
            self.by_setting(self.summary), self.by_setting(self.cycles), strict=True
        ):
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
                pulls = cycles[(cycles["market"] == 0) & (cycles["schedule"] == row.schedule)]
                by_round = pulls[pulls["round"] <= _ROUNDS_SHOWN].groupby("round")["arm"].agg("+".join)
                words = ", ".join(by_round.get(at + 1, "(idle)") for at in range(min(row.length, _ROUNDS_SHOWN)))
                more = f", and {counted(row.length - _ROUNDS_SHOWN, 'round')} more" * (row.length > _ROUNDS_SHOWN)
                yield Section(text=f"The {row.schedule} schedule repeats: {words}{more}.")
