"""Instances whose answers are known from the slides, exact search or arithmetic."""

import math

import numpy as np
import pytest

from market_sim import scheduling

EXAMPLE = [1, 1, 0.9, 0.1], [4, 4, 2, 1]
CASES = [
    (*EXAMPLE, 19 / 20, 3 / 4, 19 / 20),
    ([1, 0.9, 0.5], [3, 3, 2], 4 / 5, 4 / 5, 4 / 5),
    ([1, 0.9, 0.5], [4, 4, 2], 29 / 40, 3 / 5, 29 / 40),
    ([1, 1], [2, 3], 3 / 4, 3 / 4, 5 / 6),
    ([1, 1, 1], [2, 3, 6], 7 / 8, 7 / 8, 1),
    ([0.9, 0.7, 0.5, 0.2], [3, 4, 5, 2], 7 / 12, 7 / 12, 371 / 600),
]


@pytest.mark.parametrize(("means", "delays", "best", "greedy", "bound"), CASES)
def test_long_run_rates(means, delays, best, greedy, bound):
    assert scheduling.lp_bound(means, delays) == pytest.approx(bound)
    assert scheduling.greedy_schedule(means, delays).rate == pytest.approx(greedy)
    for plan in (
        scheduling.best_cycle(means, delays),
        scheduling.best_schedule(means, delays),
        scheduling.plan_schedule(means, delays, effort=0.05),
    ):
        assert plan.optimal
        assert plan.rate == plan.upper_bound == pytest.approx(best)


@pytest.mark.parametrize("delays", [(2, 4, 4), (2, 3, 4), (2, 3, 5, 8), (3, 5, 5, 5, 7), (7, 5, 3, 5, 5)])
def test_every_round_can_be_filled(delays):
    answer = scheduling.pinwheel(delays)
    assert answer.fillable is True
    assert None not in answer.cycle
    laps = answer.cycle * 2
    for now, arm in enumerate(answer.cycle):
        assert laps.index(arm, now + 1) - now >= delays[arm]


@pytest.mark.parametrize("delays", [(2, 3, 5), (2, 3, 6), (2, 3, 5, 9), (3, 4, 4, 6), (2, 3)])
def test_not_every_round_can_be_filled(delays):
    assert scheduling.pinwheel(delays) == scheduling.PinwheelAnswer(False, None)


def test_greedy_breaks_ties_by_position_and_shows_idle_rounds():
    assert scheduling.greedy_schedule(*EXAMPLE).cycle == [0, 1, 2, 3]
    plan = scheduling.greedy_schedule([0.5], [3])
    assert plan.cycle == [0, None, None]
    assert plan.slots().tolist() == [[0], [-1], [-1]]
    assert plan.slots().dtype == np.int64


def test_several_winners_give_tuples():
    plan = scheduling.greedy_schedule([0.2, 0.9, 0.5], [3, 3, 3], winners=2)
    assert plan.cycle == [(1, 2), (0,), ()]
    assert plan.slots().tolist() == [[1, 2], [0, -1], [-1, -1]]


def test_finite_lp_bound_rounds_pulls_up():
    assert scheduling.lp_bound(*EXAMPLE, rounds=10) == pytest.approx(3 + 3 + 4 * 0.9)
    assert scheduling.lp_bound(*EXAMPLE, rounds=10, winners=2) == pytest.approx(3 + 3 + 5 * 0.9 + 9 * 0.1)


def test_the_papers_quantities():
    means, delays = [0.2, 0.9, 0.7, 0.4, 0.1], [1, 4, 4, 2, 1]
    assert scheduling.greedy_lower_bound(*EXAMPLE) == pytest.approx(1 / 4 + 3 / 16 + (0.9 + 0.1) * 9 / 32)
    assert scheduling.k_star(means, delays) == 3
    assert scheduling.k_star(means, delays, winners=2) == 4
    assert scheduling.k_star_epsilon(means, delays, 0.5) == 2
    assert scheduling.k_greedy(means, delays) == 4
    expected = 32 * 4 * (5 - 2) * math.log(1000) / 0.1
    assert scheduling.regret_bound(means, delays, 1000, epsilon=0.5) == pytest.approx(expected)


def test_the_papers_quantities_at_their_edges():
    assert scheduling.k_star([4, 3, 2, 1], [2, 3, 6, 1]) == 3
    assert scheduling.k_star([1, 1], [5, 5]) == 2
    assert scheduling.regret_bound([1, 0.5], [5, 5], 100) == 0
    assert scheduling.regret_bound([1, 1], [1, 1], 100) == math.inf


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_of_reward_changes_nothing(unit):
    plan = scheduling.plan_schedule(np.array(EXAMPLE[0]) * unit, EXAMPLE[1])
    assert plan.rate / unit == pytest.approx(0.95)
