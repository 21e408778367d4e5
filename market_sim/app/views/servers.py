"""The Servers view: who is pulled, blocked or idle, and what the schedule earns."""

import solara

from market_sim.app.charts import servers as charts
from market_sim.app.session import Session
from market_sim.app.views.shared import RewardCard, WrongMarket, headline_facts
from market_sim.app.widgets import Box, Card, Chart, Facts


@solara.component
def ServersView(session: Session) -> None:
    frame = session.frame.value
    if not frame.setup.has_servers:
        WrongMarket(session, wants_scheduler=True)
        return
    note = "A server that is pulled cannot be pulled again until its delay is over. The best means are on top."
    if len(frame.arms) > charts.MOST_SERVERS:
        note += f" The best {charts.MOST_SERVERS} of {len(frame.arms):,} are shown."
    with Box("cards"):
        Facts(*headline_facts(frame))
        with Card("The schedule", note, wide=True):
            Chart(charts.schedule(frame), height=130 + 14 * min(len(frame.arms), charts.MOST_SERVERS))
        RewardCard(frame)
        with Card("Utilisation", "The share of rounds in which each server was pulled or blocked."):
            Chart(charts.utilisation(frame))
