"""`Platform`: an audited mechanism, hiring real arms."""

import math
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from market_sim.core.market.quality import monitor_quality, new_quality_test
from market_sim.deployment import calls
from market_sim.deployment.books import Books
from market_sim.deployment.epoch import Epoch, as_award
from market_sim.deployment.facts import Facts
from market_sim.deployment.journal import Journal
from market_sim.deployment.keeper import Keeper
from market_sim.deployment.lines import Entry, as_line
from market_sim.deployment.record import PlatformRecord, read_heading
from market_sim.deployment.reopening import reopen
from market_sim.deployment.signals import shielded
from market_sim.deployment.terms import Terms
from market_sim.errors import InputError, notices

_MOST_NAMED = 5  # arms in a warning, so that it fits on a line or two


class Platform(PlatformRecord):
    """Runs an auction on real bids, with the code that is simulated and audited.

    Each call happens wholly or not at all, and several threads may make them. With a journal, the same call to
    `Platform` takes up where the last left off, even after a kill.

    Args:
        mechanism: An auction that is not an oracle, given as in a scenario.
        arms: The arms' names. Or an arms table, of which it uses what a platform can know, such as `delay`.
        journal: The file in which every call is kept. Without one, nothing is saved.
        upgrade: Whether to go on with a journal although the code of your own mechanism has changed.
        **keys: A scenario's `winners`, `budget`, `max_cost`, `rounds`, `seed`, `min_quality`, `job_types` and `world`.
            With no `seed`, a secret one is drawn.

    Example:
        with ms.Platform("aucb", arms=["ann", "bo", "cy"], winners=2, budget=500, max_cost=1) as platform:
            hired = platform.hire({"ann": 0.4, "bo": 0.3, "cy": 0.5})
            payments = platform.report({name: 1.0 for name in hired})
    """

    def __init__(
        self, mechanism: Any, arms: Any, *, journal: str | Path | None = None, upgrade: bool = False, **keys: Any
    ) -> None:
        if journal is not None and not isinstance(journal, str | PathLike):
            raise InputError(f"journal should be a file's path, not {journal!r:.60}.", "bad-value", key="journal")
        path = None if journal is None else Path(journal).expanduser().resolve()
        begun = None if path is None else read_heading(path)
        terms = Terms(mechanism, arms, keys, begun)
        self._terms = terms
        self.mechanism = terms.mechanism
        if path is None:
            self._keeper = Keeper(shielded(lambda: _first_books(terms)), None)
            return
        file = Journal(path)
        try:
            shielded(lambda: self._take_up(file, upgrade))
        except BaseException:
            file.close()
            raise

    def _take_up(self, journal: Journal, upgrade: bool) -> None:
        terms = self._terms
        journal.require_rescued_lines()
        stamp = journal.stamp()
        begun = read_heading(journal.path)  # again, now that no other platform can write
        if begun is None:
            books = _first_books(terms)
            journal.make_private()
            heading, books.check = as_line(terms.heading(), b"")
            journal.add(heading, books.check, after=b"")
            self._keeper = Keeper(books, journal)
            notices.warning(f"Began a new journal, {journal.path}, with nothing spent.")
            return
        books, last_line, call = reopen(journal.path, terms, begun, upgrade)
        journal.go_on_from(last_line.end, last_line.check, stamp)
        self._keeper = Keeper(books, journal)
        if call:
            if "seed" in call:
                journal.make_private()
            self._make(lambda books: call)
        if terms.draws_lots and not journal.is_private:
            notices.warning(f"Others can read {journal.path}, and foretell the lots from its seed. Make it private.")

    def _facts(self) -> Facts:
        return self._keeper.books.facts

    def _first_arms(self, facts: Facts) -> list[Any]:
        return self._terms.arms

    def _make(self, ask: Callable[[Books], Entry | None]) -> tuple[Facts, Entry | None]:
        books, entry = self._keeper.make(ask)
        if entry:
            _warn_of(entry, books)
        return books.facts, entry

    def hire(
        self, bids: Mapping[Any, float | None], *, absent: Iterable[Any] = (), job_type: str | None = None
    ) -> dict[Any, float] | None:
        """Hold a round's auction among the arms that have no open job.

        Args:
            bids: By arm. A bid of None declines. An arm that is left out, or bids above `max_cost`, was not asked.
                A `sealed` mechanism holds each arm to its first bid.
            absent: More arms that were not asked, whatever their bids.
            job_type: This round's, if there are `job_types`.

        Returns:
            Each winner's offer, which is reserved until its job is reported or cancelled. None once the run has ended.
        """

        def ask(books: Books) -> Entry | None:
            call = calls.hire(books, bids, absent, job_type)
            return None if books.facts.ended else call

        facts, entry = self._make(ask)
        if entry is None and not facts.ended:
            notices.warning("No round was held, as the money left is reserved for open jobs. Report or cancel those.")
            return {}
        return None if entry is None or entry["payments"] is None else self._as_given(facts, entry["payments"])

    def report(self, rewards: Mapping[Any, float | None], *, round: int | None = None) -> dict[Any, float]:
        """Close any open jobs that were done.

        Args:
            rewards: By arm, from 0 to 1. None is for a job that is paid as offered, but not scored.
            round: If given, the jobs must be from this round, so that a repeated request cannot close a later job.

        Returns:
            The final payments: pay these.
        """

        def ask(books: Books) -> Entry | None:
            call = calls.report(books, rewards, round)
            return call if call["rewards"] else None

        facts, entry = self._make(ask)
        return self._as_given(facts, entry["payments"]) if entry else {}

    def cancel(self, *arms: Any, round: int | None = None) -> None:
        """Close open jobs that were not done. They are neither paid nor scored, and their money is free again.

        Args:
            *arms: Names, or lists of names.
            round: As for `report`.
        """

        def ask(books: Books) -> Entry | None:
            call = calls.cancel(books, arms, round)
            return call if call["arms"] else None

        self._make(ask)

    def add_arm(self, arm: Any, *, tasks: Any = None, **columns: Any) -> None:
        """Let a newcomer bid. This starts an epoch.

        Args:
            arm: Its name.
            tasks: In the coverage world, the tasks that it covers: a list, or a dict that gives new tasks' weights.
            **columns: Its cells in the arms table, such as `delay` or `capacity`.
        """
        self._make(lambda books: _tried(books, calls.add_arm(books, arm, tasks, columns)))

    def add_budget(self, amount: float) -> None:
        """Add an `amount` of money. This starts an epoch, even if the run had ended for lack of money."""
        self._make(lambda books: _tried(books, calls.add_budget(books, amount)))

    def end(self) -> dict[Any, float]:
        """End the hiring for good. Open jobs can still be reported or cancelled.

        Returns:
            The `lump_sums` so far. The last of them fall due when the last open job is closed.
        """
        facts, _ = self._make(lambda books: None if books.facts.ended_for_good else {"call": "end"})
        if facts.open_jobs and self.mechanism.defines("finish"):
            notices.warning("The lump sums await the open jobs. Report or cancel those, and then read lump_sums.")
        return self._as_given(facts, facts.lump_sums)

    def close(self) -> None:
        """Let go of the journal. The run can be taken up again."""
        self._keeper.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *fault: Any) -> None:
        self.close()

    @property
    def dismissed(self) -> list[Any]:
        """The arms that were found to be below `min_quality`."""
        facts = self._facts()
        if not facts.settings["min_quality"]:
            return []
        population, positions = self._terms.market(facts.newcomers)
        test = new_quality_test(len(population), population.min_quality)
        scored = [job for job in facts.done_jobs if job.reward is not None]
        shielded(lambda: monitor_quality(test, as_award(scored, positions), len(scored)))
        names = list(self._names(facts).values())
        return [names[arm] for arm in np.flatnonzero(test.dismissed)]


