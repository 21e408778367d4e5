"""What the charts share."""

from collections.abc import Iterable, Sequence
from typing import Any

Option = dict[str, Any]

BLUE, PALE_BLUE, GREY, INK, ORANGE = "#0072B2", "#A9D3EC", "#B8BEC6", "#22272E", "#D55E00"
GRID = {"left": 66, "right": 24, "top": 34, "bottom": 44}
LEGEND = {"top": 0, "right": 8, "selectedMode": False, "itemWidth": 18, "itemHeight": 10}
_MOST_LEVEL_NAMES = 12


def x_axis(name: str, **more: Any) -> Option:
    return _axis(name, 26) | more


def y_axis(name: str, **more: Any) -> Option:
    return _axis(name, 52) | more


def _axis(name: str, gap: int) -> Option:
    return {
        "type": "value",
        "name": name,
        "nameLocation": "middle",
        "nameGap": gap,
        "axisLabel": {"hideOverlap": True},
        "axisLine": {"onZero": False},
        "splitLine": {"lineStyle": {"color": "#EEF0F3"}},
    }


def names_axis(names: Sequence[str], width: int, **label: Any) -> Option:
    labels = {"width": width, "overflow": "truncate", "fontSize": 11, "lineHeight": 14, **label}
    return {"type": "category", "data": list(names), "axisTick": {"show": False}, "axisLabel": labels}


def arms_axis(names: Sequence[str]) -> Option:
    """Arms along the bottom. Many names stand upright, and are thinned if they still do not fit."""
    if len(names) <= _MOST_LEVEL_NAMES:
        return names_axis(names, 70)
    return names_axis(names, 44, rotate=90, interval=0, hideOverlap=True, lineHeight=12)


def line(name: str, points: Iterable[Iterable[float]], colour: str, dashed: bool = False) -> Option:
    style = {"width": 2, "type": "dashed" if dashed else "solid"}
    data = [list(point) for point in points]
    return {"type": "line", "name": name, "data": data, "color": colour, "symbol": "none", "lineStyle": style}


def rule(label: str, **place: float) -> Option:
    """A dashed line across a chart, at an `xAxis` or a `yAxis` value."""
    return {
        "silent": True,
        "symbol": "none",
        "precision": 12,
        "lineStyle": {"color": INK, "type": "dashed"},
        "label": {"formatter": label, "color": INK},
        "data": [place],
    }
