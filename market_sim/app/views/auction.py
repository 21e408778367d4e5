"""The Auction view: who wins, what they are paid, and what the platform has learnt."""

import solara

from market_sim.app.charts import auction as charts
from market_sim.app.market.live import Frame
from market_sim.app.market.presence import Status
from market_sim.app.market.rounds import AuctionRound
from market_sim.app.session import Session
from market_sim.app.views.shared import NoAuction, RewardCard, headline_facts
from market_sim.app.widgets import Box, Card, Chart, Facts, Table, Text
from market_sim.results.words import counted


@solara.component
def AuctionView(session: Session) -> None:
    """The last round of the `session`'s auction, and how the run has gone so far: `AuctionView(session)`."""
    frame = session.frame.value
    if frame.setup.mechanism.scheduler:
        NoAuction(session)
        return
    auction = frame.auction if frame.round else None
    with Box("cards thirds"):
        Facts(*headline_facts(frame))
        _Ranking(frame, auction)
        RewardCard(frame)
        _Estimates(frame)
        _Gains(frame)
        if auction:
            _RoundTable(frame, auction)


def _Ranking(frame: Frame, auction: AuctionRound | None) -> None:
    if auction is None:
        winners = frame.setup.population.winners
        with Card("The auction", wide=True), Box("empty"):
            Text(f"Each round the arms bid their prices, and the platform hires {winners} of them.", "")
            Text("It learns how good an arm is only by hiring it, and cannot see what the job costs the arm.", "")
            Text("Press Play, or One round, to see who wins and what they are paid.", "")
        return
    note = "The highest scores win. In most auctions, a score is the reward hoped for, divided by the bid."
    if not auction.payments:
        note = "Nobody was hired."
    elif not auction.by_score:
        note = f"{counted(len(auction.payments), 'arm')} hired, and not by score, as when a mechanism explores."
    if len(auction.order) > charts.MOST_RANKED:
        note += f" The {charts.MOST_RANKED} nearest the cut are shown."
    with Card(f"The auction in round {auction.number:,}", note, wide=True):
        if auction.order:
            Chart(charts.ranking(auction, frame.setup.population), charts.RANKING_HEIGHT)
        else:
            Box("empty low", [Text("No arm made a bid in this round. The table below says why.", "")])


def _Estimates(frame: Frame) -> None:
    tried, note = frame.arms[frame.arms["pulls"] > 0], "Each arm's average reward so far. Dots grow with pulls."
    if len(tried):
        note += f" They are {round((tried['estimate'] - tried['mean']).abs().mean(), 4):g} off the truth on average."
    with Card("Estimates", note):
        Chart(charts.estimates(frame))


def _Gains(frame: Frame) -> None:
    liars = frame.arms[frame.arms["strategy"] != "truthful"]
    note = "Each strategy's payoff, less what the same arms would earn if they were all honest. A dot is an arm."
    with Card("Does lying pay?", note if len(liars) else ""):
        if liars.empty:
            Box("empty low", [Text("Every arm bids its cost. Move a slider under “Bidding” to have some lie.", "")])
            return
        Chart(charts.gain_by_strategy(liars.dropna(subset="gain")))
        if unknown := liars.loc[liars["gain"].isna(), "strategy"].unique().tolist():
            Text(f"Not known for {', '.join(unknown)}: the run in which those arms are honest failed.", "problem")


def _RoundTable(frame: Frame, auction: AuctionRound) -> None:
    arms, bidders = frame.arms, set(auction.order)
    columns = {
        "Arm": arms["arm"].tolist(),
        "Strategy": arms["strategy"].tolist(),
        "Outcome": [Status(status).words for status in auction.statuses],
        "Score": auction.scores,
        "Cost": arms["cost"].tolist(),
        "Bid": [bid if arm in bidders else None for arm, bid in enumerate(auction.bids.tolist())],
        "Payment": [auction.payments.get(arm) for arm in range(len(arms))],
        "True mean": arms["mean"].tolist(),
        "Estimate": arms["estimate"].where(arms["pulls"] > 0).tolist(),
        "Pulls": arms["pulls"].tolist(),
        "Payoff": arms["payoff"].tolist(),
    }
    order = auction.order + [arm for arm in range(len(arms)) if arm not in bidders]
    note = "Click a heading to sort. Pulls and payoff (payments less costs) are for the run so far."
    with Card(f"The arms in round {auction.number:,}", note, wide=True):
        Table(list(columns), ([column[arm] for column in columns.values()] for arm in order))
