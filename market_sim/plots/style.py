"""What the figures have in common."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import AutoLocator, FuncFormatter

from market_sim.errors import InputError
from market_sim.plots.palette import colours
from market_sim.results.intervals import Estimate, trial_unit
from market_sim.scenario import Scenario

GUIDE: dict[str, Any] = {"color": "#777777", "linewidth": 1, "linestyle": ":", "zorder": 1}
_KEYS = Scenario.model_fields.keys() - {"rounds"}  # a table's rounds were played; the swept ones are max_rounds
_NUMERIC_KEYS = ["budget", "max_cost", "max_rounds", "min_quality", "seed", "winners"]
_MARKERS = "os^DvPX*"
_DASHES = "-", (0, (5, 2)), (0, (1, 1.2)), (0, (6, 1.5, 1, 1.5)), (0, (3, 1, 1, 1, 1, 1))  # 5 by 8 markers: 40 pairs


def plain(text: object) -> str:
    """Keep a name as text: Matplotlib reads $…$ as mathematics, and hides a label that starts with _."""
    return str(text).replace("$", r"\$").replace("_", "\N{ZERO WIDTH SPACE}_", str(text).startswith("_"))


def line_looks(names: Iterable[object]) -> dict[str, dict[str, Any]]:
    """A colour, a marker and a dash for each name, so that lines can be told apart in greyscale too."""
    looks = zip(colours(names).items(), cycle(_MARKERS), cycle(_DASHES), strict=False)
    return {name: {"color": colour, "marker": marker, "linestyle": dash} for (name, colour), marker, dash in looks}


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
    if "x" in counts and isinstance(ax.xaxis.get_major_locator(), AutoLocator):
        ax.locator_params("x", nbins=5)  # numbers written in full need room
    ax.grid(color="#e8e8e8", linewidth=0.8)
    ax.set_axisbelow(True)
    sns.despine(ax=ax)
    if legend is not None and ax.get_legend_handles_labels()[0]:
        beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "alignment": "left"}
        ax.legend(title=legend or None, frameon=False, handlelength=2.8, **beside)  # long enough to show a dash
    return ax


def summarise(table: pd.DataFrame, by: list[str], column: str) -> pd.DataFrame:
    """Each group's mean with a 95% interval: over markets if there are several, and else over replications."""
    require_one_point(table, *by)
    unit = trial_unit(table)
    units = table.groupby([*by, unit] if unit in table else by, sort=False, observed=True)[column].mean()
    groups = units.reset_index().groupby(by, sort=False, observed=True)[column]
    rows = [(*key, *Estimate.of(values)) for key, values in groups]
    return pd.DataFrame(rows, columns=[*by, column, "low", "high"])


def require_one(table: pd.DataFrame, *columns: str) -> None:
    """Refuse to mix rows that one figure can't tell apart: those of several swept points, or of these columns."""
    require_one_point(table)
    for column in columns:
        if column in table and table[column].nunique() > 1:
            raise InputError(f"This figure shows one {column}, and the table has several. Select one first.")


def require_one_point(table: pd.DataFrame, *marks: str) -> None:
    """Refuse to pool points of a sweep. Rows that differ in a column of `marks` are drawn apart, so they may."""
    # A swept column has its key's name, and comes before `market`. One of a single number is known wherever it is.
    labels = list(table)[: list(table).index("market")] if "market" in table else list(table)
    swept = [name for name in labels if name in _KEYS or ("." in str(name) and not name.startswith("share_"))]
    groups = table.groupby(list(marks) or np.zeros(len(table)), observed=True)
    for key in [*swept, *table.columns.intersection(_NUMERIC_KEYS)]:
        if groups[key].nunique(dropna=False).max() > 1:
            raise InputError(
                f"This figure would pool several values of the swept {key}. Select one first, "
                f"or draw the sweep with curves(runs, {key!r}, 'reward')."
            )
