"""Charts of a result's tables, with names for their files."""

import re
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from market_sim.report.page import WIDTH, Chart
from market_sim.results import Tables

Plot = Callable[..., Any]


def first_setting(result: Tables, table: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """The rows at the first point of any sweep, with words for it."""
    return next(result.by_setting(table), ("", table))


def first_market(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["market"] == 0]


def at(setting: str) -> str:
    return f" At {setting}." * bool(setting)


def room_for(bars: int, each: float = 0.36) -> tuple[float, float]:
    """The size of a chart with so many horizontal bars."""
    return WIDTH, min(1.2 + each * bars, 12)


def file_name(plot: Plot, mechanism: str | None = None, number: int = 0) -> str:
    """A title that is not safe in a path gives way to its number."""
    name = plot.__name__.replace("_", "-")
    if mechanism is None:
        return name
    return f"{name}-{mechanism if re.fullmatch(r'[a-z][a-z0-9.-]{0,60}', mechanism) else number}"


def chart(result: Tables, table: pd.DataFrame, plot: Plot, caption: str, **look: Any) -> Iterator[Chart]:
    """One chart, unless the table is empty."""
    setting, rows = first_setting(result, table)
    if len(rows):
        yield Chart(file_name(plot), caption + at(setting), partial(plot, rows), **look)


def for_each_mechanism(
    result: Tables, table: pd.DataFrame, plot: Plot, caption: str, topic: Hashable = None
) -> Iterator[Chart]:
    """A chart for each mechanism. By default it follows that mechanism's own sections."""
    setting, rows = first_setting(result, table)
    for number, (mechanism, own) in enumerate(rows.groupby("mechanism", sort=False)):
        words = f"{mechanism}: {caption}{at(setting)}"
        yield Chart(file_name(plot, mechanism, number), words, partial(plot, own), topic=topic or (setting, mechanism))
