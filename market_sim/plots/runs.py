"""Figures of a run's tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from market_sim.plots.palette import SERVER_STATES, colours
from market_sim.plots.style import axes, finish, plain, require_one, require_one_point, summarise

IDLE, BLOCKED, PULLED = range(3)  # in the order of SERVER_STATES
_MOST_NAMES = 40
_MOST_MARKERS = 15


def by_mechanism(runs: pd.DataFrame, x: str = "reward", ax: Axes | None = None) -> Axes:
    """A bar for each mechanism's mean of a column, with its 95% interval."""
    means, ax = summarise(runs, ["mechanism"], x), axes(ax)
    margins = None if means["low"].isna().all() else means["high"] - means[x]
    names = means["mechanism"]
    ax.barh(names.map(plain), means[x], 0.65, xerr=margins, color=list(colours(names).values()), ecolor="#444444")
    ax.invert_yaxis()
    return finish(ax, x, "mechanism", counts="x")


def curves(table: pd.DataFrame, x: str = "round", y: str = "regret", ax: Axes | None = None) -> Axes:
    """Each mechanism's mean of y against x, with a 95% band.

    Give it `history` for curves by round, `by_budget()` with x="share_spent", or `runs` with a swept key.
    """
    require_one_point(table, "mechanism", x)
    ax, palette = axes(ax), colours(table["mechanism"])
    if x == "round":  # only while all of a mechanism's runs last, or the mean would jump as they end
        runs = table.groupby(["mechanism", x])[y].transform("size")
        table = table[runs == runs.groupby(table["mechanism"]).transform("max")]
    for mechanism, own in summarise(table, ["mechanism", x], y).groupby("mechanism", sort=False):
        own = own.sort_values(x) if pd.api.types.is_numeric_dtype(own[x]) else own.assign(**{x: own[x].map(plain)})
        marker = "o" if len(own) <= _MOST_MARKERS else ""
        ax.plot(own[x], own[y], marker=marker, markersize=4, color=palette[mechanism], label=plain(mechanism))
        if own["low"].notna().any():
            ax.fill_between(own[x], own["low"], own["high"], color=palette[mechanism], alpha=0.18, linewidth=0)
    return finish(ax, x, y, counts="xy" if pd.api.types.is_numeric_dtype(table[x]) else "y")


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
    """Servers by rounds, for one run: pulled, blocked or idle. By default, the servers that it ever pulled."""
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
