"""Read every pull of whole runs: is an honest winner ever underpaid, and is the budget ever passed?"""

from typing import Any

import numpy as np

from market_sim.analyses.reruns import Reruns
from market_sim.core.population import Population
from market_sim.execution import Arrays
from market_sim.execution.engines import Engine
from market_sim.mechanisms import Mechanism


class PaymentTally:
    """A ledger sink that keeps the spending, and each arm's payments for honest bids."""

    def __init__(self, population: Population) -> None:
        arms = len(population)
        self._costs = population.costs
        self.pulls, self.paid = np.zeros(arms, np.int64), np.zeros(arms)
        self.lowest, self.highest = np.full(arms, np.inf), np.full(arms, -np.inf)
        self.spent = self.most_spent = 0.0
        self.all_pulls = 0

    def __call__(self, rows: Any) -> None:
        running = self.spent + rows["payment"].cumsum()
        ends_a_round = np.append(rows["round"][1:] != rows["round"][:-1], True)
        self.spent, self.most_spent = running[-1], max(self.most_spent, running[ends_a_round].max())
        self.all_pulls += len(rows)
        honest = rows["bid"] == self._costs[rows["arm"]]
        arms, payments = rows["arm"][honest], rows["payment"][honest]
        self.pulls += np.bincount(arms, minlength=len(self.pulls))
        self.paid += np.bincount(arms, payments, minlength=len(self.pulls))
        np.minimum.at(self.lowest, arms, payments)
        np.maximum.at(self.highest, arms, payments)


def tally_payments(engine: Engine, population: Population, mechanism: Mechanism, replications: range) -> Arrays:
    """Over runs of the scenario as it is, and with every arm honest, so that each arm's honesty is tested."""
    tally = PaymentTally(population)
    variants = {id(variant): variant for variant in (population, population.truthful())}
    for variant in variants.values():
        reruns = Reruns(engine, variant, mechanism)
        for replication in replications:
            tally.spent = 0.0
            run = reruns.start(replication, {}, tally)
            run.advance()
            tally.most_spent = max(tally.most_spent, run.spent)
    paid = tally.pulls.nonzero()[0]
    return {
        "arm": paid,
        "pulls": tally.pulls[paid],
        "payment": tally.paid[paid] / tally.pulls[paid],
        "lowest_payment": tally.lowest[paid],
        "highest_payment": tally.highest[paid],
        "most_spent": np.array(tally.most_spent),
        "all_pulls": np.array(tally.all_pulls / len(replications) / len(variants)),
    }
