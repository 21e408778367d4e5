"""Reruns of one market under one mechanism, with some bids changed and the same luck."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from market_sim.analyses.lies import COST, HONEST, Bid, Lie, Plan
from market_sim.core.arrays import Floats, Ints
from market_sim.core.clock import NEVER
from market_sim.core.draws import Draws
from market_sim.core.population import Population
from market_sim.core.records import LedgerSink
from market_sim.core.run import Run
from market_sim.core.strategy import TRUTHFUL
from market_sim.errors import EndlessRun, InputError
from market_sim.execution import Cell, Job
from market_sim.execution.engines import Engine, needs_agents, start_run
from market_sim.mechanisms import Mechanism
from market_sim.strategies import Strategy
from market_sim.strategies.constant import Fixed
from market_sim.strategies.timed import Timed

ROUNDING = 1e-9  # of max_cost, a pull

Bids = Mapping[int, float]
Deviations = Mapping[int, float | Strategy | Lie]  # by arm: a constant bid, any strategy, or a lie
Profile = Mapping[int, Lie]  # by arm
_Changes = tuple[tuple[int, int, Bid], ...]  # (round, arm, bid), in order


class Play(NamedTuple):
    """How a run ended."""

    payoffs: Floats
    pulls: Ints
    reward: float
    rounds: int
    spent: float

    @classmethod
    def of(cls, run: Run) -> "Play":
        return cls(run.payoffs(), run.pulls, run.reward, run.round, run.spent)


def as_strategies(deviations: Deviations) -> dict[int, Strategy]:
    return {arm: own if isinstance(own, Strategy) else _strategy(own) for arm, own in deviations.items()}


@lru_cache(maxsize=4096)
def _strategy(deviation: float | Lie) -> Strategy:
    return deviation.strategy() if isinstance(deviation, Lie) else Fixed(bid=deviation)


def advance_liars(run: Run, until: int = NEVER) -> None:
    """A lie that leaves nobody to hire ends the market, not the analysis."""
    with suppress(EndlessRun):
        run.advance(until)


def _timed(changes: Iterable[tuple[int, int, Bid]]) -> dict[int, Strategy]:
    bids = defaultdict(list)
    for round, arm, bid in changes:
        bids[arm].append((round, bid))
    return {arm: Timed(bids=tuple(own)) for arm, own in bids.items()}


def _play_branches(start: Run, branches: Iterable[_Changes]) -> dict[_Changes, Play]:
    """Play each list of changes. Lists that begin alike share one run, which is forked where they part."""
    plays, waiting = {}, [(start, list(branches), 0)]
    while waiting:
        run, alike, made = waiting.pop()
        if len(alike) == 1:
            if made < len(alike[0]):
                run.assign(_timed(alike[0]))
            advance_liars(run)
            plays[alike[0]] = Play.of(run)
            continue
        following = defaultdict(list)
        for changes in alike:
            following[changes[made : made + 1]].append(changes)
        change = min(filter(None, following), key=lambda own: own[0][:2])
        parting = following.pop(change)
        advance_liars(run, change[0][0] - 1)
        if following:
            waiting.append((run, [changes for others in following.values() for changes in others], made))
            run = run.fork()
        if len(parting) > 1:
            # A run in which nobody is hired is given up, unless it knows that a bid will yet change.
            last = max(changes[-1][0] for changes in parting)
            run.assign(_timed([*change, (last, *change[0][1:])]))
        waiting.append((run, parting, made + (len(parting) > 1)))
    return plays


class Reruns:
    """Holds the draws of the last few replications, so that reruns share them."""

    def __init__(self, engine: Engine, population: Population, mechanism: Mechanism, held: int = 1) -> None:
        self.engine, self.population, self.mechanism, self._held = engine, population, mechanism, held
        self._openings: dict[int, tuple[Draws, Run]] = {}
        self._unchanged: dict[int, Play] = {}

    def start(self, replication: int, deviations: Deviations, ledger: LedgerSink | None = None) -> Run:
        """A run before its first round."""
        if replication not in self._openings:
            if len(self._openings) >= self._held:
                del self._openings[next(iter(self._openings))]
            draws = Draws(self.population, replication, share=self.mechanism)
            self._openings[replication] = draws, Run(self.population, self.mechanism, draws)
        (draws, opening), chosen = self._openings[replication], as_strategies(deviations)
        if ledger or needs_agents(self.engine, [*self.population.strategies_in_use.values(), *chosen.values()]):
            return start_run(self.engine, self.population.with_strategies(chosen), self.mechanism, draws, ledger)
        run = opening.fork()
        run.assign(chosen)
        return run

    def play(self, replication: int, deviations: Deviations) -> Play:
        """A whole run with these deviations."""
        changed = any(not self._does_anyway(arm, own) for arm, own in deviations.items())
        if not changed and replication in self._unchanged:
            return self._unchanged[replication]
        run = self.start(replication, deviations)
        if changed:
            advance_liars(run)
        else:
            run.advance()
        play = Play.of(run)
        if not changed:
            self._unchanged[replication] = play
        return play

    def play_all(self, replication: int, profiles: Sequence[Profile], standing: Profile | None = None) -> list[Play]:
        """A whole run for each profile. Arms that it leaves out follow `standing`, or else the scenario.

        Plans that agree up to a round are played once up to there.
        """
        standing, plays = standing or {}, {}
        branches = {at: own for at, lies in enumerate(profiles) if (own := self._changes(lies, standing)) is not None}
        played: dict[_Changes, Play] = {}
        if not standing and () in branches.values():
            played[()] = self.play(replication, {})
        if left := [changes for changes in dict.fromkeys(branches.values()) if changes not in played]:
            played |= _play_branches(self.start(replication, standing), left)
        for at, profile in enumerate(profiles):
            plays[at] = played[branches[at]] if at in branches else self.play(replication, {**standing, **profile})
        return list(plays.values())

    def _changes(self, profile: Profile, standing: Profile) -> _Changes | None:
        """None unless all its lies are plans."""
        changes: list[tuple[int, int, Bid]] = []
        for arm, lie in profile.items():
            if not isinstance(lie, Plan):
                return None
            if lie.at(1) == COST and (arm in standing or not self._does_anyway(arm, HONEST)):
                changes.append((1, arm, COST))
            changes += [(round, arm, bid) for round, bid in lie.changes]
        return tuple(sorted(changes))

    def _does_anyway(self, arm: int, deviation: float | Strategy | Lie) -> bool:
        own = self.population.strategy(arm)
        if own is TRUTHFUL or own == TRUTHFUL:
            return deviation in (own, HONEST, float(self.population.costs[arm]))
        return deviation == own

    def allowance(self, pulls: float) -> float:
        return ROUNDING * self.population.max_cost * max(pulls, 1)


class Replications(NamedTuple):
    """A bid is chosen on some replications and scored on others, or the winner's curse would convict."""

    search: range
    holdout: range

    @classmethod
    def of(cls, cell: Cell, effort: int) -> "Replications":
        if not cell.population.is_random(cell.mechanism):
            return cls(range(1), range(1))
        return cls(range(2 * effort), range(2 * effort, 10 * effort))

    @property
    def exact(self) -> bool:
        """Whether replications cannot differ, so that one says it all."""
        return self.search == self.holdout

    @property
    def all(self) -> range:
        return range(self.holdout.stop)


def auction_cells(job: Job) -> list[Cell]:
    """The cells in which bids matter."""
    cells = [cell for cell in job.grid.cells if not cell.mechanism.scheduler]
    skipped = [mechanism.title for mechanism in job.grid.scenario.mechanisms if mechanism.scheduler]
    if not cells:
        raise InputError(f"No lie can matter under {', '.join(skipped)}: schedulers read no bid. Add an auction.")
    note = f"Left out, as schedulers read no bid and pay nothing: {', '.join(skipped)}."
    if skipped and note not in job.about["notes"]:
        job.about["notes"].append(note)
    return cells


def as_names(arms: object) -> list[str]:
    """One arm's name, or several."""
    several = isinstance(arms, Iterable) and not isinstance(arms, str)
    names = [str(arm) for arm in arms] if several else [str(arms)]  # type: ignore[attr-defined]
    if not names or len(set(names)) < len(names):
        raise InputError(f"Name one arm or more, each once, not {names}.")
    return names
