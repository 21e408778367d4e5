"""The Auction view: who wins, what they are paid, and what the platform has learnt."""

import solara

from market_sim.app.charts import auction as charts
from market_sim.app.live import Frame
from market_sim.app.session import Session
from market_sim.app.views.shared import RewardCard, WrongMarket, headline_facts
from market_sim.app.widgets import Box, Card, Chart, Facts, Text
from market_sim.results.sections import counted


@solara.component
def AuctionView(session: Session) -> None:
    frame = session.frame.value
    if frame.setup.mechanism.scheduler:
        WrongMarket(session, wants_scheduler=False)
        return
    with Box("cards thirds"):
        Facts(*headline_facts(frame))
        _Ranking(frame)
        RewardCard(frame)
        tried = frame.arms[frame.arms["pulls"] > 0]
        error = f" They are off by {(tried['estimate'] - tried['mean']).abs().mean():.2g} on average." * (
            len(tried) > 0
        )
        with Card("Estimates", f"Dots grow with pulls, and close on the line.{error}"):
            Chart(charts.estimates(frame))
        with Card("Payoff by strategy", "Payments less costs. A dot is an arm, and a bar is their mean."):
            Chart(charts.payoff_by_strategy(frame))


def _Ranking(frame: Frame) -> None:
    auction = frame.auction
    if frame.round == 0 or auction is None:
        with Card("The auction", wide=True), Box("empty"):
            Text(f"Each round the arms bid, and the platform hires {frame.setup.population.winners} of them.", "")
            Text("Press Play, or One round, to see who wins and what they are paid.", "")
        return
    note = "The highest scores win. In most auctions, a score is the reward hoped for, divided by the bid."
    if auction.scores is None:
        note = f"{counted(len(auction.payments), 'arm')} hired, and not by score, as when a mechanism explores."
    if len(auction.order) > charts.MOST_RANKED:
        note += f" The {charts.MOST_RANKED} nearest the cut are shown."
    with Card(f"The auction in round {auction.number:,}", note, wide=True):
        Chart(charts.ranking(auction, frame.setup.population), height=290)
