"""CSV and other delimited text, in which no row may be lost or shifted."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from market_sim import limits
from market_sim.errors import InputError
from market_sim.scenario.reading.files import read_text
from market_sim.scenario.reading.layout import Header
from market_sim.scenario.reading.numerals import Numerals
from market_sim.scenario.reading.sheet import Sheet, fold, listed

_SEPARATORS = ",;\t|"
_NUMBER = re.compile(r"\W*\d[\d.,]*\W*")


def read_delimited(
    path: Path, wanted: Collection[str], names: Sequence[str] | None, names_key: str, encoding: str | None
) -> Sheet:
    """Read text with whichever separator gives the best header."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_FILE_BYTES))
    text = read_text(path, encoding)
    if not text.strip():
        raise InputError(f"{path}: the table is empty.")
    marks = _SEPARATORS[::-1] if names else _SEPARATORS  # among data, a comma is the likeliest to be something else
    headers = {mark: Header.find(_reader(text, mark), wanted, names) for mark in marks}
    separator = max(headers, key=lambda mark: _merit(headers[mark]))
    header = headers[separator]
    header.check(str(path), wanted, names_key)
    table = header.table(_rows(path, _reader(text, separator), header, wanted))
    return Sheet(str(path), table, header.notes, may_use_decimal_commas=separator == ";")


def _merit(header: Header) -> tuple[int, bool, int]:
    """Where no wanted heading is found, a row of words beats a row as wide that holds numbers."""
    wanted, width = header.merit
    return wanted, width > 1 and not Numerals(header.headings).valid.any(), width


def _reader(text: str, separator: str) -> Any:
    """A CSV reader whose last row is empty, unless a quote is never closed."""
    lines = map(re.Match.group, re.finditer(".*\n|.+", text))
    return csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)


def _rows(path: Path, reader: Any, header: Header, wanted: Collection[str]) -> Iterator[list[str]]:
    """The rows under the header, each made as wide as it."""
    width, separator = len(header.headings), reader.dialect.delimiter

    def stray_quote(number: int) -> InputError:
        return InputError(f'{path}, row {number}: a quote (") opens a cell and is not closed. Close it, or remove it.')

    def too_wide(number: int, row: list[str]) -> InputError:
        return InputError(
            f"{path}, row {number}: {listed([separator.join(row)])} has {len(row)} cells, not {width}. "
            f"Put quotes around a cell that holds {separator!r}."
        )

    for number, row in enumerate(islice(reader, header.row), 1):
        if _holds_rows(row, width, separator):
            raise stray_quote(number)
    # Empty cells past the last column are harmless, unless they may have been pushed there, as by 1,200.
    overhang, some_fit, last_is_filled = None, False, fold(header.headings[-1]) in map(fold, wanted)
    line = reader.line_num
    for number, row in enumerate(reader, header.row + 1):
        if reader.line_num > line + 1 and _holds_rows(row, width, separator):
            raise stray_quote(number)
        line = reader.line_num
        if len(row) == width and row[-1]:
            some_fit = True
            yield row
            continue
        if any(map(str.strip, row[width:])):
            raise too_wide(number, row)
        if row == ["```"]:
            raise InputError(f"{path}, row {number}: ``` is a code fence. Keep only the table.")
        cells = (row + [""] * width)[:width]
        if any(map(str.strip, cells)):
            last_is_filled &= bool(cells[-1])
            some_fit |= len(row) <= width
            if len(row) > width and cells[-1]:
                overhang = overhang or too_wide(number, row)
        yield cells
    if row:
        raise stray_quote(number)
    if overhang and some_fit and not last_is_filled:
        raise overhang


def _holds_rows(row: list[str], width: int, separator: str) -> bool:
    """Whether a row that spans several lines is several rows, joined by a stray quote, and not one long cell."""
    lines = separator.join(cell if "\n" in cell else cell.replace(separator, " ") for cell in row).split("\n")
    numeric = [at for at, cell in enumerate(row[:width]) if _NUMBER.fullmatch(cell)]

    def is_row(cells: list[str]) -> bool:
        if len(cells) < max(min(width, len(row)), 2):
            return False
        numbers = [bool(_NUMBER.fullmatch(cells[at])) for at in numeric]
        like_prose = any(cell.startswith(" ") for cell in cells[1 : width - 1] or cells[1:2])  # a space after a comma
        return (any(numbers) and all(numbers)) if like_prose else (any(numbers) or not numeric)

    return len(lines) > 1 and (any(row[width:]) or sum(is_row(line.split(separator)) for line in lines if line) > 1)
