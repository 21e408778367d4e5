"""Tables for papers."""

from typing import Any

import pandas as pd


def as_latex(table: pd.DataFrame, **options: Any) -> str:
    """Labels to the left and numbers to the right, with every name escaped."""
    columns = "l" * table.index.nlevels + "r" * len(table.columns)
    cells = table.reset_index().astype(str)
    return cells.to_latex(**{"index": False, "escape": True, "column_format": columns, **options})
