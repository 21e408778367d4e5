"""The search for one arm's best constant bid."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

Score = Callable[[int, Sequence[float]], Sequence[float]]  # (replication, bids) -> payoffs

_SHADES = (0.3, 0.6, 0.9)
_STEPS_ABOVE = 8
_SHORTLIST = 3


def inflated_bids(cost: float, max_cost: float, count: int) -> list[float]:
    """So many bids above the cost, in even ratios up to the cap."""
    return np.geomspace(cost, max_cost, count + 1).tolist()[1:]


def first_bids(cost: float, max_cost: float) -> list[float]:
    """Bids below the cost, just above it, and in even ratios up to the cap."""
    above = inflated_bids(cost, max_cost, _STEPS_ABOVE)
    return sorted({*(cost * shade for shade in _SHADES), min(cost * 1.01, max_cost), *above})


def best_bid(
    score: Score,
    replications: Sequence[int],
    reference: float,
    candidates: Iterable[float],
    refinements: int,
    tolerance: float,
) -> tuple[float, float]:
    """The best bid found, and its mean gain over the reference bid, which wins any tie.

    Every candidate is tried on the first replication. Only the best few go on to the others.
    """
    payoffs: dict[float, float] = {}

    def try_bids(bids: Iterable[float]) -> None:
        new = [bid for bid in dict.fromkeys(bids) if bid not in payoffs]
        payoffs.update(zip(new, score(replications[0], new), strict=True))

    try_bids([reference, *candidates])
    for _ in range(refinements):
        # Payoffs climb to a cliff, so look on from the high end of a plateau.
        tried, highest = sorted(payoffs), max(payoffs.values())
        at = max(at for at, bid in enumerate(tried) if payoffs[bid] >= highest - tolerance)
        neighbours = [bid for bid in tried[max(at - 1, 0) : at + 2] if bid != tried[at]]
        try_bids(math.sqrt(bid * tried[at]) for bid in neighbours)

    def merit(bid: float) -> tuple[float, float]:
        return -round(payoffs[bid] / tolerance), abs(bid - reference)

    ranked = [bid for bid in sorted(payoffs, key=merit) if bid != reference]
    shortlist = [reference, *ranked[:_SHORTLIST]]
    others = [score(replication, shortlist) for replication in replications[1:]]
    means = np.mean([[payoffs[bid] for bid in shortlist], *others], axis=0)
    best = int(np.argmax(means >= means.max() - tolerance))
    return shortlist[best], float(means[best] - means[0])
