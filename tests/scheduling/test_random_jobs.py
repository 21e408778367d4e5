"""The LP bounds against the best policy, by dynamic programming, under random delays and job types."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from market_sim import scheduling

quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)
SHORT_CHANCE = 0.8


def best_expected_reward(means, short, long, shares, rounds):
    """Each delay is `short` with SHORT_CHANCE, or else `long`. The policy even sees the cooldowns."""

    @cache
    def value(left, cooldowns):
        if left == 0:
            return 0.0
        aged = tuple(max(cooldown - 1, 0) for cooldown in cooldowns)

        def pull(job, arm):
            outcomes = (SHORT_CHANCE, short[job, arm]), (1 - SHORT_CHANCE, long[job, arm])
            return means[job, arm] + sum(
                chance * value(left - 1, (*aged[:arm], delay - 1, *aged[arm + 1 :])) for chance, delay in outcomes
            )

        free = [arm for arm, cooldown in enumerate(cooldowns) if cooldown == 0]
        return sum(
            share * max([value(left - 1, aged), *(pull(job, arm) for arm in free)]) for job, share in enumerate(shares)
        )

    return value(rounds, (0,) * means.shape[1])


@quick
@given(st.integers(0, 2**32), st.integers(1, 3), st.integers(1, 2), st.integers(1, 25))
def test_no_policy_passes_the_bound(seed, types, arms, rounds):
    rng = np.random.default_rng(seed)
    means, shares = rng.random((types, arms)), rng.dirichlet(np.ones(types))
    short = rng.integers(1, 5, means.shape)
    extra = rng.choice([0, 0, 3, 15], means.shape)
    delays, variances = short + (1 - SHORT_CHANCE) * extra, SHORT_CHANCE * (1 - SHORT_CHANCE) * extra**2
    best = best_expected_reward(means, short, short + extra, shares, rounds)
    assert best <= scheduling.typed_lp_bound(means, delays, shares, rounds, 1, variances) + 1e-7
    if types == 1:
        assert best <= scheduling.lp_bound(means[0], delays[0], rounds, 1, variances[0]) + 1e-9


def test_random_delays_need_their_variance():
    best = best_expected_reward(np.ones((1, 1)), np.array([[1]]), np.array([[21]]), [1], rounds=5)
    assert scheduling.lp_bound([1], [5], 5) < best <= scheduling.lp_bound([1], [5], 5, delay_variances=[64])


@quick
@given(st.integers(0, 2**32), st.none() | st.integers(1, 50), st.integers(1, 3))
def test_one_type_gives_the_plain_bound(seed, rounds, winners):
    rng = np.random.default_rng(seed)
    means, delays, variances = rng.random(6), rng.integers(1, 9, 6), rng.choice([0, 4], 6)
    typed = scheduling.typed_lp_bound([means], [delays], [1], rounds, winners, [variances])
    assert typed == pytest.approx(scheduling.lp_bound(means, delays, rounds, winners, variances))


def test_types_share_an_arms_time():
    # A quarter of the rounds bring the better job, which takes half the time. The other half fits 1/8.
    bound = scheduling.typed_lp_bound([[1.0], [0.4]], [[2], [4]], shares=[1, 3])
    assert bound == pytest.approx(1 / 4 + 0.4 / 8)


def test_an_arm_wins_once_a_round_at_most():
    bound = scheduling.typed_lp_bound([[1, 0], [0, 0]], [[1, 1], [1, 1]], [0.5, 0.5], winners=2)
    assert bound == pytest.approx(0.5)
