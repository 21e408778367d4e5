"""The result of `schedule`."""

from collections.abc import Iterator

import pandas as pd

from market_sim.results.base import Tables
from market_sim.results.sections import ANSWER, Section
from market_sim.results.words import counted, number, percent

_ROUNDS_SHOWN = 40
_ROUNDING = 1e-9


class Schedules(Tables):
    """A `summary` of the best schedule found and of greedy's, and the pulls of their `cycles`.

    Example:
        ms.schedule({"arms": {"count": 6, "delay": [2, 5]}}).summary
    """

    kind = "schedule"

    summary: pd.DataFrame
    cycles: pd.DataFrame

    def opening(self, rounds: int) -> pd.DataFrame:
        """The first market's pulls that bear on so many `rounds` of each cycle: a few rows of what can be millions.

        They include those near its end, which block an arm as the cycle starts again.

        Example:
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
            yield Section(setting, _answer(rows), topic=ANSWER)
            is_beaten = rows["rate"] < rows.groupby("market")["rate"].transform("max") - _ROUNDING
            shown = {"market": rows["market"]} if rows["market"].nunique() > 1 else {}
            shown |= {
                "schedule": rows["schedule"],
                "reward\nper round": rows["rate"].map(number),
                "LP bound": rows["lp_bound"].map(number),
                "share of\nLP bound": (rows["rate"] / rows["lp_bound"]).map(percent),
                "rounds in\nits cycle": rows["length"],
                "the best\npossible?": is_beaten.map({True: "NO", False: "unclear"}).mask(rows["optimal"], "yes"),
            }
            yield Section("Each schedule" + f", at {setting}" * bool(setting), table=pd.DataFrame(shown))
            for row in rows[rows["market"] == 0].itertuples():
                by_round = cycles[cycles["schedule"] == row.schedule].groupby("round")["arm"].agg("+".join)
                words = ", ".join(by_round.get(at + 1, "(idle)") for at in range(min(row.length, _ROUNDS_SHOWN)))
                more = f", and {counted(row.length - _ROUNDS_SHOWN, 'round')} more" * (row.length > _ROUNDS_SHOWN)
                yield Section(
                    text=f"The {row.schedule} schedule repeats: {words}{more}.", topic=(setting, row.schedule)
                )


def _answer(rows: pd.DataFrame) -> str:
    best, greedy = (rows[rows["schedule"] == name] for name in ("best", "greedy"))
    rate, greedy_rate, markets = best["rate"].mean(), greedy["rate"].mean(), len(best)
    earns = f"The best schedule found earns {number(rate)} a round" + f", over {markets} markets" * (markets > 1)
    if greedy_rate > 0:
        lead = f"{rate / greedy_rate - 1:.1%} more than" if rate > greedy_rate + _ROUNDING else "the same as"
        earns += f": {lead} greedy, which takes the best servers that are free"
    if best["optimal"].all():
        return f"{earns}. It is proved that no schedule earns more."
    return f"{earns}. A better one may exist, but none can earn more than {number(best['lp_bound'].mean())}."
