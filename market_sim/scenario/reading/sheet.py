"""A table that has been read, whose columns are taken as text or as numbers, or refused by row."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from market_sim.errors import InputError
from market_sim.scenario.reading.numerals import Numerals

_INVISIBLE = "\0\u200b\u200e\u200f\ufeff"
_SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"}
_SUMMARY = re.compile(
    r"\W*(?P<sure>(grand|sub)[\W_]?)?(totals?|sum|average|avg|mean|median|overall|std|stdev|gesamt|summe|итого|合计|合計)"
    r"\W*(\(.*\)\W*)?",
    re.IGNORECASE,
)
_EMPTY = "is empty. Fill it in, or remove the row."
_NOT_A_NUMBER = "is not a finite number. Mend it, or name another column."
_SAMPLE_ROWS = 100


@dataclass(frozen=True)
class BrokenCell:
    """A workbook's cell that holds no value. It is refused if its column is read."""

    text: str
    problem: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Amount:
    """A workbook's number cell that is shown with a currency sign or as a percentage."""

    value: float
    unit: str

    def __float__(self) -> float:
        return float(self.value)

    def __str__(self) -> str:
        return as_text(self.value)


def as_text(cell: Any) -> str:
    """A cell as its writer sees it: no spaces around it, one Unicode form, and 7 for the number 7.0."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return unicodedata.normalize("NFC", str(cell).strip().strip(_INVISIBLE).strip())


def fold(heading: Any) -> str:
    """The form in which headings are compared: "Job type" is "job_type"."""
    return re.sub(r"[\s_-]+", "_", as_text(heading).casefold())


def listed(texts: Iterable[str], most: int = 12) -> str:
    """Users' texts for a message: quoted, and cut short if they are long or many."""
    quoted = [repr(text if len(text) <= 40 else f"{text[:37]}...") for text in texts]
    return ", ".join(quoted[:most]) + ", ..." * (len(quoted) > most) or "none"


class _Column:
    """A column as its distinct cells, so that each is cleaned once. `codes` gives each row's."""

    def __init__(self, cells: pd.Series) -> None:
        try:
            self.codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        except (TypeError, NotImplementedError):  # cells that hold lists or dicts
            self.codes, distinct = pd.factorize(pd.Series(map(str, cells)))
        self.cells = np.where(pd.isna(distinct), "", distinct.to_numpy(object))
        kinds = list(map(type, self.cells))
        numeric = {kind: issubclass(kind, Real | Decimal | Amount) for kind in set(kinds)}
        self.is_number = np.array([numeric[kind] for kind in kinds])

    @cached_property
    def texts(self) -> NDArray[Any]:
        return np.array([as_text(cell) for cell in self.cells], object)

    @cached_property
    def typed(self) -> NDArray[Any]:
        """The texts of the cells that are not numbers already."""
        return np.array([as_text(cell) for cell in self.cells[~self.is_number]], object)

    @cached_property
    def numerals(self) -> Numerals:
        return Numerals(self.typed)

    def by_row(self, of_typed: Any, of_numbers: Any) -> NDArray[Any]:
        """Spread what holds for each typed cell, and for the number cells, over the rows."""
        values = np.empty(len(self.cells), of_typed.dtype)
        values[~self.is_number], values[self.is_number] = of_typed, of_numbers
        spread: NDArray[Any] = values[self.codes]
        return spread


