"""One epoch of a mechanism: a run whose bids and rewards come from outside, and whose results may come late.

It plays the parts of the simulated round. A late result is settled with the clock, the bids and the award of its own
round. The money is counted by `Facts`, so each method is told the platform's `outlay`: what it has spent or
reserved, less the top-ups. By how far that has grown since it began, an epoch knows how much of its own money is left.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from market_sim.core.jit.arrays import Floats, Ints, Record
from market_sim.core.jit.compile import for_python
from market_sim.core.market.accounts import add_up, post
from market_sim.core.market.availability import block
from market_sim.core.market.draws import Draws
from market_sim.core.market.platform import Bidding, check_award, look, lump_sums_due
from market_sim.core.market.population import Population
from market_sim.core.market.quality import monitor_quality
from market_sim.core.market.state import State
from market_sim.core.plugins.diagnosis import blaming
from market_sim.core.plugins.forking import fork
from market_sim.core.rules.view import ABSTAIN, NEVER, STOP, Award, new_award
from market_sim.core.run.run import Run
from market_sim.deployment.facts import Facts, Job
from market_sim.deployment.terms import Terms

Amounts = dict[str, float]  # by arm
Review = Callable[[Amounts | None], Amounts | None]  # from what the mechanism offers to what is offered; None stops

_INHERITED = ("pulls", "rewards", "job_pulls", "job_rewards")  # of the accounts

_add_up = for_python(add_up)
_block = for_python(block)
_check_award = for_python(check_award)
_monitor_quality = for_python(monitor_quality)


class _Hire(NamedTuple):
    """A round, as its auction left it."""

    clock: Record
    bidding: Bidding
    award: Award


def as_award(jobs: Sequence[Job], positions: Mapping[str, int]) -> Award:
    """Scored jobs of any rounds as one award, with no payments, so that a phase can take them all in at once."""
    award = new_award(len(jobs))
    award.winners[:] = [positions[job.arm] for job in jobs]
    award.rewards[:] = [job.reward for job in jobs]
    return award


def _with_what_is_left(population: Population, facts: Facts, skipped: int) -> Population:
    """The market of an epoch that follows these facts, and whose count of rounds leaves out so many."""
    joins, leaves, _, _ = population.turnover
    turnover = population.turnover._replace(
        joins=None if joins is None else np.maximum(joins - skipped, 1),
        leaves=None if leaves is None else np.where(leaves < NEVER, np.maximum(leaves - skipped, 0), NEVER),
        presence=None,  # who is absent is known, and not drawn
    )
    return replace(
        population.truthful(),
        seed=facts.seed,
        budget=facts.budget - facts.committed,
        rounds=population.rounds and population.rounds - facts.last_round,
        turnover=turnover,
    )


class Epoch(Run):
    """A mechanism that starts afresh after some facts, with the money and the rounds that are left.

    The population's means and costs are stand-ins, which no mechanism sees.

    Args:
        terms: The platform's.
        facts: All that has happened. Some money and some rounds must be left.
    """

    _is_ready = False

    def __init__(self, terms: Terms, facts: Facts) -> None:
        whole, self.positions = terms.market(facts.newcomers)
        self.waits = terms.waits
        self._selects_evidence = terms.selects_evidence
        self._names = terms.names(facts.newcomers)
        self._skipped = facts.last_round if self.waits else 0  # a rule that waits may rely on starting in round 1
        self._outlay_before = facts.committed - facts.topped_up
        self._earlier_hires: dict[int, _Hire] = {}  # of rounds with open jobs, but for the latest
        self._places: dict[str, int] = {}  # in the latest award
        self.sealed_bids: Amounts = {}  # each arm's first, under a mechanism that takes only one
        self._held_back: tuple[Job, ...] = ()  # scored jobs, until a rule that waits has its whole round
        population = _with_what_is_left(whole, facts, self._skipped)
        super().__init__(population, terms.mechanism, Draws(population, replication=facts.epoch))
        availability = self.state.availability
        self._replace_state(availability=availability._replace(turnover=True))  # any arm may be absent
        self.population = replace(population, rounds=whole.rounds and whole.rounds - self._skipped)
        self.state.clock["round"] = facts.last_round - self._skipped
        self._replan_after = self.round
        self._stalls = self._stalls._replace(due=NEVER)  # real rounds come one call at a time, so none can hang
        self._inherited = fork(self.state.accounts)  # the part of the accounts that earlier epochs paid for
        if facts.epoch:
            kept = as_award(self._inherit(facts.done_jobs), self.positions)
            self._tell("resume", self.state, kept.winners.astype(np.int64), kept.rewards)
        self._is_ready = True
        self.end_pause()

    # Jobs of earlier epochs.

    def inherit_late(self, done: Sequence[Job]) -> None:
        """Take in jobs of earlier epochs that were still open when this one began."""
        if self.mechanism.defines("resume"):
            self._note_unsettled(done)  # its state would not match its view, so the scores await the next epoch
        else:
            self._inherit(done)

    def _inherit(self, done: Sequence[Job]) -> list[Job]:
        """Returns the jobs that the mechanism's view now includes."""
        self._note_unsettled(done)
        kept = [job for job in done if job.reward is not None and (job.is_evidence or not self._selects_evidence)]
        before = self._inherited
        self._inherited = fork(before)  # as forks share it
        for job_type in dict.fromkeys(job.job_type for job in kept):
            award = as_award([job for job in kept if job.job_type == job_type], self.positions)
            for accounts in (self.state.accounts, self._inherited):
                post(accounts, self._job_number(job_type), 0, award, len(award.winners))
        self._add_capacity(self._inherited.pulls - before.pulls)  # the round now counts these by itself
        return kept

    def _note_unsettled(self, done: Sequence[Job]) -> None:
        """Let jobs that no round of this epoch settles count towards delays, capacities and the quality floor."""
        clock, availability, _, _, platform, accounts, _ = self.state
        arms = np.array([self.positions[job.arm] for job in done], np.int64)
        self._add_capacity(-np.bincount(arms, minlength=len(accounts.pulls)))
        scored = [job for job in done if job.reward is not None]
        _monitor_quality(platform.quality, as_award(scored, self.positions), len(scored))
        if availability.blocking:
            then = clock.copy()
            award = new_award(1)
            delays = platform.bidding.delays
            for arm, job in dict(zip(arms.tolist(), done, strict=True)).items():  # each arm's latest
                then["round"] = job.round - self._skipped
                then["job"] = self._job_number(job.job_type)
                award.winners[0] = arm
                _block(then, availability, delays, self._cursor.pull_draws.delays, accounts.pulls, award, 1)

    def _add_capacity(self, pulls: Ints) -> None:
        availability = self.state.availability
        self._replace_state(availability=availability._replace(capacity=availability.capacity + pulls))

    # Calling the mechanism.

    def _job_number(self, job_type: str | None) -> int:
        return 0 if job_type is None else self.population.job_types.index(job_type)

    def _tell(self, hook: str, state: State, *arguments: Any) -> Any:
        view = look(state.clock, state.platform.bidding, state.accounts)
        with blaming(self.mechanism):
            return getattr(self.mechanism, hook)(view, state.platform.state, *arguments)

    def _take_spent(self, outlay: float) -> None:
        self.state.accounts.tally["spent"] = outlay - self._outlay_before

    # Hiring.

    def hire(
        self,
        bids: Mapping[str, float | None],
        job_type: str | None,
        open_jobs: Mapping[str, Job],
        outlay: float,
        review: Review,
    ) -> Amounts | None:
        """Open a round, and award it.

        Args:
            bids: Of the arms that were asked. None declines.
            job_type: The round's, if there are job types.
            open_jobs: By arm. Those arms are not invited.
            outlay: See the module.
            review: May change the offers before their money is reserved.

        Returns:
            The offers, or None if the run has ended.
        """
        self._keep_open_rounds(open_jobs.values())
        self.rest(outlay)
        if not self.running:
            return None
        state = self.state
        bidding = state.platform.bidding
        self._guarded(self.phases.part("open"), state, self._cursor.round_draws)
        state.clock["job"] = self._job_number(job_type)
        asks = self._asks({arm: bid for arm, bid in bids.items() if arm not in open_jobs})
        bidding.invited[np.isnan(asks)] = False
        self.receive(asks)

        def clear(*arguments: Any) -> int:
            count = self.phases.each["clear"](*arguments)
            _check_award(bidding, state.platform.award, count, self.mechanism.fines)  # even a built-in rule's
            offers = review(None if count == STOP else self._amounts(state.platform.award, count))
            return STOP if offers is None else self._fill(state.platform.award, offers)

        count = self.award_round(clear=clear)
        if count == STOP:
            self.end()
            return None
        offers = self._amounts(state.platform.award, count)
        self._places = {arm: place for place, arm in enumerate(offers)}
        return offers

    def _asks(self, bids: Mapping[str, float | None]) -> Floats:
        """What the round receives from each arm, with NaN for one that counts as not asked."""
        max_cost = self.state.platform.bidding.max_cost
        if self.mechanism.sealed:
            acceptable = {arm: bid for arm, bid in bids.items() if bid is not None and bid <= max_cost}
            self.sealed_bids = acceptable | self.sealed_bids  # a new dict, as forks share the old
        asks = [np.nan] * len(self._names)
        for arm, bid in bids.items():
            if bid is None:
                asks[self.positions[arm]] = ABSTAIN
            elif bid <= self.sealed_bids.get(arm, max_cost):
                asks[self.positions[arm]] = self.sealed_bids.get(arm, bid)
        return np.array(asks)

    def _keep_open_rounds(self, open_jobs: Collection[Job]) -> None:
        if open_jobs or self._earlier_hires:
            rounds = {job.round for job in open_jobs}
            kept = {round: hire for round, hire in self._earlier_hires.items() if round in rounds}
            if self.latest_round in rounds:
                clock, _, _, _, platform, _, _ = self.state
                kept[self.latest_round] = fork(_Hire(clock, platform.bidding, platform.award))
            self._earlier_hires = kept  # a new dict, as forks share the old

    def _amounts(self, award: Award, count: int) -> Amounts:
        winners = [self._names[arm] for arm in award.winners[:count].tolist()]
        return dict(zip(winners, award.payments[:count].tolist(), strict=True))

    def _fill(self, award: Award, payments: Amounts) -> int:
        for place, (arm, payment) in enumerate(payments.items()):
            award.winners[place] = self.positions[arm]
            award.payments[place] = payment
        return len(payments)

    @property
    def latest_round(self) -> int:
        """By the platform's count."""
        return self.round + self._skipped

    def evidence_among(self, winners: Collection[str]) -> list[str]:
        """The winners of the round just awarded from whose rewards later epochs may learn."""
        return [arm for arm in winners if self._tell("is_evidence", self.state, self.positions[arm])]

    # Settling.

    def _state_of(self, round: int) -> State:
        if round not in self._earlier_hires:
            return self.state
        clock, bidding, award = fork(self._earlier_hires[round])
        return self.state._replace(clock=clock, platform=self.state.platform._replace(bidding=bidding, award=award))

    def drop(self, job: Job, is_paid: bool, outlay: float) -> None:
        """Close a job that has no score."""
        if is_paid:
            self._note_unsettled([job])
        if self.mechanism.defines("no_result"):
            self._take_spent(outlay)
            self._tell("no_result", self._state_of(job.round), self.positions[job.arm], 0.0 if is_paid else job.payment)

    def settle(
        self,
        round: int,
        scored: Sequence[Job],
        is_complete: bool,
        outlay: float,
        review: Callable[[Amounts], Amounts],
    ) -> Amounts:
        """Pay for some jobs of one round, and learn from them.

        Args:
            round: By the platform's count.
            scored: The jobs, with their offers and their rewards.
            is_complete: Whether the round has no other open job.
            outlay: See the module. It leaves out these jobs.
            review: May change what the mechanism's `pay` made of the offers.

        Returns:
            The final payments.
        """
        offers = {job.arm: job.payment for job in scored}
        if self.waits and not is_complete:
            self._held_back += tuple(scored)
            return offers
        jobs = scored
        if self._held_back:
            outlay -= sum(job.payment for job in self._held_back)
            jobs = sorted([*self._held_back, *scored], key=lambda job: self._places[job.arm])
            self._held_back = ()
        self._take_spent(outlay)
        state = self._state_of(round)
        award = state.platform.award
        count = self._fill(award, {job.arm: job.payment for job in jobs})
        _add_up(state.accounts, award, count)

        def produce(*_: Any) -> None:
            for place, job in enumerate(jobs):
                award.rewards[place] = job.reward

        def pay(*arguments: Any) -> None:
            if self.mechanism.defines("pay"):
                self.phases.each["pay"](*arguments)
                offers.update(review(self._amounts(award, count)))
                self._fill(award, offers)
                _add_up(state.accounts, award, count)

        self._guarded(self.phases.part("settle", produce=produce, pay=pay), state, self._cursor.pull_draws, count)
        return offers

    # Between rounds, and at the end.

    def rest(self, outlay: float) -> None:
        """Do what is due between rounds. The run may end here."""
        self._take_spent(outlay)
        self.end_pause_if_due()

    def end_pause(self, draw_ahead: bool = True) -> None:
        """As a simulated run does, but not until the epoch has taken in the earlier ones."""
        if self._is_ready:
            super().end_pause(draw_ahead)

    def end(self) -> None:
        """Hire no more. The lump sums wait for the open jobs."""
        self.running = False

    def lump_sums_due(self, outlay: float) -> Amounts:
        """What the mechanism's `finish` would pay now. It may change the mechanism's state."""
        if not self.mechanism.defines("finish"):
            return {}
        self._take_spent(outlay)
        clock, _, _, _, platform, accounts, _ = self.state
        # A rule that pays by its pulls or their rewards must not pay again for those of earlier epochs.
        counted = {name: getattr(accounts, name) - getattr(self._inherited, name) for name in _INHERITED}
        amounts = self._guarded(lump_sums_due, clock, platform, accounts._replace(**counted)).tolist()
        return {arm: amount for arm, amount in zip(self._names, amounts, strict=True) if amount}
