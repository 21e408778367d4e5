"""The result of `compare`."""

from collections.abc import Iterator

import pandas as pd

from market_sim.results.audit import QUESTIONS
from market_sim.results.base import Tables
from market_sim.results.equilibrium import rewards_shown, unsettled
from market_sim.results.sections import Section


class Comparison(Tables):
    """`summary`, one row for each mechanism, made from `equilibria` and `verdicts`."""

    kind = "compare"

    summary: pd.DataFrame
    equilibria: pd.DataFrame
    verdicts: pd.DataFrame

    def findings(self) -> Iterator[Section]:
        for setting, rows in self.by_setting(self.summary):
            answers = {name.replace("_", "\n"): rows[name].map({True: "yes", False: "NO"}) for name in QUESTIONS}
            yield Section(
                setting, table=pd.DataFrame({"mechanism": rows["mechanism"], **rewards_shown(rows), **answers})
            )
            usable = rows[~rows["oracle"]]
            if len(usable) > 1:
                best = usable.loc[usable["reward_equilibrium"].idxmax(), "mechanism"]
                among = ", oracles aside" if rows["oracle"].any() else ""
                yield Section(text=f"Once arms are strategic, {best} earns the platform most{among}.")
        yield from unsettled(self.summary)
