"""A claim, and the statistics that decide it."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from market_sim.results.intervals import Estimate, Verdict

EXACT = 1e-9  # the rounding allowed where two figures should be equal
SUBLINEAR = 0.5  # a growth exponent halfway between a logarithm's, which tends to 0, and a line's


class Claim(NamedTuple):
    name: str
    statement: str
    paper: str
    ours: str
    estimate: Estimate  # the figure that `ours` leads with
    criterion: str
    holds: Verdict
    added: bool = False  # by us: the paper does not make it


def two_places(value: float) -> str:
    return f"{value:z.2f}"


def growth_exponent(table: pd.DataFrame, x: str, y: str, unit: str) -> Estimate:
    """The a in mean y ∝ x^a, over the last step of x, where fixed costs matter least.

    One unit's y can be negative, so the interval is the delta method's, on the means.
    """
    wide = table.pivot(index=unit, columns=x, values=y).sort_index(axis=1).iloc[:, -2:]
    before, last = wide.columns
    means = wide.mean()
    if (means <= 0).any():
        return Estimate(math.nan)
    relative = wide / means
    return Estimate.of(
        (math.log(means[last] / means[before]) + relative[last] - relative[before]) / math.log(last / before)
    )


def claims_table(parts: Mapping[str, Iterable[Claim]]) -> pd.DataFrame:
    """A row for each claim, with the title of the `part` of the paper that it is in."""
    rows = [
        {**claim._asdict(), **claim.estimate._asdict(), "estimate": claim.estimate.mean, "part": part}
        for part, claims in parts.items()
        for claim in claims
    ]
    columns = ["name", "statement", "paper", "ours", "estimate", "low", "high", "criterion", "holds", "added", "part"]
    return pd.DataFrame(rows, columns=columns).astype({"estimate": float, "holds": "boolean"})
