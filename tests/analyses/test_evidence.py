"""The bounds, on draws whose mean is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from market_sim.analyses.evidence import Evidence, Standard, betting_bound, joint_answer, until_decided


def answer(draw, standard, risk=0.01, samples=3000, **known):
    lie = Evidence(standard=standard, risk=risk, seconds=1, suspected=True, **known)
    for _ in until_decided([lie], 3 * samples):
        lie.add(draw(lie.next_look - lie.runs))
    return joint_answer([lie])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 100), min_size=1, max_size=50))
def test_a_betting_bound_lies_between_the_least_and_the_mean_and_more_draws_raise_it(draws):
    few, many = (betting_bound(np.array(draws * times), -1, 0.01) for times in (1, 10))
    assert -1 <= few <= many < np.mean(draws)


def test_a_rare_loss_fools_student_s_t_but_not_the_bet():
    luck = np.random.default_rng(0)

    def fair(count):
        return 1 - 50.0 * (luck.random(count) < 0.02)

    by_t = [answer(fair, Standard(0, 0, 8)) for _ in range(100)]
    by_bet = [answer(fair, Standard(0, 0, 8, betting=True), feared=50) for _ in range(100)]
    assert by_t.count(False) > 50
    assert by_bet.count(False) <= 1
    assert answer(lambda count: 0.5 + fair(count) / 2, Standard(0, 0, 300, betting=True), feared=50) is False


def test_looking_again_and_again_keeps_the_risk():
    luck, wrong = np.random.default_rng(1), 0
    for _ in range(400):
        lie = Evidence(standard=Standard(0, 0, 4), risk=0.05, seconds=1, suspected=True)
        while lie.runs < 500 and not lie.convicted:
            lie.add(luck.normal(size=lie.next_look - lie.runs))
        wrong += lie.convicted
    assert 0 < wrong <= 0.05 * 400


@pytest.mark.parametrize(("mean", "tolerance", "holds"), [(0.3, 0.1, False), (-0.1, 0.1, True), (0, 0.001, None)])
def test_the_three_answers(mean, tolerance, holds):
    luck = np.random.default_rng(2)
    assert answer(lambda count: luck.normal(mean, 1, count), Standard(0, tolerance, 8)) is holds


def test_a_gain_below_the_tolerance_is_still_convicted():
    luck = np.random.default_rng(3)
    assert answer(lambda count: luck.normal(1, 1, count), Standard(0, 100, 8)) is False
