"""One market's arms and terms: a roster, with what it leaves out drawn."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from market_sim import limits
from market_sim.errors import InputError, suggest
from market_sim.mechanisms import Mechanism
from market_sim.rewards import DELAY_DISTRIBUTIONS, Bernoulli, Normal, RandomDelays
from market_sim.roster import Roster, load_roster
from market_sim.scenario import DEFAULT_RANGE, Scenario
from market_sim.steps import Floats, Ints, Setting
from market_sim.strategies import AdaptiveStrategy, ConstantStrategy, Strategy
from market_sim.streams import Stream, generator
from market_sim.tapes import Source
from market_sim.validation import SettingError

TRUTHFUL = Strategy.build("truthful")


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


def draw_population(scenario: Scenario, market: int = 0, roster: Roster | None = None) -> Population:
    """Draw one of a scenario's markets. A larger market begins with a smaller one's arms."""
    roster = roster or load_roster(scenario)
    arms, count, job_types = scenario.arms, len(roster.names), roster.job_types or [""]
    if scenario.winners > count:
        raise SettingError("winners", f"{scenario.winners} is more than the {count} arms. Lower winners")
    luck = generator(scenario.seed, Stream.POPULATION, market).random((count, 4, len(job_types)))
    mean_luck, cost_luck, sd_luck, delay_luck = np.ascontiguousarray(luck.transpose(1, 2, 0))

    def column(name: str, ends: tuple[float, float], luck: Floats) -> Floats:
        if name in roster.columns:
            return np.array(roster.columns[name], order="C")
        return ends[0] + (ends[1] - ends[0]) * luck

    means = column("mean", arms.mean or DEFAULT_RANGE, mean_luck)
    default_costs = DEFAULT_RANGE[0] * scenario.max_cost, DEFAULT_RANGE[1] * scenario.max_cost
    costs = column("cost", arms.cost or default_costs, cost_luck)[0]
    sds = column("sd", arms.sd or (0, 0), sd_luck)
    if arms.sd is None and not roster.columns.keys() & {"mean", "sd"}:
        sds = sd_luck * np.minimum(means, 1 - means) / 3
    shortest, longest = arms.delay or (1, 1)
    whole_steps = np.floor((longest - shortest + 1) * delay_luck)
    delays = column("delay", (shortest, shortest + 1), whole_steps)

    rewards: Source = Bernoulli(means) if arms.rewards == "bernoulli" else Normal(means, sds)
    is_fixed = arms.delay_distribution == "fixed" or (delays == 1).all()
    shares = np.array([scenario.job_types.get(name, 1.0) for name in job_types])
    population = Population(
        seed=scenario.seed,
        market=market,
        winners=scenario.winners,
        max_cost=scenario.max_cost,
        budget=scenario.budget or math.inf,
        rounds=scenario.rounds,
        names=roster.names,
        job_types=roster.job_types,
        job_shares=shares / shares.sum(),
        means=means,
        delays=delays,
        costs=costs,
        rewards=roster.recorded or rewards,
        random_delays=None if is_fixed else RandomDelays(delays, DELAY_DISTRIBUTIONS.index(arms.delay_distribution)),
        strategies=(TRUTHFUL,),
        strategy_of=np.zeros(count, np.int64),
    )
    if not scenario.strategies and not roster.strategies:
        return population
    return population.with_strategies({**roster.strategies, **_assign(scenario, roster, population)})


def _assign(scenario: Scenario, roster: Roster, population: Population) -> dict[int, Strategy]:
    """Give out the scenario's strategies: to named arms, then by shares, then to all that are left."""
    chosen: dict[int, Strategy] = {}
    for number, entry in enumerate(scenario.strategies):
        for name in entry.arms or ():
            try:
                arm = population.position(name)
            except InputError as error:
                raise SettingError(f"strategies[{number}].arms", str(error)) from None
            if arm in chosen:
                raise SettingError(f"strategies[{number}].arms", f"{name!r} already has a strategy")
            chosen[arm] = entry.strategy
    order = generator(scenario.seed, Stream.ASSIGNMENT, population.market).random(len(population)).argsort()
    free = [arm for arm in order.tolist() if arm not in chosen and arm not in roster.strategies]
    shared = [entry for entry in scenario.strategies if entry.share is not None]
    if sum(entry.share or 0 for entry in shared) * len(population) > len(free) + 0.5:
        raise SettingError("strategies", f"the shares need more than the {len(free)} arms with no strategy")
    rest = [entry for entry in scenario.strategies if entry.share is None and entry.arms is None]
    if len(rest) > 1:
        raise SettingError("strategies", "only one entry can go without share or arms")
    for entry in shared + rest:
        wanted = len(free) if entry.share is None else round(entry.share * len(population))
        chosen |= dict.fromkeys(free[:wanted], entry.strategy)
        free = free[wanted:]
    return chosen
