"""The charts of the Servers view."""

import numpy as np
import pandas as pd

from market_sim.app.charts.parts import BLUE, GRID, Option, arms_axis, names_axis, x_axis, y_axis
from market_sim.app.live import SCHEDULE_ROUNDS, Frame
from market_sim.plots.palette import SERVER_STATES
from market_sim.plots.runs import IDLE, server_states
from market_sim.results.sections import counted, number, percent

MOST_SERVERS = 30


def shown_servers(frame: Frame) -> pd.DataFrame:
    """The best means first, in an order that never changes during a run."""
    population = frame.setup.population
    return frame.arms.assign(delay=population.average_delays).nlargest(MOST_SERVERS, "mean")


def schedule(frame: Frame) -> Option:
    servers, first = shown_servers(frame), max(frame.round - SCHEDULE_ROUNDS + 1, 1)
    names = servers["arm"].tolist()
    states = server_states(frame.pulls, names, first, frame.round)
    # Idle cells are the background: most are idle, and each cell costs time to draw.
    cells = [[column, row, int(states[row, column])] for row, column in np.argwhere(states != IDLE).tolist()]
    rounds = [f"{round:,}" for round in range(first, first + SCHEDULE_ROUNDS)]
    pieces = [
        {"value": state, "label": label, "color": colour} for state, (label, colour) in enumerate(SERVER_STATES.items())
    ][::-1]
    lines = {"splitLine": {"show": True, "interval": 0, "lineStyle": {"color": "white"}}}
    terms = [f"mean {server.mean:.2f}, delay {server.delay:.3g}" for server in servers.itertuples()]
    bare = {"axisLine": {"show": False}, "axisTick": {"show": False}}
    rows = {"inverse": True, **bare}
    return {
        "grid": GRID
        | {"left": 76, "right": 130, "show": True, "backgroundColor": SERVER_STATES["idle"], "borderWidth": 0},
        "visualMap": {"type": "piecewise", "pieces": pieces, "orient": "horizontal", "top": 0, "right": 130}
        | {"selectedMode": False, "hoverLink": False},
        "xAxis": x_axis("round", type="category", data=rounds, axisLabel={"interval": 7}) | bare | lines,
        "yAxis": [names_axis(names, 10) | rows | lines, names_axis(terms) | rows],
        "series": [
            {"type": "heatmap", "data": cells, "silent": True, "progressive": 0, "itemStyle": {"borderColor": "white"}}
        ],
    }


def utilisation(frame: Frame) -> Option:
    servers = shown_servers(frame)
    bars = [
        {
            "value": 100 * server.utilisation,
            "tip": f"{server.arm}\nmean {number(server.mean)}, delay {number(server.delay)}\n"
            f"{counted(server.pulls, 'pull')}, busy {percent(server.utilisation)}",
        }
        for server in servers.itertuples()
    ]
    return {
        "grid": GRID | {"top": 14, "bottom": 58},
        "xAxis": arms_axis(servers["arm"].tolist()),
        "yAxis": y_axis("% of rounds busy", min=0, max=100),
        "series": [{"type": "bar", "data": bars, "color": BLUE, "barMaxWidth": 44}],
    }
