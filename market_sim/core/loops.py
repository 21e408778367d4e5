"""The compiled loop, specialised on a mechanism's and some strategies' step functions."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from market_sim.core.compile import direct, is_built_in, kernel, specialise
from market_sim.core.market import (
    BAD_AWARD,
    BAD_BID,
    NEEDS_SERVICE,
    RUNNING,
    Board,
    Market,
    accept_bid,
    is_valid_award,
    look,
    luck_of_strategy,
    open_round,
    place_winners,
    settle,
)
from market_sim.core.mechanism import Mechanism
from market_sim.core.steps import Award, Floats, Ints, View
from market_sim.core.strategy import AdaptiveStrategy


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
                    luck = luck_of_strategy(market.block, round, arm)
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


def _for_python(template: Any, rules: tuple[type, ...], **parts: Any) -> Callable[..., Any]:
    """A user's state may change its type from run to run, so only built-in code is called directly."""
    function = _specialise(template, rules, **parts)
    return direct(function) if all(map(is_built_in, rules)) else function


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
    return _for_python(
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
    return _for_python(_clear_board, (mechanism,), _clear=mechanism.clear)


@cache
def learn_for(mechanism: type[Mechanism]) -> Callable[[Board, Any, Award, int], None]:
    return _for_python(_learn_board, (mechanism,), _learn=mechanism.learn)


@cache
def bidder_for(strategy: type[AdaptiveStrategy]) -> tuple[Callable[..., float], Callable[..., None]]:
    learn = strategy.learn if strategy.learns() else _remember_nothing
    return _for_python(_bid_alone, (strategy,), _own=strategy.bid), _for_python(_learn_alone, (strategy,), _own=learn)
