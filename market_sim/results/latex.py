"""Tables for papers."""

import math
from typing import Any

import pandas as pd

from market_sim.results.sections import number


def interval(low: float, high: float, sign: str = "") -> str:
    """Nothing, where there is no spread to show."""
    return "" if math.isnan(low) or low == high else f"[{number(low, sign)}, {number(high, sign)}]"


def as_latex(table: pd.DataFrame, **options: Any) -> str:
    """Labels to the left and numbers to the right, with every name escaped."""
    columns = "l" * table.index.nlevels + "r" * len(table.columns)
    cells = table.reset_index().astype(str)
    return cells.to_latex(**{"index": False, "escape": True, "column_format": columns, **options})