def _first_books(terms: Terms) -> Books:
    books = Books(terms, Facts(terms.heading()), {})
    books.draft().current_epoch()  # a mechanism that cannot start fails now
    return books


def _tried(books: Books, change: Entry) -> Entry:
    """A change cannot be undone, so see first that the mechanism can start after it."""
    trial = Books(books.terms, books.facts.draft(), {})
    trial.facts.enter(change)
    if trial.can_start_epoch:
        Epoch(trial.terms, trial.facts)
    return change


def _warn_of_high_bids(limit: str, bids: Mapping[str, float]) -> None:
    if listed := [f"{arm!r} ({bid!r})" for arm, bid in bids.items()]:
        named = ", ".join(listed[:_MOST_NAMED]) + (", ..." if len(listed) > _MOST_NAMED else "")
        notices.warning(f"Not hired, as the bid is above {limit}: {named}.")


def _warn_of(entry: Entry, books: Books) -> None:
    title = books.terms.mechanism.title
    max_cost = books.facts.max_cost
    bids = {arm: bid for arm, bid in entry.get("bids", {}).items() if bid is not None}
    _warn_of_high_bids(f"max_cost = {max_cost:g}", {arm: bid for arm, bid in bids.items() if bid > max_cost})
    if epoch := books.epochs.get(books.facts.epoch):
        raised = {arm: bid for arm, bid in bids.items() if epoch.sealed_bids.get(arm, bid) < bid <= max_cost}
        _warn_of_high_bids("the arm's first, which is sealed", raised)
    shortfall = math.fsum([*entry.get("shortfalls", {}).values(), *entry.get("lump_shortfalls", {}).values()])
    if shortfall:
        notices.warning(f"Mechanism {title!r} would pass the budget, so {shortfall:.6g} is unpaid. See shortfalls.")
    if entry.get("lump_sums") and entry["call"] != "end":
        notices.warning(f"Lump sums of {math.fsum(entry['lump_sums'].values()):.6g} are now due. See lump_sums.")
    if entry.get("starts_epoch"):
        why = "after an upgrade"
        if "differs_from" in entry:
            why = f"as it no longer gives what is written for round {entry['differs_from']}"
        notices.warning(f"Mechanism {title!r} starts afresh with the money left, {why}. What was paid stands.")
