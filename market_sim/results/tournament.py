"""The result of `tournament`."""

from collections.abc import Iterator

import pandas as pd

from market_sim.results.base import Tables
from market_sim.results.sections import Section, number, percent


class Tournament(Tables):
    """Each strategy's `payoffs` in each mix, the replicator `dynamics`, and a `summary` of where they end."""

    kind = "tournament"

    summary: pd.DataFrame
    payoffs: pd.DataFrame
    dynamics: pd.DataFrame

    def findings(self) -> Iterator[Section]:
        for setting, rows in self.by_setting(self.summary):
            shown = {
                "mechanism": rows["mechanism"],
                "strategy": rows["strategy"],
                "payoff per arm,\nin an even mix": rows["payoff_in_even_mix"].map(number),
                "payoff per arm,\nif all use it": rows["payoff_alone"].map(number),
                "platform's reward,\nif all use it": rows["reward_alone"].map(number),
                "share after\nimitation": rows["final_share"].map(percent),
            }
            yield Section(setting, table=pd.DataFrame(shown))
        yield Section(text="From an even mix, arms imitate the better-paid (replicator dynamics).")
