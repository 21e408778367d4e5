"""A run's next round, held at the bids, so that it can be played again with one of them changed."""

from market_sim.core.forking import fork
from market_sim.core.run import Run


class Replay:
    """The run itself is left as it was."""

    def __init__(self, run: Run) -> None:
        ahead = run.fork()
        ahead.take_bids()
        self.run = ahead.detached()
        self.round, self.board = self.run.round, self.run.state.platform.board

    def payment(self, arm: int, bid: float) -> float | None:
        """What `clear` would have named as the arm's payment, or None if it would have lost."""
        state = self.run.state
        platform = fork(state.platform)
        platform.board.bids[arm] = bid
        try:
            count = max(self.run.phases.each["clear"](state.clock, platform, state.accounts), 0)
        except Exception as error:
            self.run.fail(error)
        for place in (platform.award.winners[:count] == arm).nonzero()[0]:
            return float(platform.award.payments[place])
        return None
