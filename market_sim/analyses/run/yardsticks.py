"""What a run is measured against: `optimal` for an auction, `greedy` and the LP bound for a scheduler."""

import numpy as np

from market_sim.core.arrays import Floats
from market_sim.core.draws import Draws
from market_sim.core.population import Population
from market_sim.core.records import TOTALS
from market_sim.core.repeating import repeat_to_end
from market_sim.core.run import Run
from market_sim.mechanisms import Mechanism

_ROUND, _EXPECTED, _PAID = map(TOTALS.index, ("round", "expected_reward", "paid"))
_YARDSTICKS = {False: Mechanism.build("optimal"), True: Mechanism.build("greedy")}


def yardstick_history(population: Population, scheduler: bool, draws: Draws) -> Floats:
    """The yardstick's totals at each checkpoint, with truthful bids."""
    run = Run(population.truthful(), _YARDSTICKS[scheduler], draws)
    if (
        population.blocking
        or population.has_random_rounds
        or population.has_turnover
        or not population.has_steady_rewards
    ):
        run.advance()
    else:
        repeat_to_end(run)
    return run.history()


def regrets(history: Floats, yardstick: Floats, rounds: int | None) -> Floats:
    """Expected reward lost by each checkpoint: at equal spending, or in equal rounds if rounds end the yardstick."""
    along = _ROUND if yardstick[-1, _ROUND] == rounds else _PAID
    best = np.interp(history[:, along], np.append(0, yardstick[:, along]), np.append(0, yardstick[:, _EXPECTED]))
    best[-1] = yardstick[-1, _EXPECTED]
    return best - history[:, _EXPECTED]


def reward_bound(population: Population) -> float:
    """The LP bound on any scheduler's expected reward."""
    from market_sim.scheduling import lp_bound, typed_lp_bound

    terms = population.rounds, population.winners
    variances = population.random_delays.variances if population.random_delays else None
    if len(population.job_shares) > 1:
        return typed_lp_bound(population.means, population.delays, population.job_shares, *terms, variances)
    return lp_bound(population.means[0], population.delays[0], *terms, None if variances is None else variances[0])
