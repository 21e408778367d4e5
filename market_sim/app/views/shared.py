"""What the views share."""

import math
from collections.abc import Callable

import solara

from market_sim.app.charts.reward import reward
from market_sim.app.market.live import Frame
from market_sim.app.session import Session
from market_sim.app.settings.setup import Setup
from market_sim.app.widgets import Box, Button, Card, Chart, Fact, Text
from market_sim.errors import InputError
from market_sim.results.words import number, percent


def headline_facts(frame: Frame) -> list[Fact]:
    """The round, the rewards, and what limits them: the budget or the bound."""
    setup, totals, budget = frame.setup, frame.totals, frame.setup.population.budget
    baseline = frame.baseline["reward"].iloc[-1]
    lead = f"{percent(totals['reward'] / baseline - 1, '+')} on the baseline" if baseline > 0 else ""
    facts = [
        Fact("Round", f"{frame.round:,}", _length(frame)),
        Fact("Reward", number(totals["reward"]), lead),
        Fact("Baseline's reward", number(baseline), f"{setup.baseline.title}, {_compared_at(frame)}"),
    ]
    if setup.mechanism.scheduler:
        bound = frame.history["bound"].iloc[-1]
        reached = f"{percent(totals['reward'] / bound)} reached" if bound > 0 else ""
        return [*facts, Fact("LP bound", number(bound), "none holds for this market" if math.isnan(bound) else reached)]
    if math.isinf(budget):
        return [*facts, Fact("Spent", number(totals["paid"]), "there is no budget")]
    return [*facts, Fact("Spent", number(totals["paid"]), f"of {number(budget)}", totals["paid"] / budget)]


def _length(frame: Frame) -> str:
    rounds, is_sure = frame.length
    if not frame.running:
        return "the run has stopped" if frame.problem else "the run has ended"
    if not frame.round < rounds < math.inf:
        return "until the budget is spent"
    return f"of {rounds:,.0f}" if is_sure else f"of about {max(float(f'{rounds:.2g}'), frame.round):,.0f}"


def _compared_at(frame: Frame) -> str:
    baseline, along = frame.baseline.iloc[-1], "paid" if frame.setup.by_spending else "round"
    if frame.baseline_problem:
        return "which has stopped"
    has_ended = baseline[along] < frame.totals[along] * (1 - 1e-9)
    if has_ended or not (frame.running or frame.problem):
        return "whole run"
    return "same spending" if frame.setup.by_spending else "same rounds"


def RewardCard(frame: Frame, wide: bool = False) -> None:
    note = "Both mechanisms meet the same arms and the same luck."
    if frame.setup.mechanism.scheduler:
        note = "The average so far, on the same luck. Only luck can take a schedule past the bound."
    with Card("Reward", note, wide):
        if frame.baseline_problem:
            Text(f"The baseline stopped. {frame.baseline_problem}", "problem")
        Chart(reward(frame))


@solara.component
def WrongMarket(session: Session, why: str, suits: Callable[[Setup], bool]) -> None:
    """Says why a view is empty, and offers a preset that fills it."""

    def fits(name: str) -> bool:
        try:
            return suits(Setup.opening(session.presets[name]))
        except InputError:
            return False

    preset = solara.use_memo(lambda: next(filter(fits, session.presets), None), [why])
    with Box("panel wide empty"):
        Text(why, "")
        if preset:
            Button(f"Open “{preset}”", lambda: session.choose_preset(preset), primary=True)


def NoAuction(session: Session) -> None:
    why = "A scheduler reads no bid and pays nothing. Choose an auction as the mechanism."
    WrongMarket(session, why, lambda setup: not setup.mechanism.scheduler)
