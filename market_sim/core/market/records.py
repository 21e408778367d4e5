"""What is written down about a run: its totals at checkpoints, and each pull if a ledger is kept."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from market_sim import limits
from market_sim.core.jit.arrays import Floats, Ints, Record, new_record, sharing
from market_sim.core.jit.compile import both_ways, kernel, seldom
from market_sim.core.market.accounts import Accounts
from market_sim.core.market.bidders import Costs, shirks
from market_sim.core.market.clock import pause
from market_sim.core.rules.view import NEVER, Award

LEDGER_ROW = np.dtype(
    [("round", "i8"), ("arm", "i8"), ("job", "i4"), ("delay", "i4")]
    + [(name, "f8") for name in ("cost", "bid", "payment", "reward")]
)
COUNTS = ("round", "pulls", "idle_rounds")
TOTALS = (*COUNTS, "reward", "expected_reward", "paid", "total_cost")

LedgerSink = Callable[[Any], None]  # is handed arrays of LEDGER_ROW records, in order; it must copy what it keeps

LEDGER_CHUNK = 2**14  # rows: they should stay in the processor's cache
_WRITTEN = np.dtype([("ledger_rows", "i8"), ("checkpoints", "i8")])
_NO_LEDGER = np.empty(0, LEDGER_ROW)


@sharing("bears_costs", "shirked_cost", "checkpoints", "ledger")
class Records(NamedTuple):
    """The history and the ledger, with how much of each is `written`."""

    written: Record
    bears_costs: bool  # not under a scheduler
    shirked_cost: float
    checkpoints: Ints  # the rounds after which the totals are recorded
    history: Floats  # [checkpoint, TOTALS]
    ledger: Any  # empty when none is kept


@lru_cache(maxsize=64)  # more lengths than a sweep usually has
def checkpoints(rounds: int | None) -> Ints:
    """The rounds at which every run is recorded: ten to a decade, and each twentieth of a set length."""
    one_decade = np.array([1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8])
    decades = 10 ** np.arange(math.ceil(math.log10(limits.MAX_ROUNDS)) + 1)
    marks = np.outer(decades, one_decade).astype(np.int64).ravel()
    if rounds is not None:
        marks = np.concatenate([marks[marks < rounds], np.ceil(np.arange(1, 21) * rounds / 20)])
    return np.append(np.unique(marks).astype(np.int64), NEVER)


def ledger_buffer(arms: int, kept: bool) -> Any:
    """Room for a chunk of the ledger and one more round of so many arms, if it is `kept`."""
    return np.empty(LEDGER_CHUNK + arms, LEDGER_ROW) if kept else _NO_LEDGER


def new_records(rounds: int | None, bears_costs: bool, shirked_cost: float, ledger: Any) -> Records:
    """Empty records, for a run of so many `rounds` or of no set length."""
    marks = checkpoints(rounds)
    return Records(new_record(_WRITTEN), bears_costs, shirked_cost, marks, np.empty((len(marks), len(TOTALS))), ledger)


@kernel
def _borne(records: Records, accounts: Accounts, costs: Costs, arm: int) -> float:
    """All the costs that the arm has borne."""
    return accounts.pulls[arm] * costs.per_pull[arm] + costs.offset[arm] if records.bears_costs else 0.0


@both_ways
def cost_now(records: Records, costs: Costs, arm: int, round: int) -> float:
    """What a pull in this round costs the arm."""
    if not records.bears_costs:
        return 0.0
    return costs.per_pull[arm] * records.shirked_cost if shirks(costs, arm, round) else costs.per_pull[arm]


@kernel
def payoff_of(records: Records, accounts: Accounts, costs: Costs, arm: int) -> float:
    """All that the arm has been paid, less its costs."""
    return accounts.paid[arm] + accounts.lump_sums[arm] - _borne(records, accounts, costs, arm)


@kernel
def fill_payoffs(records: Records, accounts: Accounts, costs: Costs, payoffs: Floats) -> None:
    """Fill `payoffs` with each arm's."""
    for arm in range(len(payoffs)):
        payoffs[arm] = payoff_of(records, accounts, costs, arm)


@seldom
def fill_totals(
    round: int, records: Records, accounts: Accounts, costs: Costs, means: Floats, worth: Record, row: Floats
) -> None:
    """Fill `row` with the TOTALS after this round."""
    pulls = 0
    reward = expected = cost = 0.0
    for arm in range(len(accounts.pulls)):
        pulls += accounts.pulls[arm]
        reward += accounts.rewards[arm]
        cost += _borne(records, accounts, costs, arm)
        for job in range(len(means)):
            job_pulls = accounts.job_pulls[job, arm] if len(means) > 1 else accounts.pulls[arm]
            expected += job_pulls * means[job, arm]
    if worth["changing"]:
        reward = worth["reward"]
        expected = worth["expected_reward"]
    row[0] = round
    row[1] = pulls
    row[2] = accounts.tally["idle_rounds"]
    row[3] = reward
    row[4] = expected
    row[5] = accounts.tally["spent"]
    row[6] = cost


@kernel
def note_checkpoint(
    round: int, records: Records, accounts: Accounts, costs: Costs, means: Floats, worth: Record
) -> None:
    """Add the totals to the history, if this round is a checkpoint."""
    passed = records.written["checkpoints"]
    if round == records.checkpoints[passed]:
        fill_totals(round, records, accounts, costs, means, worth, records.history[passed])
        records.written["checkpoints"] = passed + 1


@kernel
def note_pulls(
    clock: Record, records: Records, costs: Costs, bids: Floats, free_at: Ints, award: Award, count: int
) -> None:
    """Add the first `count` winners to the ledger, if one is kept, and pause when a chunk is full."""
    if not len(records.ledger):
        return
    round = clock["round"]
    written = records.written["ledger_rows"]
    for place in range(count):
        arm = award.winners[place]
        row = records.ledger[written + place]
        row["round"] = round
        row["arm"] = arm
        row["job"] = clock["job"]
        row["delay"] = max(free_at[arm] - round, 1)
        row["cost"] = cost_now(records, costs, arm, round)
        row["bid"] = bids[arm]
        row["payment"] = award.payments[place]
        row["reward"] = award.rewards[place]
    records.written["ledger_rows"] = written + count
    if written + count > LEDGER_CHUNK:
        pause(clock)
