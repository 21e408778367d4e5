"""The compiled loop, specialised on a mechanism's and some strategies' step functions."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from numba.core import errors, event

from market_sim.errors import InputError
from market_sim.jit import is_built_in, kernel, specialise
from market_sim.market import (
    BAD_AWARD,
    BAD_BID,
    NEEDS_SERVICE,
    RUNNING,
    Board,
    Market,
    accept_bid,
    is_valid_award,
    look,
    open_round,
    place_winners,
    settle,
    strategy_luck,
)
from market_sim.mechanisms import Mechanism
from market_sim.steps import Award, Floats, Ints, View
from market_sim.strategies import AdaptiveStrategy


class Bidders(NamedTuple):
    """The arms whose bids adapt."""

    kinds: Ints  # each arm's position among the loop's strategies, or -1 for a constant bid
    memories: Floats  # [arm, cell]
    places: Ints


# `specialise` binds these names in the templates below.
_clear: Any = None
_learn: Any = None
_bid: Any = None
_teach: Any = None
_own: Any = None
_others: Any = None
_ADAPTIVE = _CHECKED = False


def _play(market: Market, state: Any, award: Award, bidders: Bidders, until: int) -> int:
    board = market.board
    while board.now["round"] < until:
        open_round(market)
        if _ADAPTIVE:
            round = board.now["round"]
            for arm in range(len(bidders.kinds)):
                if bidders.kinds[arm] >= 0 and board.available[arm]:
                    luck = strategy_luck(market.block, round, arm)
                    if not accept_bid(board, arm, _bid(bidders.kinds[arm], bidders.memories[arm], round, luck)):
                        market.tally["culprit"] = arm
                        return BAD_BID
        count = _clear(look(board), state, award)
        if _CHECKED and not is_valid_award(board, award, count):
            return BAD_AWARD
        status = settle(market, award, count)
        if status > NEEDS_SERVICE:
            return status
        _learn(look(board), state, award, count)
        if _ADAPTIVE:
            place_winners(award, count, bidders.places)
            for arm in range(len(bidders.kinds)):
                if bidders.kinds[arm] >= 0 and board.available[arm]:
                    place = bidders.places[arm]
                    won = place >= 0
                    payment, reward = (award.payments[place], award.rewards[place]) if won else (0.0, 0.0)
                    _teach(bidders.kinds[arm], bidders.memories[arm], won, payment, reward)
        if status != RUNNING:
            return status
    return RUNNING


def _bid_chain(kind: int, memory: Floats, round: int, luck: float) -> float:
    return _own(memory, round, luck) if kind == 0 else _others(kind - 1, memory, round, luck)


def _teach_chain(kind: int, memory: Floats, won: bool, payment: float, reward: float) -> None:
    if kind == 0:
        _own(memory, won, payment, reward)
    else:
        _others(kind - 1, memory, won, payment, reward)


def _clear_board(board: Board, state: Any, award: Award) -> int:
    return _clear(look(board), state, award)


def _learn_board(board: Board, state: Any, award: Award, count: int) -> None:
    _learn(look(board), state, award, count)


def _bid_alone(memory: Floats, round: int, luck: float) -> float:
    return _own(memory, round, luck)


def _learn_alone(memory: Floats, won: bool, payment: float, reward: float) -> None:
    _own(memory, won, payment, reward)


def _learn_nothing(view: View, state: Any, award: Award, count: int) -> None:
    pass


@kernel
def _remember_nothing(memory: Floats, won: bool, payment: float, reward: float) -> None:
    pass


@kernel
def _no_bid(kind: int, memory: Floats, round: int, luck: float) -> float:
    return 0.0


@kernel
def _no_lesson(kind: int, memory: Floats, won: bool, payment: float, reward: float) -> None:
    pass


def _specialise(template: Any, rules: tuple[type, ...], **parts: Any) -> Callable[..., Any]:
    """Only built-in code is cached on disk: a user's can change at any time."""
    name = "_".join(rule.__name__ for rule in rules)
    return specialise(template, name, cache=all(map(is_built_in, rules)), **parts)


@cache
def loop_for(mechanism: type[Mechanism], strategies: tuple[type[AdaptiveStrategy], ...]) -> Callable[..., int]:
    """The loop `(market, state, award, bidders, until) -> status`."""
    bid: Any = _no_bid
    teach: Any = _no_lesson
    for first in reversed(range(len(strategies))):
        own, chain = strategies[first], strategies[first:]
        bid = _specialise(_bid_chain, chain, _own=own.bid, _others=bid)
        learn = own.learn if own.learns() else _remember_nothing
        teach = _specialise(_teach_chain, chain, _own=learn, _others=teach)
    return _specialise(
        _play,
        (mechanism, *strategies),
        _clear=mechanism.clear,
        _learn=mechanism.learn if mechanism.learns() else specialise(_learn_nothing, "", cache=False),
        _bid=bid,
        _teach=teach,
        _ADAPTIVE=bool(strategies),
        _CHECKED=not is_built_in(mechanism),
    )


@cache
def clear_for(mechanism: type[Mechanism]) -> Callable[[Board, Any, Award], int]:
    """One step function as Python calls it, from the disk cache where that is safe."""
    return _specialise(_clear_board, (mechanism,), _clear=mechanism.clear)


@cache
def learn_for(mechanism: type[Mechanism]) -> Callable[[Board, Any, Award, int], None]:
    return _specialise(_learn_board, (mechanism,), _learn=mechanism.learn)


@cache
def bidder_for(strategy: type[AdaptiveStrategy]) -> tuple[Callable[..., float], Callable[..., None]]:
    learn = strategy.learn if strategy.learns() else _remember_nothing
    return _specialise(_bid_alone, (strategy,), _own=strategy.bid), _specialise(_learn_alone, (strategy,), _own=learn)


@contextmanager
def explaining_faults(rules: list[Any]) -> Iterator[None]:
    """Turn what goes wrong in users' step functions into short messages."""
    try:
        yield
    except (errors.NumbaError, errors.UnsupportedBytecodeError, IndexError) as error:
        names = " or ".join(
            dict.fromkeys(repr(rule.name) for rule in rules if not is_built_in(type(rule)) and rule.compiles())
        )
        if not names:
            raise
        if isinstance(error, IndexError):
            raise InputError(f"A step function of {names} went outside an array: {error}.") from None
        raise InputError(
            f"Numba cannot compile a step function of {names}: {_gist(str(error))}\n"
            "Step functions and their state may use numbers, NumPy arrays and named tuples of those. "
            "Or remove @step, make it an ordinary method, and use the Mesa engine (--engine mesa)."
        ) from None


def _gist(message: str) -> str:
    lines = [line.strip() for line in re.sub(r"\x1b\[[0-9;]*m", "", message).splitlines() if line.strip()]
    cause = next((line for line in lines if not line.startswith("Failed in")), "unknown cause")
    places = [line for line in lines if line.startswith("File ") and not re.search(r"(market_sim|numba)[/\\]", line)]
    return f"{cause[:200].rstrip('.:')}{f' ({places[0][:-1]})' if places else ''}."


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, event: Any) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("market_sim").info("Compiling. Built-in rules are compiled once, and kept.")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
