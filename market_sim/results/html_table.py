"""A table of text as HTML, with its numbers aligned on the point and its verdicts coloured."""

import re
from collections.abc import Iterable
from html import escape

import pandas as pd

_NUMBER = re.compile(r"(?P<whole>[-+]?\d[\d,]*|–|)(?P<rest>(\.\d+)?(e[-+]\d+)?%?)(?P<margin>( ± .*| ?\[.*, .*\])?)")
_TONES = {
    "good": ("yes", "best"),
    "bad": ("NO", "leaves places empty", "overspends", "pays below cost", "never spends the budget"),
    "unsure": ("unclear", "too close to call", "unsettled"),
    "neutral": ("behind", "behind (bids unsettled)", "needs the true means"),
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words}
_LONGEST_NAME = 30  # characters. Longer cells are sentences, which wrap


def is_numeric(cells: Iterable[object]) -> bool:
    """Whether each cell is blank, or a number with at most a margin or an interval after it."""
    return all(_NUMBER.fullmatch(str(cell)) for cell in cells)


def as_html_table(table: pd.DataFrame) -> str:
    """On a narrow screen a table of numbers scrolls, and one with sentences becomes a card for each row."""
    headings, columns, kinds = [], [], set()
    for name, column in table.items():
        heading, cells = escape(str(name)), [str(cell) for cell in column]
        kind, contents = _column(cells)
        label = heading.replace("\n", " ")
        headings.append(f'<th scope="col" class="{kind}">{label}</th>')
        columns.append([f'<td class="{kind}" data-label="{label}">{content}</td>' for content in contents])
        kinds.add(kind)
    rows = "\n".join(f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
    shape = "prose" if "sentence" in kinds else "numbers"
    return (
        f'<div class="{shape}"><table><thead><tr>{"".join(headings)}</tr></thead><tbody>\n{rows}</tbody></table></div>'
    )


def _column(cells: list[str]) -> tuple[str, list[str]]:
    """What kind of column it is, and each cell's HTML."""
    numbers = [found for cell in cells if (found := _NUMBER.fullmatch(cell))]
    if len(numbers) == len(cells):
        return "number", _aligned(numbers)
    if set(cells) <= {*_TONE_OF, "", "–"}:  # by the column, so that an arm named "yes" is no verdict
        return "outcome", [
            f'<span class="{_TONE_OF[cell]}">{cell}</span>' if cell in _TONE_OF else cell for cell in cells
        ]
    longest = max(len(line) for cell in cells for line in cell.split("\n"))
    return "sentence" if longest > _LONGEST_NAME else "name", [escape(cell) for cell in cells]


def _aligned(numbers: list[re.Match[str]]) -> list[str]:
    """Right-aligned cells, each padded with an unseen copy of what the longest has beyond it."""
    rest, margin = (max((found[part] for found in numbers), key=len, default="") for part in ("rest", "margin"))
    return [
        f'<span data-pad="{rest[len(found["rest"]) :]}">{found["whole"]}{found["rest"]}</span>'
        + f'<span class="margin" data-room="{escape(margin)}">{escape(found["margin"])}</span>' * bool(margin)
        for found in numbers
    ]
