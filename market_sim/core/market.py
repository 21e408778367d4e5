"""A market's state as arrays, and the phases of a round that both engines share."""

import math
from typing import Any, NamedTuple

import numpy as np

from market_sim.core.compile import kernel
from market_sim.core.draws import Block
from market_sim.core.steps import Award, Flags, Floats, Ints, View
from market_sim.core.tapes import Tape

RUNNING, NEEDS_SERVICE, FINISHED, BAD_BID, BAD_PAYMENT, BAD_AWARD = range(6)

NEVER = 2**62  # a round that no run reaches

NOW = np.dtype([("round", "i8"), ("job", "i8"), ("spent", "f8")])
TALLY = np.dtype([(name, "i8") for name in ("idle", "ledger_rows", "marks_passed", "culprit")])
LEDGER_ROW = np.dtype(
    [("round", "i8"), ("arm", "i8"), ("job", "i4"), ("delay", "i4")]
    + [(name, "f8") for name in ("bid", "payment", "reward")]
)
COUNTS = ("round", "pulls", "idle_rounds")
TOTALS = (*COUNTS, "reward", "expected_reward", "paid", "total_cost")


class Board(NamedTuple):
    """All that the platform can see. It holds no cost and no mean."""

    now: Any  # a NOW record
    winners: int
    max_cost: float
    budget: float
    bids: Floats
    available: Flags
    delays: Floats  # [job type, arm]
    pulls: Ints
    rewards: Floats
    job_pulls: Ints  # [job type, arm], kept only when there are several types
    job_rewards: Floats
    luck: Floats


class Market(NamedTuple):
    board: Board
    tally: Any  # a TALLY record
    last_round: int
    blocking: bool
    means: Floats  # [job type, arm]
    costs: Floats
    paid: Floats
    free_at: Ints
    busy: Ints  # rounds for which each arm has been taken, including any still to come
    rewards: Tape
    delays: Tape  # empty when delays are fixed
    block: Block
    marks: Ints  # the rounds after which the totals are recorded
    history: Floats  # [mark, TOTALS]
    ledger: Any  # LEDGER_ROW records; empty when none is kept


def make_view(board: Board) -> View:
    job, typed = board.now["job"], len(board.delays) > 1
    return View(
        board.now["round"],
        board.winners,
        board.max_cost,
        board.budget,
        board.now["spent"],
        board.bids,
        board.available,
        board.delays[job],
        board.pulls,
        board.rewards,
        job,
        board.job_pulls[job] if typed else board.pulls,
        board.job_rewards[job] if typed else board.rewards,
        board.luck,
    )


look = kernel(make_view)


@kernel
def open_round(market: Market) -> None:
    """Move on a round: draw its job type and luck, and free the arms whose delay is over."""
    board, block = market.board, market.block
    round = board.now["round"] + 1
    board.now["round"] = round
    if len(block.jobs):
        board.now["job"] = block.jobs[round - block.first_round]
    if len(board.luck):
        luck = block.mechanism[round - block.first_round]
        for draw in range(len(luck)):
            board.luck[draw] = luck[draw]
    if market.blocking:
        for arm in range(len(board.available)):
            board.available[arm] = market.free_at[arm] <= round


def strategy_luck(block: Block, round: int, arm: int) -> float:
    return block.strategies[round - block.first_round, arm] if block.strategies.size else math.nan


luck_of_strategy = kernel(strategy_luck)


@kernel
def accept_bid(board: Board, arm: int, bid: float) -> bool:
    """Enter a bid, capped at max_cost. A bad one is left as it came, for the error to quote."""
    good = 0 < bid < math.inf
    board.bids[arm] = min(bid, board.max_cost) if good else bid
    return good


@kernel
def accept_bids(board: Board, bids: Floats) -> int:
    """Enter the available arms' bids. Returns the first arm whose bid is bad, or -1."""
    for arm in range(len(bids)):
        if board.available[arm] and not accept_bid(board, arm, bids[arm]):
            return arm
    return -1


@kernel
def is_valid_award(board: Board, award: Award, count: int) -> bool:
    """Whether the winners are distinct available arms."""
    arms = len(board.available)
    if not 0 <= count <= arms:
        return False
    taken = award.rewards  # free until the round is settled
    for arm in range(arms):
        taken[arm] = not board.available[arm]
    for place in range(count):
        arm = award.winners[place]
        if arm >= arms or taken[arm]:
            return False
        taken[arm] = True
    return True


@kernel
def record_totals(market: Market, row: Floats) -> None:
    board = market.board
    pulls, reward, expected, cost = 0, 0.0, 0.0, 0.0
    for arm in range(len(board.pulls)):
        pulls += board.pulls[arm]
        reward += board.rewards[arm]
        cost += board.pulls[arm] * market.costs[arm]
        for job in range(len(market.means)):
            on_job = board.job_pulls[job, arm] if len(market.means) > 1 else board.pulls[arm]
            expected += on_job * market.means[job, arm]
    row[0], row[1], row[2] = board.now["round"], pulls, market.tally["idle"]
    row[3], row[4], row[5], row[6] = reward, expected, board.now["spent"], cost


