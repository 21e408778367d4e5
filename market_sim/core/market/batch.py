"""Many short runs in one compiled call, which saves the Python between them.

They start from one state and meet common random numbers, and differ only in some timed changes of ask.
"""

from typing import Any, NamedTuple

import numpy as np

from market_sim.core.jit.arrays import Floats, Ints, Record, copy_into, new_record
from market_sim.core.jit.compile import kernel, seldom
from market_sim.core.market.accounts import Accounts
from market_sim.core.market.bidders import NO_CHANGES, Costs, follow_plans
from market_sim.core.market.records import TOTALS, Records, fill_payoffs, fill_totals

_TURN = np.dtype(
    [
        ("run", "i8"),  # the one that is being played
        ("changes_made", "i8"),  # its place in the changes
        ("saved_round", "i8"),  # 0 if no state is saved
        ("pause_after", "i8"),  # the round after which any run needs Python
        ("last_round", "i8"),
    ]
)


class Batch(NamedTuple):
    """The runs take turns in one state, all of which lies in `memory`."""

    turn: Record
    changes: Any  # each run's changes of ask, ending with one that never comes
    starts: Ints  # each run's place in `changes`
    shared: Ints  # the rounds that each run has in common with the one before, and then 0
    memory: Ints
    opening: Ints  # the state from which every run starts
    saved: Ints  # the state after `saved_round`, from which a run that begins alike can go on
    pulls: Ints  # [run, arm]
    payoffs: Floats
    totals: Floats  # [run, TOTALS]


def new_batch(changes: Any, starts: Ints, shared: Ints, memory: Ints, opening: Ints, arms: int) -> Batch:
    """A batch with room for its runs' results. The arguments are its fields, and the number of arms."""
    runs = len(starts)
    return Batch(
        new_record(_TURN),
        changes,
        starts,
        shared,
        memory,
        opening,
        saved=np.empty_like(memory),
        pulls=np.empty((runs, arms), np.int64),
        payoffs=np.empty((runs, arms)),
        totals=np.empty((runs, len(TOTALS))),
    )


_EMPTY = np.empty(0, np.int64)
NO_BATCH = new_batch(NO_CHANGES, starts=_EMPTY, shared=_EMPTY, memory=_EMPTY, opening=_EMPTY, arms=0)


@kernel
def _steer(batch: Batch, clock: Record, asks: Floats) -> None:
    """Make the changes that are due in the next round, and pause before the one after."""
    turn = batch.turn
    next_run_parts_here = clock["round"] == batch.shared[turn["run"] + 1]
    if next_run_parts_here and turn["saved_round"] < clock["round"]:
        copy_into(batch.memory, batch.saved)
        turn["saved_round"] = clock["round"]
    follow_plans(clock, clock["round"] + 1, batch.changes, turn, asks)
    clock["pause_after"] = min(batch.changes[turn["changes_made"]]["round"] - 1, turn["pause_after"])


@kernel
def begin_next(batch: Batch, clock: Record, asks: Floats) -> bool:
    """Restore the state for the next run. Returns whether there was one."""
    turn = batch.turn
    turn["run"] += 1
    if turn["run"] == len(batch.starts):
        return False
    if turn["saved_round"] > batch.shared[turn["run"]]:
        turn["saved_round"] = 0
    copy_into(batch.saved if turn["saved_round"] else batch.opening, batch.memory)
    turn["changes_made"] = batch.starts[turn["run"]]
    _steer(batch, clock, asks)
    return True


@seldom
def continue_batch(
    batch: Batch,
    clock: Record,
    asks: Floats,
    records: Records,
    accounts: Accounts,
    costs: Costs,
    means: Floats,
    worth: Record,
) -> bool:
    """At a pause, return whether there is more to play without Python."""
    turn = batch.turn
    run = turn["run"]
    if run == len(batch.starts):
        return False
    if clock["ended"] or clock["round"] == turn["last_round"]:
        copy_into(accounts.pulls, batch.pulls[run])
        fill_payoffs(records, accounts, costs, batch.payoffs[run])
        fill_totals(clock["round"], records, accounts, costs, means, worth, batch.totals[run])
        return begin_next(batch, clock, asks)
    if not 0 < clock["pause_after"] < turn["pause_after"]:  # the pause is not one that `_steer` set
        return False
    _steer(batch, clock, asks)
    return True
