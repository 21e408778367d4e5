"""The Over time view: arms that come and go, and quality that changes."""

import solara

from market_sim.app.charts import over_time as charts
from market_sim.app.charts.parts import ROW_HEIGHT
from market_sim.app.market.live import Frame
from market_sim.app.session import Session
from market_sim.app.views.shared import RewardCard, WrongMarket, headline_facts
from market_sim.app.widgets import Box, Card, Chart, Facts, Text


@solara.component
def OverTimeView(session: Session) -> None:
    """Who is there in the `session`'s market, and how each arm's quality moves: `OverTimeView(session)`."""
    frame = session.frame.value
    if not frame.setup.changes:
        why = "The same arms stay throughout, with the same means. See the settings under “Change over time”."
        WrongMarket(session, why, lambda setup: setup.changes)
        return
    population = frame.setup.population
    note = "Each column is one round, and they are evenly spaced over the run so far."
    if len(population) > charts.MOST_ARMS:
        note += f" {charts.MOST_ARMS} of the {len(population):,} arms are shown."
    height = 70 + ROW_HEIGHT * min(len(population), charts.MOST_ARMS)
    with Box("cards"):
        Facts(*headline_facts(frame))
        if not frame.moments:
            Box("panel wide empty", [Text("Press Play, or Run to the end, to see the market change.", "")])
            return
        if population.world.defines("open"):
            with Card("True quality", f"The platform cannot see this. {note}", wide=True):
                Chart(charts.true_means(frame), height)
        with Card("Who is there", note, wide=True):
            _Key(frame)
            Chart(charts.who_is_there(frame), height)
        RewardCard(frame, wide=True)


def _Key(frame: Frame) -> None:
    seen = {status for moment in frame.moments for status in moment.statuses.tolist()}
    with Box("key"):
        for status in filter(seen.__contains__, charts.COLOURS):
            solara.v.Html(tag="span", style_=f"--colour: {charts.COLOURS[status]}", children=[status.words])
