"""Drawing a column against the arms' costs."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from market_sim.plots.palette import colours
from market_sim.plots.style import GUIDE, finish, plain, require_one_point


def against_cost(table: pd.DataFrame, y: str, ax: Axes, spread: tuple[str, str] | None = None) -> None:
    require_one_point(table, "mechanism")
    palette = colours(table["mechanism"])
    for (mechanism, own), shape in zip(table.groupby("mechanism", sort=False), cycle("os^Dv"), strict=False):
        # Hollow and of different shapes, as mechanisms often agree exactly.
        look: dict[str, Any] = {"marker": shape, "facecolor": "none", "edgecolor": palette[mechanism]}
        ax.scatter(own["cost"], own[y], s=28, label=plain(mechanism), zorder=3, **look)
        if spread:
            ax.vlines(own["cost"], own[spread[0]], own[spread[1]], color=palette[mechanism], alpha=0.2, linewidth=1)


def diagonal(table: pd.DataFrame, y: str, ax: Axes) -> Axes:
    ends = [table["cost"].min(), table["cost"].max()]
    ax.plot(ends, ends, label=f"{y} = cost", **GUIDE)
    return finish(ax, "cost", y)