@dataclass(frozen=True)
class Sheet:
    """A table's cells as they were saved, indexed by the row numbers that the user sees.

    Columns are asked for by heading, in any letter case: `sheet.numbers("cost")`, `sheet.names("arm")`.
    """

    place: str  # for messages
    cells: pd.DataFrame
    notes: list[str] = field(default_factory=list)  # what the reader left out
    may_use_decimal_commas: bool = False  # by the kind of file
    _columns: dict[int, _Column] = field(default_factory=dict, repr=False)

    @property
    def headings(self) -> list[str]:
        """The headings as the user wrote them."""
        return list(self.cells.columns)

    def has(self, heading: str) -> bool:
        """Whether there is such a column."""
        return fold(heading) in map(fold, self.headings)

    def other_headings(self, known: Iterable[str]) -> list[str]:
        """The headings that are not among `known`."""
        folded = set(map(fold, known))
        return [heading for heading in self.headings if fold(heading) not in folded]

    def refuse(self, position: int, problem: str) -> NoReturn:
        """Raise an error about the row at this position."""
        raise InputError(f"{self.place}, row {self.cells.index[position]}: {problem}")

    def require(self, good: Any, heading: str, problem: str) -> None:
        """Refuse the first row that is not `good`, quoting its cell: `sheet.require(x > 0, "x", "is negative.")`."""
        if not np.all(good):
            position, column = int(np.argmin(good)), self._column(heading)
            self.refuse(position, f"{heading} {listed([column.texts[column.codes[position]]])} {problem}")

    def require_column(self, heading: str, remedy: str = "") -> int:
        """The position of the one column with this heading."""
        positions = [at for at, name in enumerate(self.headings) if fold(name) == fold(heading)]
        if not positions:
            has = listed(self.headings)
            raise InputError(f"{self.place}: there is no column {heading!r}. It has: {has}. {remedy}".strip())
        if len(positions) > 1:
            raise InputError(f"{self.place}: {len(positions)} columns are called {heading!r}. Keep one.")
        return positions[0]

    def _column(self, heading: str | int) -> _Column:
        at = heading if isinstance(heading, int) else self.require_column(heading)
        if at not in self._columns:
            self._columns[at] = _Column(self.cells.iloc[:, at])
        return self._columns[at]

    def _sound_column(self, heading: str) -> _Column:
        column = self._column(heading)
        for cell in column.cells[~column.is_number]:
            if isinstance(cell, BrokenCell) or cell in _SPREADSHEET_ERRORS:
                problem = getattr(cell, "problem", "is an error. Mend the cell.")
                self.require((column.cells != cell)[column.codes], heading, problem)
        return column

    def categories(self, heading: str) -> tuple[NDArray[np.intp], list[str]]:
        """A column's distinct texts, in order of first appearance, after each row's position among them."""
        column = self._sound_column(heading)
        codes, distinct = pd.factorize(column.texts)
        return codes[column.codes], distinct.tolist()

    def texts(self, heading: str) -> list[str]:
        """A column as text. An empty cell is ""."""
        codes, distinct = self.categories(heading)
        return [distinct[code] for code in codes]

    def names(self, heading: str) -> tuple[NDArray[np.intp], list[str]]:
        """As `categories`, for a column in which every row must name something."""
        codes, names = self.categories(heading)
        if "" in names:
            self.require(codes != names.index(""), heading, _EMPTY)
        self.refuse_summary(heading)
        return codes, names

    def refuse_summary(self, heading: str) -> None:
        """Refuse a last row such as "Total:" or "Mean", and a "Subtotal" anywhere."""
        column = self._column(self.headings.index(heading) if heading in self.headings else heading)
        # "Max" is a name, but may also follow a summary.
        last = next((code for code in column.codes[::-1] if fold(column.texts[code]) not in ("min", "max")), None)
        for code, name in enumerate(column.texts):
            if (summary := _SUMMARY.fullmatch(name)) and (code == last or summary["sure"]):
                position = np.flatnonzero(column.codes == code)[-1]
                self.refuse(position, f"{heading} {name!r} looks like a summary row. Remove it, or rename it.")

    def units(self, heading: str) -> NDArray[Any]:
        """Each row's currency sign, "%" or ""."""
        column = self._column(heading)
        shown = [cell.unit if isinstance(cell, Amount) else "" for cell in column.cells[column.is_number]]
        return column.by_row(column.numerals.units, shown)

    def numbers(self, heading: str, optional: bool = False) -> NDArray[np.float64]:
        """A column as finite numbers. Where it is `optional`, an empty cell is NaN."""
        column = self._sound_column(heading)
        numerals, empty = column.numerals, column.by_row(column.typed == "", False)
        self.require(column.by_row(numerals.valid, True) | empty, heading, _NOT_A_NUMBER)
        self.require(~empty | optional, heading, _EMPTY)
        if len(column.typed):
            doubtful, problem = numerals.doubts(self._has_decimal_commas)
            self.require(~column.by_row(doubtful, False), heading, problem)
        values = column.by_row(numerals.values(), column.cells[column.is_number])
        self.require(np.isfinite(values) | empty, heading, _NOT_A_NUMBER)
        units = self.units(heading)
        if len(signs := [unit for unit in pd.unique(units) if unit not in ("", "%")]) > 1:
            self.require(units != signs[1], heading, f"is in {signs[1]}, and others in {signs[0]}. Use one currency.")
        return values

    def shares(self, heading: str, scale: Sequence[float], key: str, spread: bool = False) -> NDArray[np.float64]:
        """A column of rewards on the `scale` (low, high), brought to [0, 1]. `key` is the scale's setting.

        A `spread`, such as a standard deviation, shrinks with the scale but is not shifted.
        """
        values, units, (low, high) = self.numbers(heading), self.units(heading), scale
        if (low, high) == (0, 1):
            problem = f"is money, and a reward is the work's quality. Name another column, or set {key}."
            self.require((units == "") | (units == "%"), heading, problem)
        else:
            self.require(units != "%", heading, f"is a percentage, which needs no scale. Remove {key}.")
        low, high = (0, high - low) if spread else (low, high)
        problem = f"is outside [{low:g}, {high:g}]. Set {key} to the rewards' range."
        self.require((values >= low) & (values <= high), heading, problem)
        return (values - low) / (high - low)

    def is_text(self, heading: str) -> bool:
        """Whether at least half of a column's cells hold something other than a number."""
        column = self._column(heading)
        return bool(column.by_row(column.numerals.valid | (column.typed == ""), True).mean() <= 0.5)

    def values(self, heading: str) -> NDArray[Any]:
        """A column as floats if it holds only numbers (an empty cell is NaN), and else as text. It never refuses."""
        column = self._column(self.headings.index(heading))
        try:
            return self.numbers(heading, optional=any(column.texts))
        except InputError:
            texts: NDArray[Any] = column.texts[column.codes]
            return texts

    @cached_property
    def _has_decimal_commas(self) -> bool:
        sample = self.cells.head(_SAMPLE_ROWS).to_numpy(object).ravel()
        typed = (cell.strip() for cell in sample if isinstance(cell, str) and "," in cell)
        return self.may_use_decimal_commas or bool(Numerals(typed).need_comma.any())
