"""Figures of the incentive analyses' tables."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.patches import Patch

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


def _against_cost(table: pd.DataFrame, y: str, ax: Axes, spread: tuple[str, str] | None = None) -> None:
    require_one_point(table, "mechanism")
    palette = colours(table["mechanism"])
    for (mechanism, own), shape in zip(table.groupby("mechanism", sort=False), cycle("os^Dv"), strict=False):
        # Hollow and of different shapes, as mechanisms often agree exactly.
        look: dict[str, Any] = {"marker": shape, "facecolor": "none", "edgecolor": palette[mechanism]}
        ax.scatter(own["cost"], own[y], s=28, label=plain(mechanism), zorder=3, **look)
        if spread:
            ax.vlines(own["cost"], own[spread[0]], own[spread[1]], color=palette[mechanism], alpha=0.2, linewidth=1)


def _diagonal(table: pd.DataFrame, y: str, ax: Axes) -> Axes:
    ends = [table["cost"].min(), table["cost"].max()]
    ax.plot(ends, ends, label=f"{y} = cost", **GUIDE)
    return finish(ax, "cost", y)


def payment_against_cost(payments: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each honest arm's mean payment for a pull, and its range. Below the diagonal, an arm is underpaid."""
    _against_cost(payments, "payment", ax := axes(ax), ("lowest_payment", "highest_payment"))
    return _diagonal(payments, "payment", ax)


def gains_by_arm(gains: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each arm's gain from its best lie, with its bounds, against its cost."""
    _against_cost(gains, "gain", ax := axes(ax), ("gain_low", "gain_high"))
    return finish(ax, "cost", "gain", counts="y")


def equilibrium_bids(bids: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each arm's final bid against its cost."""
    _against_cost(bids, "bid", ax := axes(ax))
    return _diagonal(bids, "bid", ax)


def equilibrium_path(path: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The platform's reward after each change of bid, with a line for each market."""
    require_one_point(path, "mechanism")
    ax, palette = axes(ax), colours(path["mechanism"])
    for (mechanism, market), own in path.groupby(["mechanism", "market"], sort=False):
        label = plain(mechanism) if market == path["market"].iloc[0] else None
        line: dict[str, Any] = {
            "color": palette[mechanism],
            "marker": "o",
            "markersize": 5,
            "markevery": [len(own) - 1],
        }
        ax.plot(own["step"], own["reward"], drawstyle="steps-post", label=label, **line)
    return finish(ax, "step (changes of bid)", "reward", counts="y")


def truthful_against_equilibrium(summary: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each mechanism's mean reward with truthful bids, and at equilibrium."""
    ax, palette = axes(ax), colours(summary["mechanism"])
    rows = np.arange(len(palette))
    looks = {"truthful": (-0.19, 0.4), "equilibrium": (0.19, 1.0)}
    for name, (shift, alpha) in looks.items():
        means = summarise(summary, ["mechanism"], column := f"reward_{name}")
        margins = None if means["low"].isna().all() else means["high"] - means[column]
        ax.barh(rows + shift, means[column], 0.36, xerr=margins, color=list(palette.values()), alpha=alpha)
    ax.set_yticks(rows, map(plain, palette))
    ax.invert_yaxis()
    finish(ax, "reward", "mechanism", counts="x")
    keys = [Patch(color="#444444", alpha=alpha, label=f"{name} bids") for name, (_, alpha) in looks.items()]
    ax.legend(handles=keys, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def strategy_payoffs(payoffs: pd.DataFrame, rival: str = "truthful", ax: Axes | None = None) -> Axes:
    """For each strategy mixed with one rival alone: the payoff per arm of both, as its share grows."""
    require_one(payoffs, "mechanism")
    ax, palette = axes(ax), colours(payoffs["strategy"])
    rival = rival if rival in palette else next(iter(palette))
    for strategy in (name for name in palette if name != rival):
        share = f"share_{strategy}"
        pair = payoffs[np.isclose(payoffs[share] + payoffs[f"share_{rival}"], 1)]
        for name, style, label in ((strategy, "-", strategy), (rival, "--", f"{rival}, among {strategy}")):
            own = summarise(pair[pair["strategy"] == name], [share], "payoff").sort_values(share)
            ax.plot(own[share], own["payoff"], style, marker=".", color=palette[strategy], label=plain(label))
            ax.fill_between(own[share], own["low"], own["high"], color=palette[strategy], alpha=0.15, linewidth=0)
    return finish(ax, f"share of arms that are not {rival}", "payoff per arm", counts="y")


def imitation(dynamics: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each strategy's share as arms imitate the better-paid."""
    require_one(dynamics, "mechanism")
    ax, palette = axes(ax), colours(dynamics["strategy"])
    for strategy, own in dynamics.groupby("strategy", sort=False):
        ax.plot(own["generation"], own["share"], color=palette[strategy], linewidth=2, label=plain(strategy))
    ax.set_ylim(-0.02, 1.02)
    return finish(ax, "generation", "share")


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
