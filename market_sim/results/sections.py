"""A result in words and small tables, for the terminal, a notebook and the report alike."""

import html
import io
import math
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

_WIDEST_UNWRAPPED, _NARROWEST_WRAPPED = 40, 24
_NUMERIC = re.compile(r"[-+]?[\d,.]+(e[-+]\d+)?%?( ± .*| \[.*\])?|–|")


@dataclass(frozen=True)
class Section:
    title: str = ""
    text: str = ""
    table: pd.DataFrame | None = None  # its cells are shown as they are


def number(value: float, sign: str = "") -> str:
    """Four significant digits, with no exponent for everyday sizes."""
    if math.isnan(value):
        return "–"
    if value == 0:
        return "0"
    return f"{value:{sign},.0f}" if 1000 <= abs(value) < 1e15 else f"{value:{sign}.4g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(share: float, sign: str = "") -> str:
    return "–" if math.isnan(share) else f"{share:{sign}z.1%}"


def printable(text: str) -> str:
    """Show control characters, so that no name can steer a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)


def _is_numeric(cells: pd.Series) -> bool:
    return all(_NUMERIC.fullmatch(str(cell)) for cell in cells)


def _as_rich_table(cells: pd.DataFrame) -> tuple[Table, int]:
    """The table, and the least width that it needs. Only sentences wrap: names and numbers stay whole."""
    table, least = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)), 0
    for name, column in cells.items():
        heading = printable(str(name))
        widest = max(cell_len(line) for text in [heading, *column] for line in printable(str(text)).split("\n"))
        justify: JustifyMethod = "right" if _is_numeric(column) else "left"
        table.add_column(Text(heading), justify=justify, overflow="fold", no_wrap=widest <= _WIDEST_UNWRAPPED)
        least += 2 + (widest if widest <= _WIDEST_UNWRAPPED else _NARROWEST_WRAPPED)
    for row in cells.itertuples(index=False):
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    return table, least


def as_text(sections: Iterable[Section]) -> str:
    out = io.StringIO()
    width = shutil.get_terminal_size((110, 24)).columns
    console = Console(file=out, width=width, color_system=None, force_jupyter=False)
    for section in sections:
        if section.title:
            console.print(Text(f"{printable(section.title)}\n{'=' * min(len(section.title), width)}"))
        if section.text:
            console.print(Text(printable(section.text)))
        if section.table is not None:
            table, least = _as_rich_table(section.table)
            console.width = max(width, least)
            console.print(*([""] if section.text else []), table)
            console.width = width
        console.print()
    return "\n".join(line.rstrip() for line in out.getvalue().splitlines()).rstrip()


def as_html(sections: Iterable[Section]) -> str:
    parts = []
    for section in sections:
        if section.title:
            parts.append(f"<h2>{html.escape(section.title)}</h2>")
        parts += [f"<p>{html.escape(line)}</p>" for line in section.text.splitlines()]
        if section.table is not None:
            with pd.option_context("display.max_colwidth", None):
                table = section.table.astype(str).rename(columns=lambda name: str(name).replace("\n", " "))
                parts.append(table.to_html(index=False, border=0, justify="left"))
    # The classes keep a notebook's MathJax away from names with dollar signs.
    return '<div class="tex2jax_ignore mathjax_ignore">{}</div>'.format("\n".join(parts))
