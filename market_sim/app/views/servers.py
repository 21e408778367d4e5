"""The Servers view: who is pulled, blocked or idle, and what the schedule earns."""

import solara

from market_sim.app.charts import servers as charts
from market_sim.app.session import Session
from market_sim.app.views.shared import RewardCard, WrongMarket, headline_facts
from market_sim.app.widgets import Box, Card, Chart, Facts


@solara.component
def ServersView(session: Session) -> None:
    """The schedule of the `session`'s servers, and how busy each is: `ServersView(session)`."""
    frame = session.frame.value
    population = frame.setup.population
    if not frame.setup.has_servers:
        why = "No arm in this market is ever blocked. Raise the delay to make servers of them."
        WrongMarket(session, why, lambda setup: setup.mechanism.scheduler)
        return
    note = "A server that is pulled cannot be pulled again until its delay is over. The best means are on top."
    if len(population) > charts.MOST_SERVERS:
        note += f" The best {charts.MOST_SERVERS} of {len(population):,} are shown."
    with Box("cards"):
        Facts(*headline_facts(frame))
        with Card("The schedule", note, wide=True):
            Chart(charts.schedule(population, frame.pulls, frame.round), charts.schedule_height(population))
        RewardCard(frame)
        with Card("Utilisation", "The share of rounds in which each server was pulled or blocked."):
            Chart(charts.utilisation(frame), charts.UTILISATION_HEIGHT)
