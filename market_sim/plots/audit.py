"""Figures of the audit's tables, and of rings."""

from collections.abc import Sequence

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from market_sim.plots.costs import against_cost, diagonal
from market_sim.plots.palette import colours
from market_sim.plots.style import GUIDE, axes, finish, plain, require_one, require_one_point, summarise

_ARMS_SHOWN = 4


def _payoff_lines(table: pd.DataFrame, arms: Sequence[str], ax: Axes, steps: bool) -> Axes:
    for arm, colour in zip(arms, sns.color_palette("colorblind", len(arms)), strict=True):
        own = table[table["arm"] == arm].sort_values("bid")
        ax.plot(own["bid"], own["payoff"], marker="" if steps else ".", color=colour, label=plain(arm))
        honest = own[own["bid"] == own["cost"]]
        ax.scatter(honest["bid"], honest["payoff"], s=70, facecolor="white", edgecolor=colour, linewidth=2, zorder=3)
    ax.scatter([], [], s=70, facecolor="white", edgecolor="#444444", linewidth=2, label="bids its cost")
    ax.axhline(0, **GUIDE)
    return finish(ax, "bid", "payoff", "arm", counts="y")


def payoff_against_bid(deviations: pd.DataFrame, arms: Sequence[str] | None = None, ax: Axes | None = None) -> Axes:
    """Whole-run payoffs on the first replication, where every bid was tried. By default, of those who gain most."""
    require_one(deviations, "mechanism", "market")
    first = deviations[deviations["replication"] == deviations["replication"].min()]
    if arms is None:
        best = first.groupby("arm", sort=False)[["gain", "payoff"]].max().round(9)
        arms = list(best.nlargest(_ARMS_SHOWN, ["gain", "payoff"]).index)
    return _payoff_lines(first, arms, axes(ax), steps=False)


def round_payoff_against_bid(
    rounds: pd.DataFrame, round: int | None = None, arms: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Payoffs in one sampled round, the last by default, and by default of two winners and a loser."""
    require_one(rounds, "mechanism", "market")
    own = rounds[rounds["round"] == (rounds["round"].max() if round is None else round)]
    if arms is None:
        honest = own[own["bid"] == own["cost"]]
        winners, losers = honest[honest["won"]].sort_values("payoff"), honest[~honest["won"]]
        chosen = [*winners["arm"].iloc[-1:], *winners["arm"].iloc[len(winners) // 2 :][:1]]
        arms = list(dict.fromkeys([*chosen, *losers.nlargest(1, "critical_bid")["arm"]]))
    return _payoff_lines(own, arms, axes(ax), steps=True)


def payment_against_cost(payments: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each honest arm's mean payment for a pull, and its range. Below the diagonal, an arm is underpaid."""
    against_cost(payments, "payment", ax := axes(ax), ("lowest_payment", "highest_payment"))
    return diagonal(payments, "payment", ax)


def gains_by_arm(gains: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each arm's gain from its best lie, with its bounds, against its cost."""
    against_cost(gains, "gain", ax := axes(ax), ("gain_low", "gain_high"))
    return finish(ax, "cost", "gain", counts="y")


def ring_gains(rings: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each kind of ring's joint gain: with its bounds in one market, and with a 95% interval over several."""
    require_one_point(rings, "mechanism")
    ax, palette = axes(ax), colours(rings["mechanism"])
    means = summarise(rings, ["mechanism", "ring"], "gain")
    margins = means["high"] - means["gain"] if len(rings) > len(means) else rings["gain_high"] - rings["gain"]
    names = (means["mechanism"] + ", " + means["ring"]).map(plain)
    ax.barh(names, means["gain"], 0.65, xerr=margins, color=means["mechanism"].map(palette), ecolor="#444444")
    ax.invert_yaxis()
    return finish(ax, "gain", "ring", counts="x")
