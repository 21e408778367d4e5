"""The reports of `equilibrium` and `tournament`."""

from collections.abc import Iterator

import pandas as pd

from market_sim import plots
from market_sim.report.charts import chart, for_each_mechanism, room_for
from market_sim.report.page import Chart, Part
from market_sim.results import Outcome, Tables, Tournament
from market_sim.results.sections import ANSWER, Section
from market_sim.results.words import counted

_SMALLEST_CHANGE = 5e-4  # that shows in a percentage with one decimal


def equilibrium_parts(outcome: Outcome) -> Iterator[Part]:
    for setting, rows in outcome.by_setting(outcome.summary):
        lines = (_what_lying_does(name, own) for name, own in rows.groupby("mechanism", sort=False))
        yield Section(setting, "\n".join(lines), topic=ANSWER)
    yield from outcome.sections()
    yield from before_and_after(outcome, outcome.summary, ANSWER)
    caption = "The platform's reward as arms take turns to change their bids. A lone dot means that none changed."
    yield from chart(outcome, outcome.path, plots.equilibrium_path, caption)
    caption = "Each arm's last bid, once it takes part. An arm on the line bids its cost, though it may first sit out."
    yield from chart(outcome, outcome.bids, plots.equilibrium_bids, caption)


def before_and_after(result: Tables, searches: pd.DataFrame, topic: str = "") -> Iterator[Chart]:
    caption = "The platform's reward with honest bids, and once the arms have best-responded"
    caption += ", with 95% intervals over markets" * (searches["market"].nunique() > 1) + "."
    size = room_for(searches["mechanism"].nunique(), each=0.55)
    return chart(result, searches, plots.truthful_against_equilibrium, caption, size=size, topic=topic)


def _what_lying_does(mechanism: str, searches: pd.DataFrame) -> str:
    honest, strategic = searches["reward_truthful"].sum(), searches["reward_equilibrium"].sum()
    change = strategic / honest - 1 if honest else 0.0
    effect = (
        f"{'loses' if change < 0 else 'gains'} {abs(change):.1%} of" if abs(change) >= _SMALLEST_CHANGE else "keeps"
    )
    cycling = searches.get("cycling", pd.Series(False, searches.index))
    caveats = {
        "the bids go round in a cycle, and its mean is counted": cycling.sum(),
        "the bids had not settled, and the last are counted": (~searches["converged"] & ~cycling).sum(),
    }
    remarks = [
        f" In {count} of {counted(len(searches), 'market')} {words}." if len(searches) > 1 else f" But {words}."
        for words, count in caveats.items()
        if count
    ]
    return f"Under {mechanism}, the platform {effect} its reward once arms bid as suits them.{''.join(remarks)}"


def tournament_parts(played: Tournament) -> Iterator[Part]:
    yield from played.sections()
    caption = "where imitation leads from an even mix."
    yield from for_each_mechanism(played, played.dynamics, plots.imitation, caption, "strategies")
    caption = (
        "why imitation leads there. Arms copy a strategy where its solid line is above the dashed line of the same "
        "colour. Whether switching pays an arm is another matter, which the table's gains answer."
    )
    yield from for_each_mechanism(played, played.payoffs, plots.strategy_payoffs, caption, "strategies")
