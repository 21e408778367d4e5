"""The `MarketModel` that the page steps, its baseline on the same luck, and the frames that are drawn."""

import time
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from market_sim.abm.model import MarketModel
from market_sim.analyses.run.yardsticks import reward_bound
from market_sim.app.rounds import AuctionRound
from market_sim.app.setup import Setup
from market_sim.core.clock import NEVER
from market_sim.core.draws import Draws
from market_sim.core.records import LEDGER_ROW, TOTALS
from market_sim.core.run import Run
from market_sim.execution.engines import start_run

SCHEDULE_ROUNDS = 48  # the width of the moving schedule
_ARM_ROUNDS_IN_A_STRETCH = 20_000  # about a hundredth of a second, between looks at the clock
_PREVIEW_ROUNDS = 1000
_PREVIEW_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Frame:
    """A copy of the market between two rounds. Its size does not grow with the run."""

    setup: Setup
    running: bool
    totals: dict[str, float]  # as `MarketModel.totals`
    arms: pd.DataFrame  # arm, strategy, mean, cost, estimate, pulls, payoff, utilisation
    history: pd.DataFrame  # the totals at each checkpoint, ending now; for a scheduler, its `bound` too
    baseline: pd.DataFrame  # the baseline's, up to the same spending or the same round
    auction: AuctionRound | None  # the last round; before round 1, a preview of a later one
    pulls: pd.DataFrame  # the ledger's rows that bear on the last SCHEDULE_ROUNDS rounds

    @property
    def round(self) -> int:
        return int(self.totals["round"])


class LiveMarket:
    def __init__(self, setup: Setup) -> None:
        self.setup, population = setup, setup.population
        self._recent = _RecentPulls()
        self.model = MarketModel.for_run(
            population, setup.mechanism, Draws(population), self._recent.add if setup.has_servers else None
        )
        self._baseline = start_run(setup.engine_for(setup.baseline), population, setup.baseline, Draws(population))
        self._auction: AuctionRound | None = None
        self._bound = lru_cache(maxsize=256)(lambda rounds: reward_bound(replace(population, rounds=rounds)))

    @classmethod
    def open(cls, setup: Setup) -> tuple["LiveMarket", Frame]:
        """A market before round 1. A rehearsal compiles what it needs, and gives the preview."""
        rehearsal = cls(setup)
        rehearsal.play(1, _PREVIEW_SECONDS)
        preview = rehearsal.play(_PREVIEW_ROUNDS - 1, _PREVIEW_SECONDS).auction
        market = cls(setup)
        return market, replace(market._frame(), auction=preview)

    def play(self, rounds: int, seconds: float) -> Frame:
        """Play so many rounds, or as many as there is time for."""
        model, deadline = self.model, time.monotonic() + seconds
        until = min(model.round + rounds, self.setup.population.rounds or NEVER)
        while model.running and model.round < until:
            self._play_stretch(until)
            if time.monotonic() > deadline:
                break
        self._catch_up()
        return self._frame()

    def _play_stretch(self, until: int) -> None:
        model = self.model
        until = min(until, model.round + _ARM_ROUNDS_IN_A_STRETCH // len(model.arms))
        if self.setup.mechanism.scheduler:
            model.advance(until)
            return
        # Stretches shorten as the money runs out, so that the run's last round is one that is kept.
        model.advance(min(until, model.round + _rounds_paid_for(model.platform.budget_left, model.run)) - 1)
        if model.running:
            self._auction = AuctionRound.play(model) or self._auction
            model.run.flush()

    def _catch_up(self) -> None:
        model, baseline = self.model, self._baseline
        if not model.running:
            baseline.advance()
        elif not self.setup.by_spending:
            baseline.advance(model.round)
        else:
            while baseline.running and (behind := model.platform.spent - baseline.spent) > 0:
                baseline.advance(baseline.round + max(_rounds_paid_for(behind, baseline), 1))

    def _frame(self) -> Frame:
        model, run, population = self.model, self.model.run, self.setup.population
        arms = {
            "arm": population.names,
            "strategy": [arm.strategy.name for arm in model.arms],
            "mean": population.average_means,
            "cost": population.costs,
            "estimate": model.platform.estimates,
            "pulls": run.pulls,
            "payoff": run.payoffs(),
            "utilisation": run.utilisation,
        }
        history, baseline = (pd.DataFrame(own.history(), columns=TOTALS) for own in (run, self._baseline))
        if self.setup.mechanism.scheduler:
            history["bound"] = [self._bound(int(rounds)) if rounds else 0.0 for rounds in history["round"]]
        pulls = self._recent.table(population.names)
        return Frame(
            self.setup, model.running, model.totals, pd.DataFrame(arms), history, baseline, self._auction, pulls
        )


def _rounds_paid_for(money: float, run: Run) -> int:
    """How many rounds this money surely covers."""
    return int(min(money / (len(run.population) * run.population.max_cost), NEVER))


class _RecentPulls:
    """A ledger that forgets each pull once it has scrolled off the schedule."""

    def __init__(self) -> None:
        self._rows = np.empty(0, LEDGER_ROW)

    def add(self, new: np.ndarray) -> None:
        rows = np.concatenate([self._rows, new])
        self._rows = rows[rows["round"] + rows["delay"] > rows["round"][-1] - SCHEDULE_ROUNDS]

    def table(self, names: list[str]) -> pd.DataFrame:
        rows = self._rows
        return pd.DataFrame(
            {"round": rows["round"], "arm": np.array(names, object)[rows["arm"]], "delay": rows["delay"]}
        )
