"""What each control does to the scenario."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from market_sim.app.setup import with_baseline
from market_sim.mechanisms import Mechanism
from market_sim.scenario.schema import DEFAULT_RANGE, Assignment, Scenario

Edit = Callable[[Scenario], Scenario]

_SCHEDULER_ROUNDS = 10_000


def _parse(text: str) -> Any:
    """A number if it is one, and None if it is blank. The scenario judges whatever else was typed."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text.strip() or None


def set_key(key: str, text: str) -> Edit:
    return lambda scenario: scenario.replace({key: _parse(text)})


def set_delay(end: int, text: str) -> Edit:
    """Set the shortest (0) or the longest (1) delay."""

    def edit(scenario: Scenario) -> Scenario:
        ends: list[Any] = list(scenario.arms.delay or (1, 1))
        ends[end] = _parse(text) if text.strip() else 1
        return scenario.replace({"arms.delay": ends})

    return edit


def set_mechanism(entry: Mechanism | str) -> Edit:
    def edit(scenario: Scenario) -> Scenario:
        mechanism = Mechanism.build(entry)
        changes: dict[str, Any] = {"mechanisms": with_baseline(mechanism, reversed(scenario.mechanisms))}
        if mechanism.scheduler:
            changes["rounds"] = scenario.rounds or _SCHEDULER_ROUNDS
        elif not scenario.has_auction:  # servers need have no costs: those that the table lacks are drawn
            costs = scenario.arms.cost or [end * scenario.max_cost for end in DEFAULT_RANGE]
            changes |= {} if scenario.arms.drawn else {"arms.cost": costs, "max_cost": scenario.max_cost}
        return scenario.replace(changes)

    return edit


def set_baseline(entry: Mechanism | str) -> Edit:
    return lambda scenario: scenario.replace(mechanisms=[scenario.mechanisms[0], entry])


def shared_entry(scenario: Scenario, strategy: str) -> int | None:
    """The position of the entry that gives this strategy to arms that it does not name."""
    entries = enumerate(scenario.strategies)
    return next((at for at, entry in entries if entry.strategy.name == strategy and entry.arms is None), None)


def set_share(strategy: str, share: float) -> Edit:
    def edit(scenario: Scenario) -> Scenario:
        entries, at = list(scenario.strategies), shared_entry(scenario, strategy)
        if at is None:
            entries.append(Assignment.build({"name": strategy, "share": share}))
        else:
            entries[at] = Assignment(strategy=entries[at].strategy, share=share)
        return scenario.replace(strategies=[entry for entry in entries if entry.share != 0])

    return edit


def set_strategy_option(strategy: str, option: str, text: str) -> Edit:
    return lambda scenario: set_key(f"strategies.{shared_entry(scenario, strategy)}.{option}", text)(scenario)
