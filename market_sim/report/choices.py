"""The report of `compare`."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from market_sim import plots
from market_sim.report.charts import at, first_market, room_for
from market_sim.report.page import Chart, Part
from market_sim.report.strategic import before_and_after
from market_sim.results import Comparison
from market_sim.results.advice import Standing
from market_sim.results.sections import ANSWER

_HIRES = "hires"  # the topic of the sections on who is hired
_SETTINGS_DRAWN = 6
_MOST_ARMS_DRAWN = 20


def comparison_parts(comparison: Comparison) -> Iterator[Part]:
    yield from sorted(comparison.sections(), key=lambda section: section.topic != _HIRES)
    if not comparison.is_ranked:
        yield from before_and_after(comparison, comparison.equilibria)
        return
    hires = dict(comparison.by_setting(first_market(comparison.hires)))
    for place, (setting, rows) in enumerate(islice(comparison.by_setting(comparison.summary), _SETTINGS_DRAWN)):
        suffix = f"-{place}" * bool(place)
        caption = "The reward that each rule buys once arms bid as suits them, with its 95% interval."
        if not rows["converged"].all():
            caption += " Where the bids did not settle, the interval is widened to allow for that."
        caption += f" A pale grey rule does not qualify.{at(setting)}"
        size = room_for(len(rows), each=0.42)
        yield Chart(f"ranking{suffix}", caption, partial(plots.ranking, rows), size=size, topic=ANSWER)
        for best in rows.loc[rows["standing"] == Standing.BEST, "mechanism"]:
            hired = hires[setting][(hires[setting]["mechanism"] == best) & (hires[setting]["pulls"] > 0)]
            caption = f"The arms that {best} hires most, with their pay and cost for a pull.{at(setting)}"
            size = room_for(min(len(hired), _MOST_ARMS_DRAWN), each=0.18)
            yield Chart(f"who-is-hired{suffix}", caption, partial(plots.who_is_hired, hired), size=size, topic=_HIRES)
