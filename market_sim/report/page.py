"""One HTML page of sections and charts."""

import base64
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from matplotlib.figure import Figure

from market_sim import __version__
from market_sim.results.sections import Section, as_html


@dataclass(frozen=True)
class Chart:
    """`draw` is called with `ax=`: the axes, or an array of them if there are several panels."""

    name: str  # of its files
    caption: str
    draw: Callable[..., Any]
    panels: tuple[int, int] = (1, 1)
    size: tuple[float, float] = (7.5, 4.2)


def write_page(folder: Path, title: str, parts: Iterable[Section | Chart], scenario: str = "") -> Path:
    """Write `report.html`, and each chart under `figures/` as PNG and PDF."""
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    blocks = [
        {"caption": part.caption, "png": _save(part, folder / "figures"), "wide": part.panels[1] > 1}
        if isinstance(part, Chart)
        else {"html": Markup(as_html([part]))}
        for part in parts
    ]
    template = jinja2.Template(files(__package__).joinpath("page.html").read_text("utf-8"), autoescape=True)
    page = folder / "report.html"
    page.write_text(template.render(title=title, blocks=blocks, scenario=scenario, version=__version__), "utf-8")
    return page


def _save(chart: Chart, folder: Path) -> str:
    figure = Figure(figsize=chart.size, layout="constrained")
    chart.draw(ax=figure.subplots(*chart.panels))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # a name in a script that the font lacks
        for suffix in ("png", "pdf"):
            figure.savefig(folder / f"{chart.name}.{suffix}", dpi=130)
    return base64.b64encode((folder / f"{chart.name}.png").read_bytes()).decode()
