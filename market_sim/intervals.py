"""Student's t bounds on a mean."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


def mean_with_bounds(samples: ArrayLike, tail: float = 0.025) -> tuple[float, float, float]:
    """The mean, and bounds that each fail with chance `tail`. One sample has no bounds: they are NaN."""
    values = np.asarray(samples, float)
    mean = float(values.mean())
    if len(values) < 2:
        return mean, math.nan, math.nan
    margin = float(-stdtrit(len(values) - 1, tail) * values.std(ddof=1) / math.sqrt(len(values)))
    return mean, mean - margin, mean + margin
