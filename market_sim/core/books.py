"""One run's books: the Python around the arrays, which refills tapes, flushes the ledger and reports."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NoReturn, Protocol

import numpy as np

from market_sim import limits
from market_sim.core.desk import Desk
from market_sim.core.draws import Draws
from market_sim.core.market import (
    BAD_BID,
    FINISHED,
    LEDGER_ROW,
    NEEDS_SERVICE,
    NEVER,
    NOW,
    TALLY,
    TOTALS,
    Board,
    Market,
    record_totals,
)
from market_sim.core.mechanism import Mechanism
from market_sim.core.population import Population
from market_sim.core.steps import Floats, Ints
from market_sim.errors import EndlessRun, InputError

LedgerSink = Callable[[Any], None]  # is handed arrays of LEDGER_ROW records, in order

_LEDGER_CHUNK = 2**17
_NO_LEDGER = np.empty(0, LEDGER_ROW)
_ROUNDS_BEFORE_JUDGING_PACE = 20_000


@lru_cache(maxsize=64)
def checkpoints(rounds: int | None) -> Ints:
    """The rounds at which every run is recorded: ten to a decade, and each twentieth of a set length."""
    one_decade = np.array([1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8])
    marks = np.outer(10 ** np.arange(11), one_decade).astype(np.int64).ravel()
    if rounds is not None:
        marks = np.concatenate([marks[marks < rounds], np.ceil(np.arange(1, 21) * rounds / 20)])
    return np.append(np.unique(marks).astype(np.int64), NEVER)


class Books:
    def __init__(
        self, population: Population, mechanism: Mechanism, luck: Draws, ledger: LedgerSink | None = None
    ) -> None:
        self.population, self.running = population, True
        self._luck, self._sink = luck.for_one_run(), ledger
        setting = population.setting(mechanism)
        draws, arms, jobs = mechanism.draws(setting), len(population), len(population.job_shares)
        strategies_draw = any(strategy.uses_luck for strategy in population.strategies)
        self._round_draws = draws, mechanism.luck == "normal", arms * strategies_draw
        self._pace = 0, 0.0
        self.judge_pace_after = NEVER
        if population.rounds is None:
            self.judge_pace_after = max(_ROUNDS_BEFORE_JUDGING_PACE, 20 * int(population.delays.max()))

        by_job = (jobs, arms) if jobs > 1 else (0, 0)
        self.board = Board(
            now=np.zeros(1, NOW)[0],
            winners=population.winners,
            max_cost=population.max_cost,
            budget=population.budget,
            bids=np.full(arms, np.nan),
            available=np.ones(arms, bool),
            delays=setting.delays,
            pulls=np.zeros(arms, np.int64),
            rewards=np.zeros(arms),
            job_pulls=np.zeros(by_job, np.int64),
            job_rewards=np.zeros(by_job),
            luck=np.zeros(draws),
        )
        marks, (rewards, delays) = checkpoints(population.rounds), self._luck.tapes
        self.market = Market(
            board=self.board,
            tally=np.zeros(1, TALLY)[0],
            last_round=population.rounds or NEVER,
            blocking=population.blocking,
            means=population.means,
            costs=np.zeros(arms) if mechanism.scheduler else population.costs,
            paid=np.zeros(arms),
            free_at=np.zeros(arms, np.int64),
            busy=np.zeros(arms, np.int64),
            rewards=rewards,
            delays=delays,
            block=self._luck.block_after(0, *self._round_draws),
            marks=marks,
            history=np.empty((len(marks), len(TOTALS))),
            ledger=_NO_LEDGER if ledger is None else np.empty(_LEDGER_CHUNK + arms, LEDGER_ROW),
        )
        own = mechanism if mechanism.compiles() else mechanism.model_copy(deep=True)
        self.desk = Desk(own, own.start(setting), self.board)
        if self.desk.replan_after == 0:
            self.desk.replan()

    @property
    def round(self) -> int:
        """The rounds played so far."""
        return self.board.now.item()[0]

    @property
    def next_stop(self) -> int:
        """The last round that may be played before `attend` is called."""
        return min(self.market.last_round, self.desk.replan_after, self.judge_pace_after)

    def attend(self, status: int) -> None:
        """Do what is due between two rounds, given the status that the last one ended with."""
        if status > FINISHED:
            self.refuse(status)
        round = self.round
        if status == FINISHED or round == self.market.last_round:
            self.running = False
            self.flush()
            return
        if status == NEEDS_SERVICE:
            self._service(round)
        if round == self.desk.replan_after:
            self.desk.replan()
        if round == self.judge_pace_after:
            self._judge_pace(round)

    def _service(self, round: int) -> None:
        market, luck, spent = self.market, self._luck, float(self.board.now["spent"])
        likely_end = min(market.last_round, round * self.board.budget / spent if spent > 0 else math.inf)
        luck.top_up(self.board.pulls, round, likely_end - round)
        rewards, delays = luck.tapes
        block = market.block
        if round == block.last_round:
            block = luck.block_after(round, *self._round_draws)
        if rewards is not market.rewards or delays is not market.delays or block is not market.block:
            self.market = market._replace(rewards=rewards, delays=delays, block=block)
        if market.tally["ledger_rows"] > _LEDGER_CHUNK:
            self.flush()

    def _judge_pace(self, round: int) -> None:
        """Stop a run that would never end, judging by the latter part of it."""
        spent = float(self.board.now["spent"])
        pace = (spent - self._pace[1]) / (round - self._pace[0])
        if self._pace[0] and pace * limits.MAX_ROUNDS < self.board.budget - spent:
            raise EndlessRun(
                f"Under {self.desk.mechanism.title!r} the budget would never be spent: payments are "
                f"{pace:.3g} a round, so the run would pass the limit of {limits.MAX_ROUNDS:,} rounds. "
                "Check the costs, bids and prices, or set rounds."
            )
        self._pace, self.judge_pace_after = (round, spent), 2 * round

    def flush(self) -> None:
        """Hand the ledger's new rows to its sink."""
        if self._sink is not None and (rows := self.market.tally["ledger_rows"]):
            self._sink(self.market.ledger[:rows].copy())
            self.market.tally["ledger_rows"] = 0

    def refuse(self, status: int) -> NoReturn:
        self.running = False
        if status == BAD_BID:
            arm = self.market.tally["culprit"]
            self.refuse_bid(arm, float(self.board.bids[arm]))
        self.desk.refuse_award(status)

    def refuse_bid(self, arm: int, bid: object) -> NoReturn:
        raise InputError(
            f"Arm {self.population.names[arm]!r} (strategy {self.population.strategy(arm).name!r}) "
            f"bid {bid!r} in round {max(self.round, 1)}. A bid must be a finite positive number."
        )

    @property
    def payoffs(self) -> Floats:
        return self.market.paid - self.board.pulls * self.market.costs

    @property
    def utilisation(self) -> Floats:
        """The share of the rounds so far in which each arm was pulled or blocked."""
        market, round = self.market, self.round
        still_to_come = np.maximum(market.free_at - 1 - round, 0)
        return (market.busy - still_to_come if market.blocking else self.board.pulls) / max(round, 1)

    def totals(self) -> Floats:
        """The running TOTALS."""
        row = np.empty(len(TOTALS))
        record_totals(self.market, row)
        return row

    def history(self) -> Floats:
        """The TOTALS at each checkpoint so far, ending with this round's."""
        passed = self.market.tally["marks_passed"]
        if passed and self.market.marks[passed - 1] == self.round:
            return self.market.history[:passed]
        record_totals(self.market, self.market.history[passed])
        return self.market.history[: passed + 1]


class Run(Protocol):
    """What the two engines offer."""

    books: Books

    def advance(self, until: int = NEVER) -> None:
        """Play until so many rounds are done, or the run ends."""

    def pin(self, arm: int, bid: float) -> None:
        """From now on this arm makes this bid, whatever its strategy."""
