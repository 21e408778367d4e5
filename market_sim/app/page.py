"""The whole page: controls on the left, and one view at a time on the right."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import solara

from market_sim.app.controls import Controls
from market_sim.app.presets import PRESETS
from market_sim.app.session import Session, use_session
from market_sim.app.transport import Transport
from market_sim.app.views.auction import AuctionView
from market_sim.app.views.audit import AuditView
from market_sim.app.views.be_an_arm import BeAnArmView
from market_sim.app.views.servers import ServersView
from market_sim.app.widgets import Box, Button, Text
from market_sim.app.work import explain
from market_sim.scenario import ScenarioLike

Views = Mapping[str, Callable[[Session], Any]]

VIEWS: Views = {"Auction": AuctionView, "Servers": ServersView, "Be an arm": BeAnArmView, "Audit": AuditView}

_STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")


@solara.component
def MarketApp(presets: Mapping[str, ScenarioLike] = PRESETS, views: Views = VIEWS, title: str = "market-sim") -> None:
    """It opens on the first preset. A view is drawn only once `session.frame.value` holds a frame."""
    session = use_session(presets)
    with Box("market-sim"):
        solara.Style(_STYLE)
        solara.Title(title)
        with Box("side"):
            Text(title, "", "h1")
            Controls(session)
        with Box("main"):
            Transport(session)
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
        if frame is not None:
            with Box("view" if frame.setup is setup else "view stale"):
                _Guarded(session, views[chosen]).key(chosen)


@solara.component
def _Guarded(session: Session, view: Callable[[Session], Any]) -> None:
    """A view that fails shows a message, and the rest of the page lives on."""
    error, clear = solara.use_exception()
    if error is None:
        view(session)
    else:
        Box("panel empty", [Text(f"This view failed. {explain(error)}", "problem"), Button("Try again", clear)])
