"""The charts of what lying earns."""

import math
from collections.abc import Mapping
from itertools import groupby

import pandas as pd

from market_sim.app.charts.parts import (
    BLUE,
    GREY,
    GRID,
    INK,
    LEGEND,
    ORANGE,
    Option,
    arms_axis,
    line,
    x_axis,
    y_axis,
)
from market_sim.results.words import number

MOST_GAINERS = 60
GAINS_HEIGHT = 200


def payoff_by_bid(
    payoffs: Mapping[float, float],
    honest: float,
    own: tuple[float | None, float],
    cost: float,
    max_cost: float,
    allowance: float,
) -> Option:
    """`own` is the user's bid, or None if it varies, and payoff. Bids that gain more than the allowance are shaded."""

    def dot(name: str, bid: float, payoff: float, colour: str, size: int) -> Option:
        data = [{"value": [bid, payoff], "tip": f"bid {number(bid)}\npayoff {number(payoff)}"}]
        look = {"color": colour, "symbolSize": size, "itemStyle": {"opacity": 1}, "z": 30 - size}
        return {"type": "scatter", "name": name, "data": [] if math.isnan(payoff) else data, **look}

    def level(name: str, payoff: float, colour: str) -> Option:
        return line(name, [(0, payoff), (max_cost, payoff)], colour, dashed=True)

    stretches = groupby(sorted(payoffs), lambda bid: payoffs[bid] > honest + allowance)
    paying = [list(bids) for pays, bids in stretches if pays]
    shade = {
        "silent": True,
        "itemStyle": {"color": ORANGE, "opacity": 0.13},
        "data": [[{"xAxis": bids[0]}, {"xAxis": bids[-1]}] for bids in paying],
    }
    bid, payoff = own
    yours = level("your strategy", payoff, ORANGE) if bid is None else dot("your bid", bid, payoff, ORANGE, 17)
    return {
        "grid": GRID | {"top": 40},
        "legend": LEGEND | {"data": ["bidding your cost", yours["name"]]},
        "xAxis": x_axis("bid", min=0, max=max_cost),
        "yAxis": y_axis("payoff", boundaryGap=[0, "10%"]),
        "series": [
            level("honest payoff", honest, GREY),
            line("payoff", sorted(payoffs.items()), BLUE) | {"markArea": shade},
            dot("bidding your cost", cost, honest, INK, 9),
            yours,
        ],
    }


def gains(table: pd.DataFrame) -> Option:
    """Each arm's gain from its best lie, from an audit's `gains`."""
    top = table.dropna(subset="gain").nlargest(MOST_GAINERS, "gain")

    def bars(name: str, profitable: bool, colour: str) -> Option:
        data = [
            {
                "value": arm.gain if arm.profitable == profitable else None,
                "tip": f"{arm.arm}, cost {number(arm.cost)}\n{arm.plan}\ngain {number(arm.gain)}",
            }
            for arm in top.itertuples()
        ]
        return {"type": "bar", "name": name, "data": data, "color": colour, "barGap": "-100%", "barMaxWidth": 44}

    return {
        "grid": GRID | {"height": GAINS_HEIGHT - 48},
        "legend": LEGEND,
        "xAxis": arms_axis(top["arm"]) | {"axisLine": {"onZero": False}},
        "yAxis": y_axis("gain over the run"),
        "series": [bars("proved", True, ORANGE), bars("not proved", False, GREY)],
    }
