"""What the charts share."""

from collections.abc import Iterable, Sequence
from typing import Any

Option = dict[str, Any]

BLUE, PALE_BLUE, GREY, INK, ORANGE, RED = "#0072B2", "#A9D3EC", "#B8BEC6", "#22272E", "#D55E00", "#B3261E"
GRID = {"left": 58, "right": 24, "top": 34, "bottom": 44}
LEGEND = {"top": 0, "right": 8, "selectedMode": False, "itemWidth": 18, "itemHeight": 10}
_MOST_LEVEL_LETTERS = 30


def x_axis(name: str, **more: Any) -> Option:
    return _axis(name, 26) | more


def y_axis(name: str, **more: Any) -> Option:
    return _axis(name, 44) | more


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


def names_axis(names: Sequence[str], longest: int = 40, **label: Any) -> Option:
    """Names that are too long are cut short. A tooltip has them whole."""
    shown = [name if len(name) <= longest else f"{name[: longest - 1]}…" for name in names]
    labels = {"fontSize": 11, "interval": 0, "hideOverlap": True, **label}
    return {"type": "category", "data": shown, "axisTick": {"show": False}, "axisLabel": labels}


def arms_axis(names: Sequence[str]) -> Option:
    """Arms along the bottom. Names stand upright where they would not fit side by side."""
    if len(names) * max(map(len, names), default=0) <= _MOST_LEVEL_LETTERS:
        return names_axis(names)
    return names_axis(names, 8, rotate=90)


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
