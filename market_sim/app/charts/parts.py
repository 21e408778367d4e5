"""What the charts share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

Option = dict[str, Any]

BLUE, PALE_BLUE, GREY, INK, ORANGE, RED = "#0072B2", "#A9D3EC", "#B8BEC6", "#22272E", "#D55E00", "#B3261E"
GRID = {"left": 58, "right": 24, "top": 34, "bottom": 44}
LEGEND = {"top": 0, "right": 8, "selectedMode": False, "itemWidth": 18, "itemHeight": 10}
ROW_HEIGHT = 14
_LONGEST_NAME = 26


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


def shortened(name: str) -> str:
    """A long name loses its middle, as names that begin alike mostly differ at the end. A tooltip has it whole."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def category_axis(labels: Sequence[str], **label: Any) -> Option:
    look = {"fontSize": 11, "interval": 0, "hideOverlap": True, **label}
    return {"type": "category", "data": list(labels), "axisTick": {"show": False}, "axisLabel": look}


def arms_axis(names: Iterable[str]) -> Option:
    """Arms along the bottom. The chart grows to hold their names, so its grid needs a `height`."""
    return category_axis(list(map(shortened, names))) | {"holdsNames": True}


def heat_map(
    rounds: Sequence[int], names: Sequence[str], cells: np.ndarray, tips: Sequence[str], scale: Option
) -> Option:
    """Arms by rounds. `cells` is [arm, round], `tips` has one for each arm, and `scale` is ECharts' `visualMap`."""
    bare = {"axisLine": {"show": False}, "axisTick": {"show": False}}
    labels = [f"{round:,}" for round in rounds]
    words = {piece["value"]: piece["label"] for piece in scale.get("pieces", ())}
    series = {
        "type": "heatmap",
        "data": [[column, row, cell] for row, line in enumerate(cells.tolist()) for column, cell in enumerate(line)],
        "tips": {"rows": list(tips), "columns": [f"round {label}" for label in labels], "values": words},
        "progressive": 0,
        "itemStyle": {"borderColor": "white", "borderWidth": 0.5},
    }
    return {
        "grid": {"left": 4, "right": 16, "top": 30, "bottom": 24, "containLabel": True},
        "visualMap": {"orient": "horizontal", "top": 0, "right": 12, "padding": 2, "hoverLink": False} | scale,
        "xAxis": x_axis("round", type="category", data=labels) | bare,
        "yAxis": [category_axis(list(map(shortened, names))) | bare | {"inverse": True}],
        "series": [series],
    }


def key(colours: Iterable[tuple[int, str, str]]) -> Option:
    """A heat map's scale, from each value with its words and its colour."""
    pieces = [{"value": value, "label": label, "color": colour} for value, label, colour in colours]
    return {"type": "piecewise", "pieces": pieces, "selectedMode": False, "itemWidth": 12, "itemHeight": 12}


def line(name: str, points: Iterable[Iterable[float]], colour: str, dashed: bool = False) -> Option:
    style = {"width": 2, "type": "dashed" if dashed else "solid"}
    data = [list(point) for point in map(tuple, points) if np.isfinite(point).all()]
    return {"type": "line", "name": name, "data": data, "color": colour, "symbol": "none", "lineStyle": style}


def rule(label: str, align: str, **place: float) -> Option:
    """A dashed line across a chart, at an `xAxis` or a `yAxis` value."""
    return {
        "silent": True,
        "symbol": "none",
        "precision": 12,
        "lineStyle": {"color": INK, "type": "dashed"},
        "label": {"formatter": label, "color": INK, "align": align},
        "data": [place],
    }
