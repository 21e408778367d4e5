"""One market's arms and terms: all that stays the same during a run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from market_sim import limits
from market_sim.core.mechanism import Mechanism
from market_sim.core.options import SettingError
from market_sim.core.rewards import RandomDelays
from market_sim.core.steps import Floats, Ints, Setting
from market_sim.core.strategy import TRUTHFUL, AdaptiveStrategy, ConstantStrategy, Strategy
from market_sim.core.tapes import Source
from market_sim.errors import InputError, suggest


@dataclass(frozen=True)
class Population:
    """Arrays are [job type, arm] or [arm]. A market without job types has one."""

    seed: int
    market: int
    winners: int
    max_cost: float
    budget: float
    rounds: int | None
    names: list[str]
    job_types: list[str]  # empty when there is only one
    job_shares: Floats
    means: Floats
    delays: Floats
    costs: Floats
    rewards: Source
    random_delays: RandomDelays | None
    strategies: tuple[Strategy, ...]
    strategy_of: Ints  # positions in `strategies`

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def blocking(self) -> bool:
        return bool((self.delays > 1).any())

    @cached_property
    def average_means(self) -> Floats:
        """Each arm's mean reward, over the job types."""
        return self.job_shares @ self.means

    @cached_property
    def average_delays(self) -> Floats:
        return self.job_shares @ self.delays

    @cached_property
    def strategies_in_use(self) -> dict[int, Strategy]:
        return {position: self.strategies[position] for position in sorted(set(self.strategy_of.tolist()))}

    @cached_property
    def constant_bids(self) -> Floats:
        """The bids that never change, and the cost for any other arm."""
        bids = self.costs.copy()
        for arm in np.flatnonzero(self.strategy_of).tolist():
            strategy = self.strategy(arm)
            if isinstance(strategy, ConstantStrategy):
                bids[arm] = strategy.bid(float(self.costs[arm]))
        return bids

    @cached_property
    def adaptive(self) -> dict[int, AdaptiveStrategy]:
        """The arms whose strategy adapts."""
        if not any(isinstance(strategy, AdaptiveStrategy) for strategy in self.strategies):
            return {}
        strategies = ((arm, self.strategy(arm)) for arm in range(len(self)))
        return {arm: strategy for arm, strategy in strategies if isinstance(strategy, AdaptiveStrategy)}

    def strategy(self, arm: int) -> Strategy:
        return self.strategies[self.strategy_of[arm]]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def position(self, name: object) -> int:
        if str(name) not in self._positions:
            raise InputError(f"There is no arm {str(name)!r}. {suggest(str(name), self.names)}")
        return self._positions[str(name)]

    def truthful(self) -> "Population":
        """The same arms, all bidding their costs."""
        if not self.strategy_of.any():
            return self
        return replace(self, strategies=(TRUTHFUL,), strategy_of=np.zeros_like(self.strategy_of))

    def with_strategies(self, chosen: Mapping[int, Strategy]) -> "Population":
        strategy_of = self.strategy_of.copy()
        distinct = {id(strategy): strategy for strategy in (*self.strategies, *chosen.values())}
        position = {key: position for position, key in enumerate(distinct)}
        strategy_of[list(chosen)] = [position[id(strategy)] for strategy in chosen.values()]
        return replace(self, strategies=tuple(distinct.values()), strategy_of=strategy_of)

    def setting(self, mechanism: Mechanism) -> Setting:
        """What this mechanism may know."""
        means = self.means.copy() if mechanism.oracle else np.empty((0, 0))
        random = self.random_delays is not None
        terms = self.winners, self.max_cost, self.budget, self.rounds
        return Setting(len(self), *terms, self.delays.copy(), random, means)

    def is_random(self, mechanism: Mechanism) -> bool:
        """Whether replications can differ. Ordinary Python may draw what it likes."""
        return (
            self.rewards.random
            or self.has_random_rounds
            or mechanism.draws(self.setting(mechanism)) > 0
            or not mechanism.compiles()
            or any(rule.uses_luck or not rule.compiles() for rule in self.strategies_in_use.values())
        )

    @property
    def has_random_rounds(self) -> bool:
        """Whether luck decides who is available, or for what."""
        return self.random_delays is not None or len(self.job_shares) > 1

    @cached_property
    def pulls_a_round(self) -> float:
        return min(self.winners, float((1 / self.average_delays).sum()))

    def likely_rounds(self, mechanism: Mechanism) -> float:
        """A rough length of a run, to plan work by."""
        if mechanism.scheduler:
            return self.rounds or 0
        price = max(float(self.costs.mean()), self.max_cost / 10) * 0.8
        return min(self.rounds or math.inf, self.budget / (self.pulls_a_round * price))

    def check(self, mechanism: Mechanism) -> None:
        """Refuse at once what cannot run."""
        mechanism.check(self.setting(mechanism))
        if self.rounds is None and self.budget / (self.pulls_a_round * self.max_cost) > limits.MAX_ROUNDS:
            problem = f"{self.budget:g} would last past the limit of {limits.MAX_ROUNDS:,} rounds"
            raise SettingError("budget", f"{problem}. Lower it, or set rounds")
