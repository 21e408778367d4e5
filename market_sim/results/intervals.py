"""Means with Student's t bounds, and what those decide."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from market_sim.results.words import number

Verdict = bool | None  # None is unclear


class Estimate(NamedTuple):
    """A mean with its interval, or an exact value with none."""

    mean: float
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def of(cls, samples: ArrayLike, tail: float = 0.025, surprise: float = 0.0) -> "Estimate":
        """Each bound fails with chance `tail`. One sample has no bounds.

        An event may be too rare for the samples to show. The bounds allow for one that is `surprise` from the mean.
        """
        values = np.asarray(samples, float)
        mean = float(values.mean())
        if len(values) < 2:
            return cls(mean)
        variance = values.var(ddof=1) + surprise**2 / (len(values) - 1)
        margin = float(-stdtrit(len(values) - 1, tail) * math.sqrt(variance / len(values)))
        return cls(mean, mean - margin, mean + margin)

    def above(self, threshold: float) -> Verdict:
        return True if self.low > threshold else False if self.high <= threshold else None

    def below(self, threshold: float) -> Verdict:
        return True if self.high < threshold else False if self.low >= threshold else None

    def text(self, show: Callable[[float], str] = number) -> str:
        return show(self.mean) + ("" if math.isnan(self.low) else f" [{show(self.low)}, {show(self.high)}]")


def all_hold(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    return False if False in found else None if None in found else True


def trial_unit(table: pd.DataFrame) -> str:
    """The column that tells independent trials apart. Replications of one market are alike, so several markets lead."""
    return "market" if "market" in table and table["market"].nunique() > 1 else "replication"
