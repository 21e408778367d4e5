"""The whole page: controls on the left, and one view at a time on the right."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import solara

from market_sim.app.controls import Controls
from market_sim.app.files import Matching
from market_sim.app.presets import PRESETS
from market_sim.app.session import Session, use_session
from market_sim.app.settings.setup import Setup
from market_sim.app.transport import Transport
from market_sim.app.views.auction import AuctionView
from market_sim.app.views.audit import AuditView
from market_sim.app.views.be_an_arm import BeAnArmView
from market_sim.app.views.over_time import OverTimeView
from market_sim.app.views.servers import ServersView
from market_sim.app.widgets import Box, Button, Text
from market_sim.app.work import explain
from market_sim.scenario import ScenarioLike

Views = Mapping[str, Callable[[Session], Any]]

VIEWS: Views = {
    "Auction": AuctionView,
    "Servers": ServersView,
    "Over time": OverTimeView,
    "Be an arm": BeAnArmView,
    "Audit": AuditView,
}

_ABOUT = "An arm is a worker, a server or anything else that can be hired. A job for it, or pull, yields a reward."

_STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")


@solara.component
def MarketApp(presets: Mapping[str, ScenarioLike] = PRESETS, views: Views = VIEWS, title: str = "market-sim") -> None:
    """The whole page.

    Args:
        presets: Scenarios by name. The page opens on the first.
        views: Components by their tab's name. Each takes a `Session`, and is drawn once that has a frame.
        title: The page's heading.

    Example:
        @solara.component
        def Page():
            MarketApp({"Small": {"winners": 3, "arms": {"count": 10}}}, {"Auction": AuctionView})
    """
    session = use_session(presets)
    with Box("market-sim"):
        solara.Style(_STYLE)
        solara.Title(title)
        with Box("side"):
            Text(title, "", "h1")
            Controls(session)
        with Box("main"):
            Transport(session)
            Matching(session)
            _Tabs(session, views)


@solara.component
def _Tabs(session: Session, views: Views) -> None:
    chosen, choose = solara.use_state(next(iter(views)))
    setup, frame = session.draft.value.setup, session.frame.value

    def follow_the_market() -> None:
        fitting = ServersView if setup.mechanism.scheduler else AuctionView
        if setup.mechanism.scheduler or (views[chosen] is ServersView and not setup.has_servers):
            choose(next((name for name in views if views[name] is fitting), chosen))

    solara.use_effect(follow_the_market, [setup if setup.mechanism.scheduler else setup.has_servers])
    with Box(""):
        with Box("tabs"):
            for name in views:
                solara.Button(name, on_click=partial(choose, name), text=True, classes=["chosen"] * (name == chosen))
        _Notes(setup)
        if frame is not None:
            with Box("view" if frame.setup.population is setup.population else "view stale"):
                _Guarded(session, views[chosen]).key(chosen)


def _Notes(setup: Setup) -> None:
    """The notes on the user's own data stand out, as they say what was left out or changed."""
    if setup.scenario.arms.drawn:
        Text(" ".join([_ABOUT, *setup.notes]), "note about")
    else:
        Box("about", [Text(_ABOUT), Box("notes", [Text(note, "", "li") for note in setup.notes], "ul")])


@solara.component
def _Guarded(session: Session, view: Callable[[Session], Any]) -> None:
    """A view that fails shows a message, and the rest of the page lives on."""
    error, clear = solara.use_exception()
    if error is None:
        view(session)
    else:
        Box("panel empty", [Text(f"This view failed. {explain(error)}", "problem"), Button("Try again", clear)])
