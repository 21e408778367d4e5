"""Figures of equilibria and tournaments."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from market_sim.plots.costs import against_cost, diagonal
from market_sim.plots.palette import colours
from market_sim.plots.style import axes, finish, plain, require_one, require_one_point, summarise


def equilibrium_bids(bids: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each arm's final bid against its cost.

    Example:
        ms.plots.equilibrium_bids(outcome.bids)
    """
    against_cost(bids, "bid", ax := axes(ax))
    return diagonal(bids, "bid", ax)


def equilibrium_path(path: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The platform's reward after each change of bid, with a line for each market.

    Example:
        ms.plots.equilibrium_path(outcome.path)
    """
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
    """Each mechanism's mean reward with truthful bids, and at equilibrium.

    Example:
        ms.plots.truthful_against_equilibrium(outcome.summary)
    """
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
    """For each strategy mixed with one rival alone: the payoff per arm of both, as its share grows.

    Example:
        ms.plots.strategy_payoffs(tournament.payoffs)
    """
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
    """Each strategy's share as arms imitate the better-paid.

    Example:
        ms.plots.imitation(tournament.dynamics)
    """
    require_one(dynamics, "mechanism")
    ax, palette = axes(ax), colours(dynamics["strategy"])
    for strategy, own in dynamics.groupby("strategy", sort=False):
        ax.plot(own["generation"], own["share"], color=palette[strategy], linewidth=2, label=plain(strategy))
    ax.set_ylim(-0.02, 1.02)
    return finish(ax, "generation", "share")
