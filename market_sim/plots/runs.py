"""Figures of a run's tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from market_sim.errors import InputError, suggest
from market_sim.plots.palette import SERVER_STATES, colours
from market_sim.plots.style import GUIDE, axes, finish, line_looks, plain, require_one, require_one_point, summarise

IDLE, BLOCKED, PULLED = range(3)  # in the order of SERVER_STATES
_MOST_NAMES = 40
_MOST_MARKERS = 15


def by_mechanism(runs: pd.DataFrame, x: str = "reward", ax: Axes | None = None) -> Axes:
    """A bar for each mechanism's mean of the column `x`, with its 95% interval.

    Example:
        ms.plots.by_mechanism(results.runs, "overpayment")
    """
    return _bars(runs, x, colours(runs["mechanism"]), axes(ax))


def _bars(runs: pd.DataFrame, x: str, palette: dict[str, str], ax: Axes) -> Axes:
    means = summarise(runs, ["mechanism"], x)
    margins = None if means["low"].isna().all() else means["high"] - means[x]
    names = means["mechanism"].astype(str)
    ax.barh(names.map(plain), means[x], 0.65, xerr=margins, color=names.map(palette), alpha=0.65, capsize=3)
    ax.invert_yaxis()
    return finish(ax, x, "mechanism", counts="x")


def curves(table: pd.DataFrame, x: str = "round", y: str = "regret", ax: Axes | None = None) -> Axes:
    """Each mechanism's mean of the column `y` against the column `x`, with a 95% band.

    Give it `history` for curves by round, `by_budget()` with x="share_spent", or `runs` with a swept key.

    Example:
        ms.plots.curves(results.runs, "budget", "reward")
    """
    require_one_point(table, "mechanism", x)
    if x == "round":  # only while all of a mechanism's runs last, or the mean would jump as they end
        runs = table.groupby(["mechanism", x])[y].transform("size")
        table = table[runs == runs.groupby(table["mechanism"]).transform("max")]
    return _lines(table, x, y, line_looks(table["mechanism"]), axes(ax), bands=True)


def _lines(table: pd.DataFrame, x: str, y: str, looks: dict[str, dict[str, Any]], ax: Axes, bands: bool) -> Axes:
    is_number = pd.api.types.is_numeric_dtype(table[x])
    groups = summarise(table, ["mechanism", x], y).groupby("mechanism", sort=False)
    for turn, (mechanism, own) in enumerate(groups):
        own = own.sort_values(x) if is_number else own.assign(**{x: own[x].map(plain)})
        # A long line gets a few markers, out of step with those of any line that it hides.
        spacing = (0.2 * turn / len(groups), 0.2) if len(own) > _MOST_MARKERS else None
        ax.plot(own[x], own[y], markersize=5, markevery=spacing, label=plain(mechanism), **looks[mechanism])
        colour = looks[mechanism]["color"]
        if own["low"].notna().any() and bands:
            ax.fill_between(own[x], own["low"], own["high"], color=colour, alpha=0.16, linewidth=0)
        elif own["low"].notna().any():  # caps tell overlapping intervals apart, where grey bands would merge
            ax.errorbar(own[x], own[y], own["high"] - own[y], fmt="none", color=colour, linewidth=1, capsize=3)
    return finish(ax, x, y, counts="xy" if is_number else "y")


def differences(
    runs: pd.DataFrame,
    x: str | None = None,
    y: str = "reward",
    baseline: str | None = None,
    relative: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Each mechanism's `y` less the baseline's on the same market and luck, with 95% intervals of that difference.

    Luck that the mechanisms share cancels, so these intervals can be far narrower than those of `curves`.

    Args:
        runs: A run's `runs`.
        x: A swept key, for a line against it. Without one, each mechanism gets a bar.
        y: The column to compare.
        baseline: The mechanism to compare with; by default, the first.
        relative: Whether to show a share of the baseline's mean, in place of an amount.

    Example:
        ms.plots.differences(results.runs, "budget", baseline="separate", relative=True)
    """
    require_one_point(runs, *filter(None, [x]))
    names = list(colours(runs["mechanism"]))
    baseline = names[0] if baseline is None else baseline
    if baseline not in names:
        raise InputError(f"The baseline {baseline!r} is not in the table. {suggest(baseline, names)}")
    if len(names) == 1:
        raise InputError("A difference needs two mechanisms or more, and the table has one.")
    keys = [*filter(None, [x]), *runs.columns.intersection(["market", "replication"])]
    wide = runs.pivot_table(y, keys, "mechanism", sort=False, dropna=False, observed=True)
    gaps = wide.drop(columns=baseline).sub(wide[baseline], axis=0)
    if relative:
        scale = wide[baseline].groupby(x).transform("mean") if x else wide[baseline].mean()
        gaps = gaps.div(abs(scale), axis=0)
    paired, ax = gaps.melt(value_name=y, ignore_index=False).reset_index(), axes(ax)
    if x:
        ax.axhline(0, color=colours(names)[baseline], linewidth=1, label=plain(baseline))
        _lines(paired, x, y, line_looks(names), ax, bands=False)
    else:
        ax.axvline(0, **GUIDE)
        _bars(paired, y, colours(names), ax)
    axis = ax.yaxis if x else ax.xaxis
    axis.set_label_text(plain(f"difference in {y.replace('_', ' ')} from {baseline}"))
    if relative:
        axis.set_major_formatter(PercentFormatter(1))
    return ax


def server_states(ledger: pd.DataFrame, arms: Sequence[str], first: int, last: int) -> np.ndarray:
    """IDLE, BLOCKED or PULLED for each [arm, round], over the rounds from first to last."""
    states = np.full((len(arms), last - first + 1), IDLE)
    row_of = {arm: row for row, arm in enumerate(arms)}
    seen = ledger[(ledger["round"] <= last) & (ledger["round"] + ledger["delay"] > first) & ledger["arm"].isin(arms)]
    for arm, round, delay in zip(seen["arm"], seen["round"], seen["delay"], strict=True):
        states[row_of[arm], max(round - first, 0) : round + delay - first] = BLOCKED
        if round >= first:
            states[row_of[arm], round - first] = PULLED
    return states


def schedule_chart(
    ledger: pd.DataFrame,
    first: int = 1,
    rounds: int = 60,
    arms: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Servers by rounds, for one run: pulled, blocked or idle.

    It shows so many `rounds` from the `first`, for the `arms` named: by default, those that the run ever pulled.

    Example:
        ms.plots.schedule_chart(results.ledger.query("run == 0"), first=100)
    """
    require_one(ledger, "run")
    names = list(ledger["arm"].unique() if arms is None else arms)
    last = max(min(first + rounds - 1, int(ledger["round"].max())), first)
    ax, edges = axes(ax), (np.arange(first, last + 2) - 0.5, np.arange(len(names) + 1) - 0.5)
    shades, lines = ListedColormap(list(SERVER_STATES.values())), 0.5 * (max(map(len, edges)) < 150)
    states = server_states(ledger, names, first, last)
    ax.pcolormesh(*edges, states, cmap=shades, vmin=IDLE, vmax=PULLED, edgecolors="white", linewidth=lines)
    labelled = range(0, len(names), -(-len(names) // _MOST_NAMES))
    ax.set_yticks(labelled, [plain(names[row]) for row in labelled], fontsize=8 if len(names) > 15 else None)
    ax.invert_yaxis()
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    finish(ax, "round", "server", counts="x").grid(False)
    keys = [
        Patch(facecolor=colour, edgecolor="#cccccc", label=state) for state, colour in reversed(SERVER_STATES.items())
    ]
    ax.legend(handles=keys, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
