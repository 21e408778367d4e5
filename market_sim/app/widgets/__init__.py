"""Small Vue components. Each shows what it is given as text, never as markup."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import solara

from market_sim.results.words import number


@solara.component_vue("choice.vue")
def Choice(
    label: str, value: str, groups: list[Any], event_choose: Callable[[str], None], hint: str = "", problem: str = ""
) -> None:
    """A menu. `groups` holds (heading, options) pairs, and a heading may be empty."""


@solara.component_vue("entry.vue")
def Entry(
    label: str,
    value: str,
    event_enter: Callable[[str], None],
    answer: int = 0,
    hint: str = "",
    problem: str = "",
    disabled: bool = False,
    blank: str = "none",
) -> None:
    """A box to type in. What was typed shows as pending until `answer` changes. `blank` is what empty means."""


@solara.component_vue("slider.vue")
def Slider(
    label: str,
    stops: list[str],
    position: int,
    event_move: Callable[[int], None],
    shown: str = "",
    live: bool = False,
    hint: str = "",
    problem: str = "",
) -> None:
    """A slider over labelled stops. It reports when it is let go, and while it is dragged if it is `live`."""


@solara.component_vue("upload.vue")
def Upload(label: str, most_bytes: int, event_file: Callable[[Any], None], hint: str = "", problem: str = "") -> None:
    """Reports a file's `name`, and its `content` in base64, or None if it is too large."""


@solara.component_vue("saver.vue")
def Saver(name: str, content: str, event_saved: Callable[[Any], None]) -> None:
    """Has the browser save a file, given in base64, as soon as it is drawn."""


@solara.component_vue("ticker.vue")
def Ticker(active: bool, answered: int, event_tick: Callable[[int], None]) -> None:
    """While active, sends a numbered tick as soon as the last one has been answered and drawn."""


@solara.component_vue("chart.vue")
def _Chart(option: str, height: int) -> None: ...


@solara.component_vue("facts.vue")
def _Facts(facts: list[dict[str, Any]]) -> None: ...


@solara.component_vue("table.vue")
def _Table(headings: list[str], rows: str) -> None: ...


@solara.component_vue("button.vue")
def _Button(
    label: str, event_press: Callable[[Any], None], primary: bool, icon: str, hint: str, disabled: bool, repeats: bool
) -> None: ...


def Chart(option: dict[str, Any], height: int = 225) -> Any:
    """An ECharts figure, from its `option` and its `height` in pixels. A data item's `tip` is its tooltip.

    Example:
        Chart({"xAxis": {}, "yAxis": {}, "series": [{"type": "scatter", "data": [{"value": [1, 2], "tip": "Ada"}]}]})
    """
    return _Chart(option=json.dumps(option, allow_nan=False), height=height)


def Table(headings: Sequence[str], rows: Iterable[Iterable[str | float | None]]) -> Any:
    """A table that is sorted by a click on a heading. A cell is a text, a number, or None for empty."""
    cells = [[_cell(value) for value in row] for row in rows]
    return _Table(headings=list(headings), rows=json.dumps(cells, allow_nan=False))


def _cell(value: str | float | None) -> tuple[Any, str]:
    """What it is sorted by, and what it shows."""
    if isinstance(value, str):
        return value, value
    return (None, "") if value is None or not math.isfinite(value) else (value, number(value))


class Fact(NamedTuple):
    """A large number with its `label`, a `note` below, and a `share` that is drawn as a meter.

    Example:
        Fact("Spent", "250", "of 1,000", share=0.25)
    """

    label: str
    value: str
    note: str = ""
    share: float | None = None


def Facts(*facts: Fact) -> Any:
    """A row of large numbers, as in `Facts(Fact("Round", "12"), Fact("Reward", "9.5"))`."""
    return _Facts(facts=[fact._asdict() for fact in facts])


def Text(text: str, kind: str = "note", tag: str = "p") -> Any:
    """`kind` is one or more of the style sheet's classes."""
    return solara.v.Html(tag=tag, class_=kind, children=[text])


def Box(kind: str, children: Sequence[Any] = (), tag: str = "div") -> Any:
    return solara.v.Html(tag=tag, class_=kind, children=list(children))


def Button(
    label: str,
    on_click: Callable[[], None],
    primary: bool = False,
    icon: str = "",
    hint: str = "",
    disabled: bool = False,
    repeats: bool = False,
) -> Any:
    """A double click is one click, unless the button `repeats`."""
    look = {"primary": primary, "icon": icon, "hint": hint, "disabled": disabled, "repeats": repeats}
    return _Button(label=label, event_press=lambda _: on_click(), **look)


@solara.component
def Card(title: str, note: str = "", wide: bool = False, children: Sequence[Any] = ()) -> None:
    """A panel with a `title` and a `note`. A `wide` one fills its row.

    Example:
        with Card("Jobs", "Given so far."):
            Chart(option)
    """
    with Box("panel wide" if wide else "panel"):
        Text(title, "", "h2")
        Text(note)
        Box("", children)
