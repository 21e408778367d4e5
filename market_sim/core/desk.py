"""The platform's side of a run: its mechanism, that mechanism's state, and what it may see."""

from numbers import Integral
from typing import Any, NoReturn

from market_sim.core.compile import is_built_in, is_step
from market_sim.core.diagnosis import STEP_FAULTS, explain_fault
from market_sim.core.loops import clear_for, learn_for
from market_sim.core.market import BAD_AWARD, BAD_PAYMENT, NEVER, Board, is_valid_award, make_view
from market_sim.core.mechanism import Mechanism
from market_sim.core.steps import new_award
from market_sim.errors import InputError


class Desk:
    def __init__(self, mechanism: Mechanism, state: Any, board: Board) -> None:
        self.mechanism, self.state, self.board = mechanism, state, board
        self.award = new_award(len(board.bids))
        self._rule = type(mechanism)
        self._trusted, self.learns = is_built_in(self._rule), mechanism.learns()
        self._clear_compiles, self._learn_compiles = is_step(self._rule.clear), is_step(self._rule.learn)
        self.replan_after = 0 if mechanism.replans() else NEVER

    def clear(self) -> int:
        """Fill the award from the board's bids, and return the number of winners."""
        try:
            if self._clear_compiles:
                count = clear_for(self._rule)(self.board, self.state, self.award)
            else:
                count = self.mechanism.clear(make_view(self.board), self.state, self.award)
        except STEP_FAULTS as error:
            explain_fault(error, [self.mechanism])
        if self._trusted:
            return count
        if not isinstance(count, Integral) or not is_valid_award(self.board, self.award, int(count)):
            self.refuse_award(BAD_AWARD)
        return int(count)

    def learn(self, count: int) -> None:
        try:
            if self._learn_compiles:
                learn_for(self._rule)(self.board, self.state, self.award, count)
            else:
                self.mechanism.learn(make_view(self.board), self.state, self.award, count)
        except STEP_FAULTS as error:
            explain_fault(error, [self.mechanism])

    def replan(self) -> None:
        view = make_view(self.board)
        due = self.mechanism.replan(view, self.state)
        self.replan_after = NEVER if due is None else max(int(due), int(view.round) + 1)

    def refuse_award(self, status: int) -> NoReturn:
        title, round = self.mechanism.title, self.board.now["round"]
        if status == BAD_PAYMENT:
            raise InputError(f"Mechanism {title!r} made a payment that is not finite in round {round}.")
        raise InputError(
            f"Mechanism {title!r} named winners in round {round} that are not distinct available arms. "
            "Its clear must fill award.winners, and return how many it filled."
        )
