"""What the views share."""

import math

import solara

from market_sim.app.charts.reward import reward
from market_sim.app.live import Frame
from market_sim.app.session import Session
from market_sim.app.setup import Setup
from market_sim.app.widgets import Box, Button, Card, Chart, Fact, Text
from market_sim.errors import InputError
from market_sim.results.sections import number, percent


def headline_facts(frame: Frame) -> list[Fact]:
    """The round, the rewards, and what limits them: the budget or the bound."""
    setup, totals, population = frame.setup, frame.totals, frame.setup.population
    length = f"of {population.rounds:,}" if population.rounds else "until the budget is spent"
    baseline, same = frame.baseline["reward"].iloc[-1], "spending" if setup.by_spending else "rounds"
    lead = f"{percent(totals['reward'] / baseline - 1, '+')} on the baseline" if baseline else ""
    facts = [
        Fact("Round", f"{frame.round:,}", length if frame.running else "the run has ended"),
        Fact("Reward", number(totals["reward"]), lead),
        Fact(
            "Baseline's reward", number(baseline), f"{setup.baseline.title}, same {same if frame.running else 'luck'}"
        ),
    ]
    if setup.mechanism.scheduler:
        bound = frame.history["bound"].iloc[-1]
        return [
            *facts,
            Fact("LP bound", number(bound), f"{percent(totals['reward'] / bound)} reached" if bound else ""),
        ]
    if math.isinf(population.budget):
        return [*facts, Fact("Paid", number(totals["paid"]), "there is no budget")]
    left = population.budget - totals["paid"]
    return [*facts, Fact("Budget left", number(left), f"of {number(population.budget)}", left / population.budget)]


def RewardCard(frame: Frame) -> None:
    note = "Both mechanisms meet the same arms and the same luck."
    if frame.setup.mechanism.scheduler:
        note = "The average so far, on the same luck. Only luck can take a schedule past the bound."
    with Card("Reward", note):
        Chart(reward(frame))


@solara.component
def WrongMarket(session: Session, wants_scheduler: bool) -> None:
    """Says why a view is empty, and offers a preset that fills it."""

    def fits(name: str) -> bool:
        try:
            return Setup.opening(session.presets[name]).mechanism.scheduler == wants_scheduler
        except InputError:
            return False

    preset = solara.use_memo(lambda: next(filter(fits, session.presets), None), [wants_scheduler])
    with Box("panel wide empty"):
        if wants_scheduler:
            Text("No arm in this market is ever blocked. Raise the longest delay to make servers of them.", "")
        else:
            Text("A scheduler reads no bid and pays nothing. Choose an auction as the mechanism.", "")
        if preset:
            Button(f"Open “{preset}”", lambda: session.choose_preset(preset), primary=True)
