"""Our charts as components for Mesa's own `SolaraViz`. Each takes a `MarketModel`."""

import solara
from mesa.visualization.utils import update_counter

from market_sim.abm.model import MarketModel
from market_sim.app.charts import auction, servers
from market_sim.app.market.rounds import AuctionRound
from market_sim.app.widgets import Chart, Text
from market_sim.errors import InputError


def _Titled(title: str, *parts: object) -> None:
    solara.Column([Text(title, "", "h3"), *parts], style="background: white; color: #22272e; width: 100%")


@solara.component
def AuctionChart(model: MarketModel) -> None:
    """The `model`'s last round: the arms by score, with the cut and each bid, cost and payment.

    Example:
        SolaraViz(ms.MarketModel(), components=[AuctionChart])
    """
    update_counter.get()
    shown: list[AuctionRound] = solara.use_memo(list, [model])
    if model.round and not model.run.state.clock["ended"]:  # the round that the budget can't pay leaves its own bids
        shown[:] = [AuctionRound.just_played(model.run)]
    if model.platform.mechanism.scheduler:
        _Titled("The auction", Text("A scheduler reads no bid and pays nothing."))
    elif not shown:
        _Titled("The auction", Text("Step or play, to see who wins." if model.running else "The run has ended."))
    else:
        chart = Chart(auction.ranking(shown[0], model.run.population), auction.RANKING_HEIGHT)
        _Titled(f"The auction in round {shown[0].number:,}", chart)


@solara.component
def ServersChart(model: MarketModel) -> None:
    """The last rounds of a `model` that keeps a ledger: each server as pulled, blocked or idle.

    Example:
        model = ms.MarketModel(delay=[1, 4], ledger=True)
        SolaraViz(model, components=[ServersChart], model_params={"delay": [1, 4], "ledger": True})
    """
    update_counter.get()
    population = model.run.population
    try:
        chart = Chart(servers.schedule(population, model.ledger, model.round), servers.schedule_height(population))
    except InputError as error:
        chart = Text(str(error))
    _Titled("The schedule", chart)
