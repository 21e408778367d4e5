"""The same work done without market-sim. Each function returns seconds a round."""

import math
from functools import cache

import mesa
import numpy as np

from benchmarks.timing import best_of


def _draw_arms(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    luck = np.random.default_rng(0)
    means, costs = luck.uniform(0.1, 1, (2, count))
    return means, luck.uniform(0, np.minimum(means, 1 - means) / 3), costs


@cache
def numpy_loop(arms: int = 60, winners: int = 20, rounds: int = 12_000) -> float:
    """AUCB with whole-array operations: one sort and one draw a round."""
    means, sds, bids = _draw_arms(arms)

    def play() -> None:
        luck = np.random.default_rng(1)
        pulls, totals, paid, spent = np.ones(arms), luck.normal(means, sds), np.ones(arms), 0.0
        for done in range(1, rounds + 1):
            index = totals / pulls + np.sqrt((winners + 1) * math.log(done) / pulls)
            scores = index / bids
            ranked = np.argsort(-scores, kind="stable")
            chosen = ranked[:winners]
            prices = np.minimum(index[chosen] / scores[ranked[winners]], 1.0)
            spent += prices.sum()
            totals[chosen] += means[chosen] + sds[chosen] * luck.standard_normal(winners)
            pulls[chosen] += 1
            paid[chosen] += prices

    return best_of(play)[0] / rounds


class _Worker(mesa.Agent):
    def __init__(self, model: mesa.Model, mean: float, sd: float, cost: float) -> None:
        super().__init__(model)
        self.mean, self.sd, self.cost = mean, sd, cost
        self.pulls, self.total, self.payoff, self.index, self.score = 0, 0.0, 0.0, 0.0, 0.0

    def bid(self, confidence: float) -> None:
        self.index = self.total / self.pulls + math.sqrt(confidence / self.pulls)
        self.score = self.index / self.cost

    def work(self, payment: float) -> None:
        self.pulls += 1
        self.total += self.random.gauss(self.mean, self.sd)
        self.payoff += payment - self.cost


class _Auction(mesa.Model):
    def __init__(self, arms: int, winners: int) -> None:
        super().__init__(rng=1)
        self.winners, self.spent = winners, 0.0
        _Worker.create_agents(self, arms, *(column.tolist() for column in _draw_arms(arms)))
        self.agents.do("work", 1.0)

    def step(self) -> None:
        self.agents.do("bid", (self.winners + 1) * math.log(self.steps))
        ranked = sorted(self.agents, key=lambda worker: worker.score, reverse=True)
        for worker in ranked[: self.winners]:
            payment = min(worker.index / ranked[self.winners].score, 1.0)
            self.spent += payment
            worker.work(payment)


@cache
def mesa_model(arms: int = 60, winners: int = 20, rounds: int = 12_000) -> float:
    """AUCB as Mesa's examples would have it, with no data collection."""

    def play() -> None:
        model = _Auction(arms, winners)
        for _ in range(rounds):
            model.step()

    return best_of(play)[0] / rounds


def pymab_core(means: np.ndarray, rounds: int) -> float:
    """UCB1 in PyMAB's Rust core, without the Python that wraps its result. NaN if PyMAB is absent."""
    try:
        from pymab._backend import run_native_experiment
        from pymab.distributions import BernoulliReward
        from pymab.environments import BanditEnvironment
        from pymab.policies import UCBPolicy
    except ImportError:
        return math.nan

    def play() -> None:
        run_native_experiment(
            environment=BanditEnvironment(means, BernoulliReward()),
            policies={"ucb": UCBPolicy(n_arms=len(means), c=2.0)},
            horizon=rounds,
            n_replicates=1,
            seed=0,
            reward_coupling="common",
            record_contexts=False,
        )

    return best_of(play)[0] / rounds
