"""One round of an auction, kept so that it can be shown, and cleared again with another bid."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from market_sim.abm.model import MarketModel
from market_sim.analyses.audit.replay import Replay
from market_sim.core.arrays import Floats
from market_sim.core.selection import score_of
from market_sim.core.view import Award


@dataclass(frozen=True, eq=False)
class AuctionRound:
    number: int
    payments: dict[int, float]  # by winner
    replay: Replay
    award: Award

    @classmethod
    def play(cls, model: MarketModel) -> Self | None:
        """Play the model's next round. There is none if the budget cannot pay for it."""
        number, replay = model.round + 1, Replay(model.run)
        model.step()
        if model.round < number:
            return None
        return cls(number, model.platform.payments, replay, copy.deepcopy(model.run.state.platform.award))

    @cached_property
    def scores(self) -> Floats | None:
        """Each arm's score, or None if scores did not name the winners, as when a mechanism explores."""
        scores = np.array([score_of(self.award, arm) for arm in range(len(self.award.winners))])
        won = np.isin(np.arange(len(scores)), list(self.payments))
        if not won.any() or not 0 < scores[won].max() < np.inf:
            return None
        return scores if scores[won].min() >= scores[~won].max(initial=0) else None

    @cached_property
    def order(self) -> list[int]:
        """The arms that bid: winners first, and then by score."""
        scores, bidders = self.scores, np.flatnonzero(self.replay.board.available).tolist()
        return sorted(bidders, key=lambda arm: (arm not in self.payments, 0 if scores is None else -scores[arm]))
