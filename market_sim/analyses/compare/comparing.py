"""`compare`: which mechanism to adopt, set how, and how sure that is."""

from collections.abc import Sequence
from typing import Unpack

import pandas as pd

from market_sim.analyses.audit import audit_verdicts
from market_sim.analyses.compare.choosing import Contest, first_count, is_behind, leader_of, score_until_decided
from market_sim.analyses.compare.doubts import check_doubts
from market_sim.analyses.compare.entrants import Entrant, contests_of, score
from market_sim.analyses.compare.lineup import STAND_IN, suitable_cells
from market_sim.analyses.compare.tables import comparison_tables
from market_sim.analyses.compare.tuning import tune_entrants
from market_sim.analyses.equilibrium.searching import (
    MAX_PASSES,
    BidKind,
    Search,
    search_equilibria,
    search_settings,
    truthful,
)
from market_sim.analyses.reruns import auction_cells
from market_sim.errors import InputError
from market_sim.execution import Job, JobOptions
from market_sim.execution.engines import Engine
from market_sim.results import Comparison
from market_sim.scenario import ScenarioLike, as_scenario

_PASSES_WHEN_BEHIND = 2
_MORE_SEARCHES = 2
_SWAY = 0.3  # over the root of the arms, it is about the most that another search changes the reward by


def compare(
    scenario: ScenarioLike = None,
    engine: Engine = "auto",
    jobs: int | None = None,
    *,
    effort: int = 1,
    max_passes: int = MAX_PASSES,
    bids: BidKind = "timed",
    tune: bool = True,
    **options: Unpack[JobOptions],
) -> Comparison:
    """Tune each auction, audit it, let the arms lie wherever lying may pay, and say which then earns most.

    Args:
        scenario: A `Scenario`, its keys or its file. If it names no mechanisms, the built-ins that suit it compete.
        engine: "auto", "compiled" or "mesa". All give the same results.
        jobs: The cores to use; all of them by default.
        effort: Multiplies the runs spent on every question.
        max_passes: The most turns that an arm gets in a search for an equilibrium.
        bids: "timed" lets an arm sit out and change its bid; "constant" holds it to one bid.
        tune: Whether to tune the options that the scenario leaves unset.
        **options: `out`, `progress` and the others that every analysis takes.

    Example:
        comparison = ms.compare({"arms": {"count": 8}, "winners": 2, "budget": 500})
        print(comparison.choice, comparison.entry())
    """
    if not isinstance(tune, bool):
        raise InputError(f"tune should be True or False, not {tune!r}.")
    scenario = as_scenario(scenario)
    is_named = "mechanisms" in scenario.model_fields_set
    given = {rule.title: sorted(rule.model_fields_set) for rule in scenario.mechanisms if is_named}
    settings = search_settings(effort, max_passes, bids) | {"tune": tune, "given": given}
    scenario = scenario if is_named else scenario.replace(mechanisms=STAND_IN)
    with Job(Comparison, scenario, settings, engine, jobs, **options) as job:
        contests = contests_of(truthful(job, auction_cells(job) if is_named else suitable_cells(job)))
        entrants = [entrant for contest in contests for entrant in contest]
        if tune:
            tune_entrants(job, entrants, effort)
        score(job, [(entrant, first_count(contest, effort)) for contest in contests for entrant in contest])
        verdicts = _audit(job, [entrant for entrant in entrants if not entrant.endless], effort)

        # The user who names a rule wants its figures. Of our own suggestions, only those that might win are worth much.
        searches = [
            (
                entrant,
                0,
                max_passes if is_named or _might_win(entrant, contest) else min(max_passes, _PASSES_WHEN_BEHIND),
            )
            for contest in contests
            for entrant in contest
            if not (entrant.cleared or entrant.endless)
        ]
        _search(job, searches, effort, bids)
        score_until_decided(job, contests, effort)
        close = [entrant for contest in contests for entrant in contest if _owes_much_to_its_search(entrant, contest)]
        _search(job, [(own, 1 + more, max_passes) for own in close for more in range(_MORE_SEARCHES)], effort, bids)
        score_until_decided(job, contests, effort)

        tables = comparison_tables(job, contests) | {
            "doubts": check_doubts(job, contests, effort),
            "verdicts": verdicts,
        }
        return job.deliver(Comparison(tables, job.about))


def _audit(job: Job, entrants: Sequence[Entrant], effort: int) -> pd.DataFrame:
    if not entrants:
        raise InputError("No mechanism here would ever spend the budget. Check the costs and prices, or set rounds.")
    verdicts = audit_verdicts(job, [cell for entrant in entrants for cell in entrant.cells], effort)
    by_entrant = verdicts.groupby((verdicts["property"] == verdicts["property"].iloc[0]).cumsum())
    for entrant, (_, own) in zip(entrants, by_entrant, strict=True):
        answers = own["holds"].to_numpy(object, na_value=None).tolist()
        entrant.holds = dict(zip(own["property"], answers, strict=True))
    return verdicts


def _might_win(entrant: Entrant, contest: Contest) -> bool:
    """Whether, even with honest bids, it is not behind a rule that needs no search."""
    leader = leader_of([rival for rival in contest if rival.cleared])
    return leader is None or not is_behind(entrant, leader, contest)


def _owes_much_to_its_search(entrant: Entrant, contest: Contest) -> bool:
    """On other luck a search ends elsewhere. Several markets show that spread; one market needs several searches."""
    leader = leader_of(contest)
    if leader is None or entrant.cleared or entrant.exact or entrant.bar or not entrant.converged:
        return False
    best = leader.strategic("reward").mean()
    in_reach = entrant.strategic("reward").mean() >= (1 - _SWAY / len(entrant.population) ** 0.5) * best
    return len(entrant.cells) == 1 and len(contest) > 1 and in_reach


def _search(job: Job, wanted: Sequence[tuple[Entrant, int, int]], effort: int, bids: BidKind) -> None:
    """Search each entrant's markets, given which of its searches this is and the most passes."""
    orders = [
        (entrant, market, Search(cell, passes, attempt))
        for entrant, attempt, passes in wanted
        for market, cell in enumerate(entrant.cells)
    ]
    results = search_equilibria(job, [search for *_, search in orders], effort, bids)
    for (entrant, market, _), found in zip(orders, results, strict=True):
        entrant.add_search(market, found)
