"""Charts with several panels side by side."""

from collections.abc import Callable, Mapping
from typing import Any

from market_sim.report import Chart

_PANEL_WIDTH, _LEGEND_WIDTH, _HEIGHT = 3.3, 1.6, 3.5


def side_by_side(name: str, caption: str, panels: Mapping[str, Callable[..., Any]]) -> Chart:
    """One panel for each title and drawing function. They share the last one's legend."""

    def draw(ax: Any) -> None:
        for (title, plot), own in zip(panels.items(), ax, strict=True):
            plot(ax=own)
            own.set_title(title, fontsize=11)
            if own is not ax[-1] and own.get_legend():
                own.get_legend().remove()

    width = _PANEL_WIDTH * len(panels) + _LEGEND_WIDTH
    return Chart(name, caption, draw, (1, len(panels)), (width, _HEIGHT))
