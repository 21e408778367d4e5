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
from market_sim.results.sections import number

MOST_GAINERS = 60


def payoff_by_bid(payoffs: Mapping[float, float], cost: float, bid: float, max_cost: float, allowance: float) -> Option:
    """The bids that gain more than the allowance are shaded."""

    def dot(name: str, at: float, colour: str, size: int) -> Option:
        known = [at] if at in payoffs else []
        data = [{"value": [at, payoffs[at]], "tip": f"bid {number(at)}\npayoff {number(payoffs[at])}"} for at in known]
        look = {"color": colour, "symbolSize": size, "itemStyle": {"opacity": 1}, "z": 30 - size}
        return {"type": "scatter", "name": name, "data": data, **look}

    stretches = groupby(sorted(payoffs), lambda at: payoffs[at] > payoffs.get(cost, math.inf) + allowance)
    paying = [list(bids) for pays, bids in stretches if pays]
    shade = {
        "silent": True,
        "itemStyle": {"color": ORANGE, "opacity": 0.13},
        "data": [[{"xAxis": bids[0]}, {"xAxis": bids[-1]}] for bids in paying],
    }
    honest = [(0, payoffs[cost]), (max_cost, payoffs[cost])] if cost in payoffs else []
    return {
        "grid": GRID | {"top": 52},
        "legend": LEGEND | {"data": ["bidding your cost", "your bid"]},
        "xAxis": x_axis("bid", min=0, max=max_cost),
        "yAxis": y_axis("payoff", nameLocation="end", nameGap=14, boundaryGap=[0, "10%"]),
        "series": [
            line("honest payoff", honest, GREY, dashed=True),
            line("payoff", sorted(payoffs.items()), BLUE) | {"markArea": shade},
            dot("bidding your cost", cost, INK, 9),
            dot("your bid", bid, ORANGE, 17),
        ],
    }


def gains(table: pd.DataFrame) -> Option:
    """Each arm's gain from its best lie, from an audit's `gains`."""
    top = table.nlargest(MOST_GAINERS, "gain")

    def bars(name: str, profitable: bool, colour: str) -> Option:
        data = [
            {
                "value": arm.gain if arm.profitable == profitable else None,
                "tip": f"{arm.arm}\ncost {number(arm.cost)}, best bid {number(arm.best_bid)}\n"
                f"gain {number(arm.gain)} ({number(arm.gain_low)} to {number(arm.gain_high)})",
            }
            for arm in top.itertuples()
        ]
        return {"type": "bar", "name": name, "data": data, "color": colour, "barGap": "-100%", "barMaxWidth": 44}

    return {
        "grid": GRID | {"bottom": 58},
        "legend": LEGEND,
        "xAxis": arms_axis(top["arm"].tolist()) | {"axisLine": {"onZero": False}},
        "yAxis": y_axis("gain over the run"),
        "series": [bars("gains", True, ORANGE), bars("no clear gain", False, GREY)],
    }
