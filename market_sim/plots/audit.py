"""Figures of the audit's tables, and of rings."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from market_sim.errors import InputError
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
    """Whole-run payoffs on the first replication, where every bid was tried. By default, of those who gain most.

    Example:
        ms.plots.payoff_against_bid(audit.deviations)
    """
    require_one(deviations, "mechanism", "market")
    first = deviations[deviations["replication"] == deviations["replication"].min()]
    if arms is None:
        best = first.groupby("arm", sort=False)[["gain", "payoff"]].max().round(9)
        arms = list(best.nlargest(_ARMS_SHOWN, ["gain", "payoff"]).index)
    return _payoff_lines(first, arms, axes(ax), steps=False)


def round_payoff_against_bid(
    rounds: pd.DataFrame, round: int | None = None, arms: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Payoffs in one sampled round, the last by default, and by default of two winners and a loser.

    Example:
        ms.plots.round_payoff_against_bid(audit.rounds)
    """
    require_one(rounds, "mechanism", "market")
    own = rounds[rounds["round"] == (rounds["round"].max() if round is None else round)]
    if arms is None:
        honest = own[own["bid"] == own["cost"]]
        winners, losers = honest[honest["won"]].sort_values("payoff"), honest[~honest["won"]]
        chosen = [*winners["arm"].iloc[-1:], *winners["arm"].iloc[len(winners) // 2 :][:1]]
        arms = list(dict.fromkeys([*chosen, *losers.nlargest(1, "critical_bid")["arm"]]))
    return _payoff_lines(own, arms, axes(ax), steps=True)


def _panel_below(ax: Axes) -> Axes:
    """Split the axes' place in two."""
    if (place := ax.get_subplotspec()) is None:
        return ax.inset_axes((0, -0.36, 1, 0.28), sharex=ax)
    panels = place.subgridspec(2, 1, height_ratios=(3, 1))
    ax.set_subplotspec(panels[0])
    return ax.figure.add_subplot(panels[1], sharex=ax)


def lie_over_time(traces: pd.DataFrame, arm: str | None = None, ax: Axes | None = None) -> Axes:
    """One arm's payoff so far with its best lie and with honesty, above its bids. By default, of the top gainer.

    Example:
        ms.plots.lie_over_time(audit.traces, "a3")
    """
    require_one(traces, "mechanism", "market")
    ends = traces.groupby("arm", sort=False)[["payoff", "truthful_payoff"]].last()
    if ends.empty or (arm is not None and arm not in ends.index):
        raise InputError(f"There is no proved lie to draw{f' for arm {arm!r}' * (arm is not None)}.")
    arm = (ends["payoff"] - ends["truthful_payoff"]).idxmax() if arm is None else arm
    own, ax, (honest, lying) = traces[traces["arm"] == arm], axes(ax), ("#555555", "#d55e00")
    ax.plot(own["round"], own["payoff"], color=lying, linewidth=2.2, label="lying")
    ax.plot(own["round"], own["truthful_payoff"], "--", color=honest, linewidth=1.6, label="honest")
    ax.set_title(plain(textwrap.fill(f"Arm {arm}: {own['plan'].iloc[0]}", 70)), loc="left", fontsize="medium")
    below, cost = _panel_below(ax), own["cost"].iloc[0]
    edges = np.append(0, own["round"])  # a row's bid is for the rounds up to its own
    below.stairs(own["bid"], edges, baseline=None, color=lying, linewidth=2.2)
    below.axhline(cost, linestyle="--", color=honest, linewidth=1.2)
    top = 1.25 * np.nanmax([cost, *own["bid"]])
    if own["bid"].isna().any():
        out = np.where(own["bid"].isna(), top, 0)
        below.stairs(out, edges, fill=True, color=lying, alpha=0.15, linewidth=0)
        ax.fill_between([], [], color=lying, alpha=0.15, linewidth=0, label="sits out")
    below.set_ylim(0, top)
    below.locator_params("x", integer=True)
    finish(below, "round", "bid", None, counts="x")
    ax.tick_params(labelbottom=False)
    return finish(ax, "", "payoff so far", counts="y")


def payment_against_cost(payments: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each honest arm's mean payment for a pull, and its range. Below the diagonal, an arm is underpaid.

    Example:
        ms.plots.payment_against_cost(audit.payments)
    """
    against_cost(payments, "payment", ax := axes(ax), ("lowest_payment", "highest_payment"))
    return diagonal(payments, "payment", ax)


def gains_by_arm(gains: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each arm's gain from its best lie, with its bounds, against its cost.

    Example:
        ms.plots.gains_by_arm(audit.gains)
    """
    against_cost(gains, "gain", ax := axes(ax), ("gain_low", "gain_high"))
    return finish(ax, "cost", "gain", counts="y")


def ring_gains(rings: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each kind of ring's joint gain: with its bounds in one market, and with a 95% interval over several.

    Example:
        ms.plots.ring_gains(collusion.rings)
    """
    require_one_point(rings, "mechanism")
    ax, palette = axes(ax), colours(rings["mechanism"])
    means = summarise(rings, ["mechanism", "ring"], "gain")
    margins = means["high"] - means["gain"] if len(rings) > len(means) else rings["gain_high"] - rings["gain"]
    names = (means["mechanism"] + ", " + means["ring"]).map(plain)
    ax.barh(names, means["gain"], 0.65, xerr=margins, color=means["mechanism"].map(palette), ecolor="#444444")
    ax.invert_yaxis()
    return finish(ax, "gain", "ring", counts="x")
