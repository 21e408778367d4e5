import pytest
from support import small

import market_sim as ms


@pytest.mark.parametrize("mechanism", ["learn-then-commit", "term-contracts"])
def test_a_poor_arm_gains_nothing_by_hiding_its_rewards(mechanism):
    arms = {"count": 6, "rewards": "bernoulli"}
    scenario = small(mechanism, seed=10003, arms=arms, winners=2, budget=300, replications=300)
    hiding = {"name": "timed", "bids": [[1, "abstain"], [10, "cost"]], "arms": "a1"}
    honest, lying = (ms.run(scenario.replace(strategies=own)).arms.query("arm == 'a1'") for own in ([], [hiding]))
    assert honest["mean"].max() < 0.15
    assert lying.payoff.mean() < honest.payoff.mean()
