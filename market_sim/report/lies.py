"""The reports of `audit` and `collude`."""

from collections.abc import Iterator

import pandas as pd

from market_sim import plots
from market_sim.report.charts import chart, first_market, for_each_mechanism, room_for
from market_sim.report.page import Part
from market_sim.results import Audit, Collusion
from market_sim.results.sections import ANSWER, Section, number


def audit_parts(audit: Audit) -> Iterator[Part]:
    yield from audit.sections()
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
    if "holds" in rings and rings["holds"].isna().any():
        return f"Under {mechanism}, it is unclear whether colluding pays."
    return f"Under {mechanism}, none of the rings tried was found to gain."
