import math
from functools import partial

import numpy as np
import pytest

from market_sim import scheduling
from market_sim.errors import InputError

WHOLE_DELAY_FUNCTIONS = [
    scheduling.best_cycle,
    scheduling.best_schedule,
    scheduling.plan_schedule,
    scheduling.greedy_schedule,
    scheduling.greedy_lower_bound,
    scheduling.k_star,
    scheduling.k_greedy,
    partial(scheduling.k_star_epsilon, epsilon=0.1),
    partial(scheduling.regret_bound, rounds=10),
    partial(scheduling.best_finite_schedule, rounds=10),
]


@pytest.mark.parametrize(
    ("means", "delays", "cause"),
    [
        ([1, math.nan], [1, 1], r"means\[1\] is nan"),
        ([math.inf], [1], r"means\[0\] is inf"),
        ([-0.1], [1], r"means\[0\] is -0.1"),
        ([], [], "means is empty"),
        (["a"], [1], "means must be an array of numbers"),
        ([[1]], [1], "means must be a flat list"),
        ([1, 1], [1], "differ in length"),
        ([1], [0], r"delays\[0\] is 0"),
        ([1], [1_000_001], "to 1,000,000"),
        (np.ones(100_001), np.ones(100_001), "100,001 arms"),
    ],
)
def test_bad_arms(means, delays, cause):
    for function in [*WHOLE_DELAY_FUNCTIONS, scheduling.lp_bound]:
        with pytest.raises(InputError, match=cause):
            function(means, delays)


def test_only_the_lp_bounds_take_fractional_delays():
    assert scheduling.lp_bound([1], [2.5]) == pytest.approx(0.4)
    for function in WHOLE_DELAY_FUNCTIONS:
        with pytest.raises(InputError, match="whole number"):
            function([1], [2.5])
    with pytest.raises(InputError, match="whole number"):
        scheduling.pinwheel([2.5])


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (scheduling.best_schedule, {"winners": 0}, "winners must be"),
        (scheduling.best_schedule, {"winners": 3}, "more than the 2 arms"),
        (scheduling.best_schedule, {"time_limit": math.nan}, "time_limit"),
        (scheduling.best_cycle, {"time_limit": 0}, "time_limit"),
        (scheduling.plan_schedule, {"effort": -1}, "effort"),
        (scheduling.best_finite_schedule, {"rounds": 10**9}, "rounds × winners"),
        (scheduling.lp_bound, {"rounds": 2.5}, "rounds must be"),
        (scheduling.lp_bound, {"delay_variances": [1]}, "delay_variances and delays differ"),
        (scheduling.lp_bound, {"delay_variances": [1, -1]}, r"delay_variances\[1\]"),
        (scheduling.k_star_epsilon, {"epsilon": 1}, "epsilon"),
        (scheduling.typed_lp_bound, {"shares": [1]}, "a row for each job type"),
    ],
)
def test_bad_options(function, options, cause):
    with pytest.raises(InputError, match=cause):
        function([1, 0.5], [2, 3], **options)


@pytest.mark.parametrize(("shares", "cause"), [([1], "2 job types"), ([0, 0], "all 0"), ([2, -1], "shares")])
def test_bad_shares(shares, cause):
    with pytest.raises(InputError, match=cause):
        scheduling.typed_lp_bound([[1], [1]], [[2], [2]], shares)
