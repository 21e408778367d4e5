"""The market's Mesa agents."""

import inspect
import itertools
import weakref
from collections.abc import Iterator
from typing import Any, ClassVar, cast

import mesa
import numpy as np
from pydantic import create_model

from market_sim.core.books import Books
from market_sim.core.compile import direct, is_built_in
from market_sim.core.desk import Desk
from market_sim.core.diagnosis import STEP_FAULTS, explain_fault
from market_sim.core.loops import bidder_for
from market_sim.core.market import accept_bids, strategy_luck
from market_sim.core.rule import hyphenate
from market_sim.core.steps import Floats
from market_sim.errors import InputError
from market_sim.mechanisms import Mechanism
from market_sim.strategies import AdaptiveStrategy, AgentStrategy, ConstantStrategy, Strategy

_accept_bids = direct(accept_bids)


class _IdCounters(weakref.WeakKeyDictionary[Any, Iterator[int]]):
    """Mesa 3.3 keeps these in a plain dict, so that no model is ever freed."""

    def __getitem__(self, model: Any) -> Iterator[int]:
        return self.setdefault(model, itertools.count(1))


class _Agent(mesa.Agent):
    _ids = _IdCounters()


class ArmAgent(_Agent):
    """An arm, with its private cost and its strategy.

    A subclass that overrides `bid`, and `learn` if it likes, is a strategy. A scenario names it by its
    class, or as in MyArm -> "my-arm". Its annotated class attributes are its options.
    """

    as_strategy: ClassVar[type[AgentStrategy]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not is_built_in(cls):
            cls.as_strategy = _strategy_for(cls)

    def __init__(self, model: mesa.Model, position: int) -> None:
        super().__init__(model)
        self._books: Books = model.books
        self.position = position
        self.name: str = self._books.population.names[position]
        self.cost = float(self._books.population.costs[position])
        self.strategy = self._books.population.strategy(position)

    @property
    def strategy(self) -> Strategy:
        return self._strategy

    @strategy.setter
    def strategy(self, strategy: Strategy) -> None:
        self._strategy, self.memory = strategy, None
        if isinstance(strategy, AdaptiveStrategy) or type(self).learn is not ArmAgent.learn:
            self.model.learners[self.position] = self
        self._constant_bid: float | None = None
        if isinstance(strategy, AdaptiveStrategy):
            if strategy.uses_luck and not self._books.market.block.strategies.size:
                raise InputError(
                    f"{strategy.name!r} draws random numbers, so the scenario must name it from the start."
                )
            memory = strategy.start(self.cost, self._books.population.max_cost)
            self._compiles = strategy.compiles()
            self.memory = np.array(memory, float) if self._compiles else memory
        elif isinstance(strategy, ConstantStrategy):
            self._constant_bid = strategy.bid(self.cost)
        else:
            self._constant_bid = self.cost
            for option, value in strategy:
                setattr(self, option, value)

    def bid(self) -> float:
        """This round's bid. It is asked for only when the arm is available."""
        if self._constant_bid is not None:
            return self._constant_bid
        strategy, round = cast(AdaptiveStrategy, self._strategy), self._books.round
        luck = strategy_luck(self._books.market.block, round, self.position)
        try:
            bid = bidder_for(type(strategy))[0] if self._compiles else strategy.bid
            return bid(self.memory, round, luck)
        except STEP_FAULTS as error:
            explain_fault(error, [strategy])

    def learn(self, won: bool, payment: float, reward: float) -> None:
        """See what came of this round's bid."""
        if self._constant_bid is not None:
            return
        strategy = cast(AdaptiveStrategy, self._strategy)
        try:
            learn = bidder_for(type(strategy))[1] if self._compiles else strategy.learn
            learn(self.memory, won, payment, reward)
        except STEP_FAULTS as error:
            explain_fault(error, [strategy])

    @property
    def last_bid(self) -> float:
        return float(self._books.board.bids[self.position])

    @property
    def pulls(self) -> int:
        return int(self._books.board.pulls[self.position])

    @property
    def reward(self) -> float:
        """The total of its rewards so far."""
        return float(self._books.board.rewards[self.position])

    @property
    def paid(self) -> float:
        return float(self._books.market.paid[self.position])

    @property
    def payoff(self) -> float:
        return self.paid - self.pulls * float(self._books.market.costs[self.position])


class ServerAgent(ArmAgent):
    """An arm that is blocked for a while after each job."""

    @property
    def delay(self) -> float:
        """Its delay, averaged over job types and luck."""
        return float(self._books.population.average_delays[self.position])

    @property
    def available(self) -> bool:
        """Whether it can be pulled in the next round."""
        return bool(self._books.market.free_at[self.position] <= self._books.round + 1)

    @property
    def utilisation(self) -> float:
        return float(self._books.utilisation[self.position])


class PlatformAgent(_Agent):
    """The platform. It is handed bids, and sees the rewards of the arms that it pulls, but never a cost."""

    def __init__(self, model: mesa.Model, desk: Desk) -> None:
        super().__init__(model)
        self._desk, self._count = desk, 0

    @property
    def mechanism(self) -> Mechanism:
        return self._desk.mechanism

    @property
    def spent(self) -> float:
        return float(self._desk.board.now["spent"])

    @property
    def budget_left(self) -> float:
        return self._desk.board.budget - self.spent

    @property
    def estimates(self) -> Floats:
        """Each arm's average reward so far."""
        return self._desk.board.rewards / np.maximum(self._desk.board.pulls, 1)

    @property
    def payments(self) -> dict[int, float]:
        """The last round's winners, by position, with what each was paid."""
        award = self._desk.award
        return dict(zip(award.winners[: self._count].tolist(), award.payments.tolist(), strict=False))

    def receive(self, bids: Floats) -> int:
        """Take the round's bids. Returns the position of the first bad one, or -1."""
        return _accept_bids(self._desk.board, bids)

    def clear(self) -> int:
        """Name the winners and their payments. Returns how many there are."""
        return self._desk.clear()

    def withdraw(self) -> None:
        """Hire nobody after all, as the budget does not cover the round."""
        self._count = 0

    def learn(self, count: int) -> None:
        """See a round that was paid for."""
        self._count = count
        if self._desk.learns:
            self._desk.learn(count)


def _strategy_for(agent_class: type[ArmAgent]) -> type[AgentStrategy]:
    own_classes = [base for base in reversed(agent_class.__mro__) if issubclass(base, ArmAgent)]
    options: dict[str, Any] = {
        name: (annotation, getattr(agent_class, name, ...))
        for base in own_classes
        if not is_built_in(base)
        for name, annotation in inspect.get_annotations(base).items()
        if not name.startswith("_") and hasattr(base, name) and "ClassVar" not in str(annotation)
    }
    return create_model(
        f"{agent_class.__name__}Strategy",
        __base__=AgentStrategy,
        __module__=agent_class.__module__,
        __doc__=agent_class.__doc__,
        __cls_kwargs__={"name": hyphenate(agent_class.__name__), "agent_class": agent_class},
        **options,
    )
