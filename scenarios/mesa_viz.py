"""The market in Mesa's own page. Copy it, change it, and run it with:

solara run scenarios/mesa_viz.py --production --no-open --no-check-version --host 127.0.0.1
"""

import solara
from mesa.visualization import Slider, SolaraViz, make_plot_component

import market_sim as ms
from market_sim.app import AuctionChart, ServersChart, keep_local

keep_local()

# Press Reset after a change. Any key of a scenario or of its arms can go here, and so can a strategy's share.
fixed = {"budget": 5000, "ledger": True}
sliders = {
    "count": Slider("Arms", 12, 8, 20),
    "winners": Slider("Winners a round", 3, 1, 6),
    "delay": Slider("Delay", 2, 1, 5),
    "inflating": Slider("Share that inflates", 0.0, 0.0, 1.0, 0.25),
    "rng": Slider("Seed", 1, 0, 20),
}
mechanism = {"type": "Select", "label": "Mechanism", "value": "aucb", "values": ["aucb", "learn-then-commit", "random"]}


def first_model() -> ms.MarketModel:
    chosen = {key: slider.value for key, slider in sliders.items()}
    return ms.MarketModel(mechanism=mechanism["value"], **chosen, **fixed)


@solara.component
def Page() -> None:
    SolaraViz(
        solara.use_memo(first_model, []),  # one for each browser
        components=[AuctionChart, ServersChart, make_plot_component(["reward", "paid"])],
        model_params={"mechanism": mechanism, **sliders, **fixed},
        name="market-sim",
    )
