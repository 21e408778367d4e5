"""A page for one lesson, made from the app's components. Copy it, change it, and run it with:

solara run scenarios/app.py --production --no-open --no-check-version --host 127.0.0.1
"""

import solara

from market_sim.app import AuctionView, BeAnArmView, Card, Chart, MarketApp, Session, keep_local

keep_local()

workers = {
    "arm": ["Ada", "Ben", "Cai", "Dee", "Eli", "Fay"],
    "mean": [0.9, 0.8, 0.7, 0.6, 0.5, 0.3],
    "cost": [0.6, 0.3, 0.35, 0.4, 0.45, 0.2],
}
# A preset is a scenario: its keys, its file, or an `ms.Scenario`. The page says what is wrong with the first two.
lesson = {"winners": 2, "budget": 3000, "max_cost": 1, "arms": {"table": workers, "rewards": "bernoulli"}}
presets = {
    "Six honest workers": lesson,
    "Cai inflates": lesson | {"strategies": [{"name": "inflating", "factor": 1.3, "arms": ["Cai"]}]},
}


@solara.component
def JobsView(session: Session) -> None:
    """A view of your own. Reading the frame redraws it as the market plays."""
    arms = session.frame.value.arms
    with Card("Who gets the work?", "Jobs given to each worker so far."):
        Chart({
            "xAxis": {"type": "category", "data": arms["arm"].tolist()},
            "yAxis": {"type": "value", "name": "jobs"},
            "series": [{"type": "bar", "data": arms["pulls"].tolist()}],
        })  # fmt: skip


@solara.component
def Page() -> None:
    MarketApp(presets, {"Auction": AuctionView, "Jobs": JobsView, "Be an arm": BeAnArmView}, title="Hiring workers")
