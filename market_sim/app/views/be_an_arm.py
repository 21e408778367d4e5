"""The Be an arm view: drag one arm's bid, and see what it earns in a round and over the run."""

from collections.abc import Callable, Mapping

import numpy as np
import solara

from market_sim.analyses.reruns import ROUNDING
from market_sim.app import lies
from market_sim.app.charts.lies import payoff_by_bid
from market_sim.app.live import Frame
from market_sim.app.session import Session
from market_sim.app.setup import Setup
from market_sim.app.views.shared import WrongMarket
from market_sim.app.widgets import Box, Button, Card, Chart, Choice, Fact, Facts, Slider, Text
from market_sim.app.work import explain
from market_sim.results.sections import number


@solara.component
def BeAnArmView(session: Session) -> None:
    setup, name = session.frame.value.setup, session.arm.value
    if setup.mechanism.scheduler:
        WrongMarket(session, wants_scheduler=False)
        return
    names = setup.population.names
    _Arm(session, setup, names.index(name) if name in names else lies.telling_arm(setup))


@solara.component
def _Arm(session: Session, setup: Setup, arm: int) -> None:
    population, bids = setup.population, lies.slider_bids(setup)
    cost, mean = float(population.costs[arm]), population.average_means[arm]
    chosen, choose = solara.use_state(dict[tuple[int, float], float]())
    bid = min(chosen.get((arm, cost), cost), population.max_cost)  # it outlives a change of mechanism

    def set_bid(bid: float) -> None:
        choose({(arm, cost): bid})

    with Box("cards"):
        note = (
            "Drag your bid, and compare the two charts. The other arms bid as before; the live market is not changed."
        )
        with Card("Would you lie about your cost?", note, wide=True), Box("bidding"):
            hint = f"cost {number(cost)}, mean {number(mean)}"
            names = [("", population.names)]
            Choice(
                label="You are arm", value=population.names[arm], groups=names, hint=hint, event_choose=session.arm.set
            )
            Slider(
                label="Your bid",
                stops=list(map(number, bids)),
                position=int(np.abs(np.array(bids) - bid).argmin()),
                shown=number(bid),
                live=True,
                event_move=lambda stop: set_bid(bids[stop]),
            )
            Button("Bid my cost", lambda: set_bid(cost))
        _ThisRound(session.frame.value, arm, cost, bid)
        _WholeRun(session, setup, arm, cost, bid)


def _ThisRound(frame: Frame, arm: int, cost: float, bid: float) -> None:
    auction, max_cost = frame.auction, frame.setup.population.max_cost
    note = "The past is fixed, so your bid changes only this round."
    if frame.round == 0:
        note += " A preview, until you play."
    with Card(f"In round {auction.number:,}" if auction else "In one round", note):
        if auction is None or not auction.replay.board.available[arm]:
            Box("empty", [Text("You make no bid in this round, as you are blocked. Play one more.", "")])
            return
        try:
            payoffs = lies.round_payoffs(auction, arm, cost, [*lies.slider_bids(frame.setup), cost, bid])
        except Exception as error:  # a plug-in may fail on a bid that it never met in the run
            Text(explain(error), "problem")
            return
        _Payoffs("in this round", payoffs, cost, bid, max_cost, ROUNDING * max_cost)


@solara.component
def _WholeRun(session: Session, setup: Setup, arm: int, cost: float, bid: float) -> None:
    runs = solara.use_memo(lambda: lies.WholeRuns(setup, arm), [setup, arm])

    def rerun() -> Callable[[], None]:
        session.start("lies", lambda _: runs.fill(bid))
        return lambda: session.cancel("lies")

    solara.use_effect(rerun, [runs, bid])
    work = session.watch("lies")
    with Card("Over the whole run", "You hold this bid from the first round to the last, on the same luck."):
        if work and work.problem:
            Text(work.problem, "problem")
        else:
            complete = runs.complete  # read first, as the payoffs may grow meanwhile
            _Payoffs("over the run", runs.payoffs, cost, bid, setup.population.max_cost, runs.allowance, complete)


def _Payoffs(
    when: str,
    payoffs: Mapping[float, float],
    cost: float,
    bid: float,
    max_cost: float,
    allowance: float,
    complete: bool = True,
) -> None:
    own, honest = payoffs.get(bid, np.nan), payoffs.get(cost, np.nan)
    gain = 0.0 if abs(own - honest) <= allowance else own - honest
    Facts(Fact("Your payoff", number(own)), Fact("If honest", number(honest)), Fact("Gain", number(gain, "+")))
    Chart(payoff_by_bid(payoffs, cost, bid, max_cost, allowance), height=340)
    best = max(payoffs, key=payoffs.__getitem__, default=cost)
    if not complete:
        Text("Rerunning the market with other bids…", "verdict")
    elif payoffs[best] - honest > allowance:
        Text(
            f"Lying pays {when} (shaded): bidding {number(best)} gains {number(payoffs[best] - honest)}.", "verdict bad"
        )
    else:
        Text(f"No bid tried beats your cost {when}.", "verdict good")
