"""Figures of the tables of `compare`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from market_sim.plots.palette import colours
from market_sim.plots.style import GUIDE, axes, finish, plain, require_one, require_one_point
from market_sim.results.advice import Standing

_ARMS_SHOWN = 20
_IN_THE_RACE = (Standing.BEST, Standing.CLOSE, Standing.UNSETTLED, Standing.BEHIND)


def ranking(summary: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each mechanism's reward once arms are strategic, with its 95% interval, and a ring where honest bids differ.

    `summary` is a comparison's. Mechanisms that do not qualify come last, in grey.

    Example:
        ms.plots.ranking(comparison.summary)
    """
    require_one_point(summary)
    rows = summary[summary["standing"] != Standing.ENDLESS]
    rows = rows.assign(racing=rows["standing"].isin(_IN_THE_RACE))
    rows = rows.sort_values(["racing", "reward_equilibrium"], ascending=False, ignore_index=True)
    ax, palette, reward = axes(ax), colours(rows["mechanism"]), rows["reward_equilibrium"]
    shades = rows["mechanism"].map(palette).where(rows["racing"], "#cccccc")
    margins = np.maximum([reward - rows["reward_low"], rows["reward_high"] - reward], 0)
    ax.barh(rows.index, reward, 0.62, xerr=margins, color=shades, alpha=0.85, error_kw={"capsize": 3})
    gamed = rows[~np.isclose(rows["reward_truthful"], reward, rtol=0.005)]
    if len(gamed):
        ring: dict[str, Any] = {"facecolor": "white", "edgecolor": "#222222", "zorder": 3}
        ax.scatter(gamed["reward_truthful"], gamed.index, label="if nobody lied", **ring)
    for best in reward[rows["standing"] == Standing.BEST]:
        ax.axvline(best, **GUIDE)
    remarks = ("\n(" + rows["standing"] + ")").where(rows["standing"] != Standing.BEHIND, "")
    ax.set_yticks(rows.index, (rows["mechanism"] + remarks).map(plain))
    ax.invert_yaxis()
    return finish(ax, "reward, once arms bid as suits them", "", counts="x")


def who_is_hired(hires: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The busiest arms' pulls under one mechanism in one market, each labelled with its pay, cost and mean reward.

    Example:
        ms.plots.who_is_hired(comparison.hires.query("mechanism == 'flat-price'"))
    """
    require_one(hires, "mechanism", "market")
    top, ax = hires[hires["pulls"] > 0].nlargest(_ARMS_SHOWN, "pulls").reset_index(), axes(ax)
    bars = ax.barh(top.index, top["pulls"], 0.7, color=list(colours(hires["mechanism"]).values()))
    labels = [f"paid {arm.payment:.3g}, costs {arm.cost:.3g}, mean {arm.mean:.2f}" for arm in top.itertuples()]
    ax.bar_label(bars, labels, padding=4, fontsize=8)
    ax.set_yticks(top.index, top["arm"].map(plain), fontsize=8)
    ax.margins(x=0.6, y=0.02)
    ax.invert_yaxis()
    return finish(ax, "pulls", "arm", counts="x")