@kernel
def _bill(award: Award, count: int) -> float:
    bill = 0.0
    for place in range(count):
        bill += award.payments[place]
    return bill


@kernel
def _pay(board: Board, bill: float) -> bool:
    """Pay a round's bill if it leaves some budget. Otherwise the round does not count."""
    if bill >= board.budget - board.now["spent"]:
        board.now["round"] -= 1
        return False
    board.now["spent"] += bill
    return True


@kernel
def _pull(market: Market, award: Award, count: int) -> bool:
    """Pay the winners and take their rewards. Returns whether one has used up its tape."""
    board, tape, job = market.board, market.rewards, market.board.now["job"]
    values, run_out = tape.values[job], False
    for place in range(count):
        arm = award.winners[place]
        pulls = board.pulls[arm]
        reward = values[np.uint64(tape.offset[arm] + pulls)]
        award.rewards[place] = reward
        board.rewards[arm] += reward
        board.pulls[arm] = pulls + 1
        market.paid[arm] += award.payments[place]
        run_out |= pulls + 1 == tape.limit[arm]
    if len(board.delays) > 1:
        for place in range(count):
            board.job_pulls[job, award.winners[place]] += 1
            board.job_rewards[job, award.winners[place]] += award.rewards[place]
    return run_out


@kernel
def _block(market: Market, award: Award, count: int) -> bool:
    """Block the winners for their delays. Returns whether one has used up its tape of random delays."""
    board, tape, job = market.board, market.delays, market.board.now["job"]
    run_out = False
    for place in range(count):
        arm = award.winners[place]
        delay = board.delays[job, arm]
        if len(tape.offset):
            delay = tape.values[job, tape.offset[arm] + board.pulls[arm] - 1]
            run_out |= board.pulls[arm] == tape.limit[arm]
        market.free_at[arm] = board.now["round"] + int(delay)
        market.busy[arm] += int(delay)
    return run_out


@kernel
def _write_ledger(market: Market, award: Award, count: int) -> bool:
    """Returns whether another round might not fit."""
    board, written = market.board, market.tally["ledger_rows"]
    for place in range(count):
        row, arm = market.ledger[written + place], award.winners[place]
        row["round"], row["arm"], row["bid"] = board.now["round"], arm, board.bids[arm]
        row["job"], row["delay"] = board.now["job"], max(market.free_at[arm] - board.now["round"], 1)
        row["payment"], row["reward"] = award.payments[place], award.rewards[place]
    market.tally["ledger_rows"] = written + count
    return written + count + len(board.bids) > len(market.ledger)


@kernel
def _at_mark(market: Market) -> bool:
    return market.board.now["round"] == market.marks[market.tally["marks_passed"]]


@kernel
def _pass_mark(market: Market) -> None:
    record_totals(market, market.history[market.tally["marks_passed"]])
    market.tally["marks_passed"] += 1


@kernel
def settle(market: Market, award: Award, count: int) -> int:
    """Pay, pull and block the winners, unless the budget ends the run. Returns a status."""
    bill = _bill(award, count)
    if not math.isfinite(bill):
        return BAD_PAYMENT
    if not _pay(market.board, bill):
        return FINISHED
    needs_service = _pull(market, award, count)
    if market.blocking:
        needs_service |= _block(market, award, count)
    if len(market.ledger):
        needs_service |= _write_ledger(market, award, count)
    if count == 0:
        market.tally["idle"] += 1
    if _at_mark(market):
        _pass_mark(market)
    round = market.board.now["round"]
    needs_service |= (round == market.block.last_round) | (round == market.last_round)
    return NEEDS_SERVICE if needs_service else RUNNING


@kernel
def repeat_first_round(market: Market, award: Award, until: int) -> int:
    """Play on a run whose rounds are all like its first, keeping only the pulls and the spending."""
    board = market.board
    count = board.winners
    bill, status = _bill(award, count), RUNNING
    while status != FINISHED and board.now["round"] < until:
        stop = min(until, market.marks[market.tally["marks_passed"]])
        while status != FINISHED and board.now["round"] < stop:
            board.now["round"] += 1
            status = status if _pay(board, bill) else FINISHED
        for place in range(count):
            board.pulls[award.winners[place]] = board.now["round"]
        if _at_mark(market):
            _pass_mark(market)
    return status


@kernel
def place_winners(award: Award, count: int, places: Ints) -> None:
    """Give each arm its place in the award, or -1 if it did not win."""
    for arm in range(len(places)):
        places[arm] = -1
    for place in range(count):
        places[award.winners[place]] = place
