"""The reports of `audit` and `collude`."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from market_sim import plots
from market_sim.report.charts import at, chart, file_name, first_market, for_each_mechanism, room_for
from market_sim.report.page import Chart, Part
from market_sim.results import Audit, Collusion
from market_sim.results.audit import QUESTIONS, answers, headline
from market_sim.results.sections import ANSWER, Section
from market_sim.results.words import number

_LIES_DRAWN = 3  # for a mechanism, where few are convicted
_MOST_CONVICTIONS_DRAWN = 24


def audit_parts(audit: Audit) -> Iterator[Part]:
    gains = dict(audit.by_setting(audit.gains))
    for setting, verdicts in audit.by_setting(audit.standing_verdicts):
        yield _overview(setting, verdicts, gains[setting])
    yield from audit.sections()
    yield from _convictions(audit)
    caption = (
        "payoff over the whole run against a constant bid, for the arms that gain most. No such bid pays where the "
        "circle is a curve's highest point."
    )
    yield from for_each_mechanism(audit, first_market(audit.deviations), plots.payoff_against_bid, caption)
    caption = "payoff in the last round against the bid, with everything else held fixed."
    yield from for_each_mechanism(audit, first_market(audit.rounds), plots.round_payoff_against_bid, caption)
    yield from chart(audit, audit.gains, plots.gains_by_arm, "What each arm gains from its best lie.")
    caption = "What honest arms are paid for a pull: the mean, and the range. None should be under the line."
    yield from chart(audit, audit.payments, plots.payment_against_cost, caption)


def _overview(setting: str, verdicts: pd.DataFrame, gains: pd.DataFrame) -> Section:
    """Each mechanism's verdict in a sentence. Several also get their answers side by side."""
    groups = verdicts.groupby("mechanism", sort=False)
    best = gains[gains["profitable"]].sort_values("gain").drop_duplicates("mechanism", keep="last")
    lies = {lie["mechanism"]: f" {_in_words(lie, gains)}" for _, lie in best.iterrows()}
    text = "\n".join(f"{mechanism}: {headline(own)}.{lies.get(mechanism, '')}" for mechanism, own in groups)
    said = verdicts.assign(answer=answers(verdicts["holds"]), promise=verdicts["property"].map(QUESTIONS))
    table = said.pivot_table("answer", "mechanism", "promise", "first", sort=False)
    return Section(setting, text, table.reset_index() if len(groups) > 1 else None, ANSWER)


def _in_words(lie: pd.Series, gains: pd.DataFrame) -> str:
    market = f" of market {lie['market']}" * (gains["market"].nunique() > 1)
    return (
        f"Arm {lie['arm']}{market}, whose cost is {number(lie['cost'])}, gains {number(lie['gain'])} on an honest "
        f"{number(lie['truthful_payoff'])}. Its lie is to {lie['plan']}."
    )


def _convictions(audit: Audit) -> Iterator[Chart]:
    """Each convicted mechanism's best lies, over time."""
    keys = [*audit.swept, "mechanism", "market", "arm"]
    traced = audit.gains.merge(audit.traces[keys].drop_duplicates())
    groups = [
        (setting, mechanism, own)
        for setting, rows in audit.by_setting(traced)
        for mechanism, own in rows.groupby("mechanism", sort=False)
    ]
    each = _LIES_DRAWN if len(groups) <= _LIES_DRAWN else 1
    for group, (setting, mechanism, own) in enumerate(groups[:_MOST_CONVICTIONS_DRAWN]):
        for place, (_, lie) in enumerate(own.nlargest(each, "gain").iterrows()):
            trace = audit.traces[(audit.traces[keys] == lie[keys]).all(axis=1)]
            caption = f"{_in_words(lie, audit.gains)} This is one run under {mechanism}, beside honesty.{at(setting)}"
            name = file_name(plots.lie_over_time, mechanism, group) + f"_{group}_{place}" * bool(setting or place)
            yield Chart(name, caption, partial(plots.lie_over_time, trace), topic=(setting, mechanism))


def collusion_parts(found: Collusion) -> Iterator[Part]:
    for setting, rings in found.by_setting(found.rings):
        lines = (_best_ring(name, own) for name, own in rings.groupby("mechanism", sort=False))
        yield Section(setting, "\n".join(lines), topic=ANSWER)
    yield from found.sections()
    size = room_for(len(found.rings[["mechanism", "ring"]].drop_duplicates()))
    caption = "What each ring gains over its members bidding their costs."
    yield from chart(found, found.rings, plots.ring_gains, caption, size=size, topic=ANSWER)


def _best_ring(mechanism: str, rings: pd.DataFrame) -> str:
    for ring in rings[rings["profitable"]].nlargest(1, "gain").itertuples():
        return (
            f"Under {mechanism}, colluding pays: the {ring.ring} ring gains {number(ring.gain)} on an honest "
            f"{number(ring.truthful_payoff)}, and the platform's reward changes by {number(ring.reward_change, '+')}."
        )
    if rings["holds"].isna().any():
        return f"Under {mechanism}, it is unclear whether colluding pays."
    return f"Under {mechanism}, none of the rings tried was found to gain."
