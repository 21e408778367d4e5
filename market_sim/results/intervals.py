"""Student's t bounds on a mean."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


def mean_with_bounds(samples: ArrayLike, tail: float = 0.025, surprise: float = 0.0) -> tuple[float, float, float]:
    """The mean, and bounds that each fail with chance `tail`. One sample has no bounds: they are NaN.

    `surprise` is the size of an event too rare for the samples to show. One is counted into their spread.
    """
    values = np.asarray(samples, float)
    mean = float(values.mean())
    if len(values) < 2:
        return mean, math.nan, math.nan
    variance = values.var(ddof=1) + surprise**2 / (len(values) - 1)
    margin = float(-stdtrit(len(values) - 1, tail) * math.sqrt(variance / len(values)))
    return mean, mean - margin, mean + margin
