"""What a report's words mean. A page explains those that it uses."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from market_sim.mechanisms import Mechanism
from market_sim.results.words import title_of

_TERMS = (  # the term, a pattern for its uses, and its meaning
    ("arm", r"arms?|servers?", "Someone or something that the platform can hire: a worker, a seller, a server."),
    ("pull", r"pulls?|pulled", "One piece of work by one arm."),
    ("round", r"rounds?", "One step of a run, in which the platform hires some arms and sees how well they do."),
    ("mechanism", r"mechanisms?|rules?", "The platform's rule for whom to hire, and what to pay."),
    ("reward", r"rewards?", "What the work is worth to the platform: from 0 to 1 for a pull, and added up for a run."),
    ("cost", r"costs?", "What a pull costs the arm that does it. Only that arm knows it."),
    ("bid", r"bids?|bidding", "What an arm says that a pull costs it. An honest, or truthful, arm bids its cost."),
    ("max_cost", r"max_cost", "The highest bid allowed, and the most that a pull is paid."),
    ("payoff", r"payoffs?", "What an arm is paid, less its costs."),
    ("gain", r"gains?", "The change in payoff against the same arms bidding their costs, with the same luck."),
    ("sit out", r"sits? out|sitting out", "To make no bid, and so not be hired, in some rounds."),
    ("shirk", r"shirk\w*", "To do worse work, at less cost to oneself."),
    ("critical bid", r"critical", "The highest bid with which a winner would still have won."),
    ("ring", r"rings?(?! where)", "Arms that agree on their bids, and share what they gain."),
    (
        "equilibrium",
        r"equilibrium|best[- ]respon\w+|converged|unsettled",
        "Bids that no arm wants to change. Arms take turns to find their best; the search has converged, or settled, "
        "once none changes.",
    ),
    ("exploitability", r"exploitability", "What the arms could still gain in all, each by changing its bids alone."),
    ("imitation", r"imitation", "Arms copy whichever strategy is better paid. A generation is one step of that."),
    ("regret", r"regret", "The reward lost against a yardstick that knows how good every arm is."),
    ("overpayment", r"overpayment", "What the platform pays beyond the arms' costs, as a share of those costs."),
    ("filled", r"filled", "The share of places that got a worker, of those that could have."),
    ("busiest", r"busiest", "The share of all pulls done by the one arm that does most."),
    ("lying costs", r"lying costs", "What the platform pays beyond the price of the same reward under honest bids."),
    ("delay", r"delays?|blocked", "An arm with delay 3 can work at most every third round. In between, it is blocked."),
    ("LP bound", r"LP bound", "A reward that no schedule can pass, from a linear program. It may be out of reach."),
    ("market", r"markets", "One draw of the arms, with their costs and how good they are."),
    ("replication", r"replications?", "One more run of the same market, with fresh luck."),
    (
        "95% interval",
        r"intervals?|bands?",
        "A range, worked out so that it holds the true mean 19 times in 20. It stands in brackets or after ±.",
    ),
    ("paired", r"paired", "Compared on the same markets and the same luck, so that luck mostly cancels."),
    ("unclear", r"unclear", "The evidence supports neither yes nor no. More runs may settle it."),
)


def terms_in(text: str) -> dict[str, str]:
    """The meaning of each term that a text uses."""
    text = " ".join(text.split())
    return {term: meaning for term, uses, meaning in _TERMS if re.search(rf"\b({uses})\b", text, re.IGNORECASE)}


def mechanisms_in(scenarios: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """What each mechanism of these saved scenarios does, by its title. A plug-in that is not loaded is left out."""
    return {
        title_of(entry): rule.summary().replace("`", "")
        for scenario in scenarios
        for entry in scenario["mechanisms"]
        if (rule := Mechanism.registry.get(entry["name"])) and rule.summary()
    }
