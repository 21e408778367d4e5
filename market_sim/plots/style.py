"""What the figures have in common."""

from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from market_sim.errors import InputError
from market_sim.results.intervals import mean_with_bounds

GUIDE: dict[str, Any] = {"color": "#777777", "linewidth": 1, "linestyle": ":", "zorder": 1}


def plain(text: object) -> str:
    """Keep a name as text: Matplotlib reads $…$ as mathematics, and hides a label that starts with _."""
    return str(text).replace("$", r"\$").replace("_", "\N{ZERO WIDTH SPACE}_", str(text).startswith("_"))


def axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(7, 4.2), layout="constrained")[1]


def finish(ax: Axes, x: str, y: str, legend: str | None = "", counts: str = "") -> Axes:
    """Name the axes after their columns, tidy the frame, and put any legend beside it."""
    ax.set(xlabel=plain(x.replace("_", " ")), ylabel=plain(y.replace("_", " ")))
    for name in counts:
        getattr(ax, f"{name}axis").set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    ax.grid(color="#e8e8e8", linewidth=0.8)
    ax.set_axisbelow(True)
    sns.despine(ax=ax)
    if legend is not None and ax.get_legend_handles_labels()[0]:
        ax.legend(title=legend or None, frameon=False, loc="upper left", bbox_to_anchor=(1, 1), alignment="left")
    return ax


def summarise(table: pd.DataFrame, by: list[str], column: str) -> pd.DataFrame:
    """Each group's mean with a 95% interval: over markets if there are several, and else over replications."""
    unit = "market" if "market" in table and table["market"].nunique() > 1 else "replication"
    units = table.groupby([*by, unit] if unit in table else by, sort=False, observed=True)[column].mean()
    groups = units.reset_index().groupby(by, sort=False, observed=True)[column]
    rows = [(*key, *mean_with_bounds(values)) for key, values in groups]
    return pd.DataFrame(rows, columns=[*by, column, "low", "high"])


def require_one(table: pd.DataFrame, *columns: str) -> None:
    """Refuse to mix rows that one figure can't tell apart."""
    for column in columns:
        if column in table and table[column].nunique() > 1:
            raise InputError(f"This figure shows one {column}, and the table has several. Select one first.")
