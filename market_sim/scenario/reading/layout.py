"""Where a table lies among a file's rows: its header, and the rows under it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from market_sim.errors import InputError
from market_sim.scenario.reading.numerals import Numerals
from market_sim.scenario.reading.sheet import as_text, fold, listed

_HEADER_SEARCH_ROWS = 50


@dataclass(frozen=True)
class Header:
    """A table's headings, as they were found or as the user gave them."""

    headings: list[str]
    row: int  # counted from 1, and 0 if the file has no header
    merit: tuple[int, int]  # how well it fits: first by the wanted columns that it names, then by its width
    titles: int = 0  # the rows above it that hold something

    @classmethod
    def find(cls, rows: Iterable[Sequence[Any]], wanted: Collection[str], names: Sequence[str] | None) -> "Header":
        """The first row that names most of the `wanted` columns, or else the first widest. Or the user's `names`."""
        top = [[as_text(cell) for cell in row] for row in islice(rows, _HEADER_SEARCH_ROWS)] or [[]]
        widths = [sum(map(bool, row)) for row in top]
        if names:
            fitting = sum(len(row) >= len(names) and any(row) for row in top)
            return cls(list(names), 0, (fitting, widths.count(len(names))))
        words = {fold(heading) for heading in wanted if not _is_position(heading)}
        found = [len(words & set(map(fold, row))) for row in top]
        at = int(np.argmax(found if any(found) else widths))
        return cls(top[at], at + 1, (found[at], widths[at]), sum(map(bool, widths[:at])))

    def check(self, place: str, wanted: Collection[str], key: str) -> None:
        """Refuse a header that is really a row of data. `key` is the setting that gives names."""
        if self.merit[0]:
            return
        if not self.row:
            raise InputError(f"{place}: no row has the {len(self.headings)} columns of {key}. Give one name to each.")
        headings = [heading for heading in self.headings if heading]
        counts_up = headings == list(map(str, range(len(headings))))  # as pandas heads columns that have no names
        if not counts_up and (any(map(_is_position, wanted)) or Numerals(headings).valid.any()):
            raise InputError(f"{place}: row {self.row} ({listed(headings, 4)}) is not a header. Add one, or set {key}.")

    @property
    def notes(self) -> list[str]:
        """What was left out, or assumed."""
        if not self.merit[0] and self.headings[:2] == ["0", "1"]:
            return [f"Row {self.row} ({listed(self.headings, 4)}) is taken as the header. If it is data, set names."]
        return [f"Rows left out above the header, which is row {self.row}: {self.titles}."] * bool(self.titles)

    def table(self, rows: Iterable[Sequence[Any]]) -> pd.DataFrame:
        """The `rows` that follow the header, each as wide as it, by row number. Those that hold no data are dropped."""
        cells: list[Any] = []
        numbers, no_data = [], ([""] * len(self.headings), [fold(heading) for heading in self.headings])
        suspect = {"", self.headings[0], self.headings[0].lower(), self.headings[0].title(), self.headings[0].upper()}
        for number, row in enumerate(rows, self.row + 1):
            # Pasted files repeat their header. The first cell clears nearly every row, and quickly.
            if str(row[0]).strip().lstrip("\ufeff") not in suspect or list(map(fold, row)) not in no_data:
                cells += row
                numbers.append(number)
        grid = np.array(cells, object).reshape(len(numbers), len(self.headings))
        kept = [at for at, heading in enumerate(self.headings) if heading or (grid[:, at] != "").any()]
        headings = [self.headings[at] or f"column {at + 1}" for at in kept]
        return pd.DataFrame(grid[:, kept], np.array(numbers, int), headings, dtype=object, copy=False)


def _is_position(heading: str) -> bool:
    return heading.isdigit() and len(heading) <= 2
