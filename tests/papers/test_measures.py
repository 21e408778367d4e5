"""The reproductions' own statistics and counts, against cases worked out another way."""

import math

import numpy as np
import pandas as pd
import pytest

import market_sim as ms
from market_sim.papers.blocking.exploration import ripple
from market_sim.papers.blocking.hardness import dense_instances, interlocks, reachable_states
from market_sim.papers.blocking.setting import ARMS, DELAYS, MEANS, servers
from market_sim.papers.claims import growth_exponent
from market_sim.results.intervals import Estimate, all_hold


@pytest.mark.parametrize(("threshold", "above", "below"), [(0, True, False), (2, None, None), (4, False, True)])
def test_an_interval_decides_only_what_lies_outside_it(threshold, above, below):
    estimate = Estimate(2, 1, 3)
    assert (estimate.above(threshold), estimate.below(threshold)) == (above, below)


def test_one_sample_decides_nothing():
    assert Estimate.of([5]).above(0) is None


def test_one_failure_outweighs_the_undecided():
    assert [all_hold(verdicts) for verdicts in ([True, True], [True, None], [None, False])] == [True, None, False]


def test_the_exponents_interval_covers_the_truth_about_95_times_in_100():
    luck, covered = np.random.default_rng(0), 0
    table = pd.DataFrame({"run": np.tile(range(30), 2), "x": np.repeat([10, 1000], 30)})
    for _ in range(300):
        exponent = growth_exponent(table.assign(y=table["x"] ** 0.7 * luck.normal(1, 0.6, 60)), "x", "y", "run")
        covered += exponent.low < 0.7 < exponent.high
    assert 0.91 < covered / 300 < 0.99


def test_a_negative_mean_has_no_exponent():
    table = pd.DataFrame({"run": [0, 1, 0, 1], "x": [1, 1, 2, 2], "y": [1, 2, -3, 1]})
    assert math.isnan(growth_exponent(table, "x", "y", "run").mean)


def test_the_dense_instances_of_three_arms():
    solvable = {delays: interlocks(delays) for delays in dense_instances(3, 12)}
    assert solvable == {(2, 2): True, (2, 3, 6): False, (2, 4, 4): True, (3, 3, 3): True}


@pytest.mark.parametrize("delays", [(1,), (3, 3), (4, 4, 2, 1), (5, 2, 3, 6, 2), (2, 2, 2, 2)])
def test_reachable_states_are_those_that_a_walk_finds(delays):
    seen, waiting = set(), [(0,) * len(delays)]
    while waiting:
        if (state := waiting.pop()) not in seen:
            seen.add(state)
            idle = tuple(max(left - 1, 0) for left in state)
            pulls = [(*idle[:arm], delays[arm] - 1, *idle[arm + 1 :]) for arm, left in enumerate(state) if not left]
            waiting += [idle, *pulls]
    assert reachable_states(delays) == len(seen)


def test_the_arms_are_as_the_notes_say():
    gaps = -np.diff(MEANS)
    assert (len(MEANS), MEANS[-1]) == (20, 0)
    assert 0.01 <= gaps.min() < gaps.max() <= 0.05
    assert DELAYS["short"].max() <= 10 < DELAYS["long"].min()


def test_greedy_has_no_ripple_against_itself_until_it_is_shifted():
    greedy = ms.run(servers(MEANS, [4] * ARMS, ["greedy"]), ledger=True).ledger.astype({"mechanism": str})
    copy = greedy.assign(mechanism="greedy-ucb")
    assert not ripple(pd.concat([greedy, copy]))[["exploring", "displaced"]].any(axis=None)

    # Swapping arms 1 and 2 explores in round 1 alone, as only one of the four is free from round 4 on.
    swapped = copy.assign(arm=copy["arm"].astype(str).replace({"1": "2", "2": "1"}))
    shares = ripple(pd.concat([greedy, swapped]))
    assert shares["exploring"].sum() * 500 == pytest.approx(1)
    assert shares["displaced"].iloc[-1] == pytest.approx(2 / 4)
