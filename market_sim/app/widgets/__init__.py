"""Small Vue components. Each shows what it is given as text, never as markup."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import solara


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
) -> None:
    """A box to type in. What was typed shows as pending until `answer` changes."""


@solara.component_vue("slider.vue")
def Slider(
    label: str,
    stops: list[str],
    position: int,
    event_move: Callable[[int], None],
    shown: str = "",
    live: bool = False,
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


def Chart(option: dict[str, Any], height: int = 225) -> Any:
    """An ECharts figure. A data item's `tip` is its tooltip."""
    return _Chart(option=json.dumps(option, allow_nan=False), height=height)


class Fact(NamedTuple):
    label: str
    value: str
    note: str = ""
    share: float | None = None  # drawn as a meter


def Facts(*facts: Fact) -> Any:
    """A row of large numbers."""
    return _Facts(facts=[fact._asdict() for fact in facts])


def Text(text: str, kind: str = "note", tag: str = "p") -> Any:
    """`kind` is one or more of the style sheet's classes."""
    return solara.v.Html(tag=tag, class_=kind, children=[text])


def Box(kind: str, children: Sequence[Any] = ()) -> Any:
    return solara.v.Html(tag="div", class_=kind, children=list(children))


def Button(label: str, on_click: Callable[[], None], primary: bool = False, **more: Any) -> Any:
    look = {"color": "#0072B2", "classes": ["white--text"]} if primary else {"outlined": True}
    return solara.Button(label, on_click=on_click, depressed=True, **look, **more)


@solara.component
def Card(title: str, note: str = "", wide: bool = False, children: Sequence[Any] = ()) -> None:
    """A titled panel: `with Card("Title"): ...`."""
    with Box("panel wide" if wide else "panel"):
        Text(title, "", "h2")
        Text(note)
        Box("", children)
