"""The compiled engine."""

from collections.abc import Iterable

import numpy as np

from market_sim.core.books import Books, LedgerSink
from market_sim.core.diagnosis import STEP_FAULTS, explain_fault
from market_sim.core.draws import Draws
from market_sim.core.loops import Bidders, loop_for
from market_sim.core.market import NEVER, accept_bid, accept_bids, repeat_first_round
from market_sim.core.mechanism import Mechanism
from market_sim.core.population import Population
from market_sim.core.rule import Rule
from market_sim.core.stopping import stop_if_asked
from market_sim.errors import InputError

_ARM_ROUNDS_BETWEEN_PAUSES = 10_000_000  # a few hundredths of a second, so that Ctrl-C is heard
_NO_BIDDERS = Bidders(np.empty(0, np.int64), np.empty((0, 0)), np.empty(0, np.int64))


def require_compilable(rules: Iterable[Rule]) -> None:
    for rule in rules:
        if not rule.compiles():
            raise InputError(
                f"The {rule.kind} {rule.name!r} is ordinary Python, which the compiled engine cannot run. "
                'Use --engine mesa (engine="mesa" in Python), or write it as @step functions.'
            )


class CompiledRun:
    """One run, played by a Numba loop that comes back to Python only when it needs something."""

    def __init__(
        self, population: Population, mechanism: Mechanism, luck: Draws, ledger: LedgerSink | None = None
    ) -> None:
        self.books = Books(population, mechanism, luck, ledger)
        self._rules = [mechanism, *population.strategies_in_use.values()]
        kinds = tuple(sorted({type(rule) for rule in population.adaptive.values()}, key=lambda rule: rule.name))
        self._loop = loop_for(type(mechanism), kinds)
        self._bidders = _NO_BIDDERS
        if kinds:
            memories = {
                arm: strategy.start(float(population.costs[arm]), population.max_cost)
                for arm, strategy in population.adaptive.items()
            }
            arms, cells = len(population), max(map(len, memories.values()))
            self._bidders = Bidders(np.full(arms, -1), np.zeros((arms, cells)), np.zeros(arms, np.int64))
            for arm, memory in memories.items():
                self._bidders.kinds[arm] = kinds.index(type(population.adaptive[arm]))
                self._bidders.memories[arm, : len(memory)] = memory
        culprit = accept_bids(self.books.board, population.constant_bids)
        if culprit >= 0:
            self.books.refuse_bid(culprit, float(population.constant_bids[culprit]))

    def pin(self, arm: int, bid: float) -> None:
        if not accept_bid(self.books.board, arm, float(bid)):
            self.books.refuse_bid(arm, bid)
        if len(self._bidders.kinds):
            self._bidders.kinds[arm] = -1

    def advance(self, until: int = NEVER) -> None:
        books, desk = self.books, self.books.desk
        stride = _ARM_ROUNDS_BETWEEN_PAUSES // len(books.population)
        try:
            while books.running and (round := books.round) < until:
                stop_if_asked()
                stop = min(until, round + stride, books.next_stop)
                books.attend(self._loop(books.market, desk.state, desk.award, self._bidders, stop))
        except STEP_FAULTS as error:
            explain_fault(error, self._rules)
        books.flush()

    def repeat_to_end(self) -> None:
        """Finish at once a run whose rounds are all alike. Its realised rewards are not drawn."""
        books = self.books
        self.advance(1)
        while books.running:
            stop_if_asked()
            stop = min(books.round + _ARM_ROUNDS_BETWEEN_PAUSES, books.next_stop)
            books.attend(repeat_first_round(books.market, books.desk.award, stop))
