"""One reader for every table that a user brings: CSV in its many forms, Parquet, xlsx or a DataFrame."""

import csv
import io
import re
import zipfile
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from bs4.dammit import UnicodeDammit
from numpy.typing import NDArray

from market_sim import limits
from market_sim.errors import InputError

_SEPARATORS = ",;\t|"
_HEADER_SEARCH_ROWS = 50
_SUMMARY_ROWS = ("total", "totals", "grand_total", "sum", "average")
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:[{}]\d{{3}})+"


def _read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > limits.MAX_FILE_BYTES:
            raise InputError(f"{path}: the file is past the limit of {limits.MAX_FILE_BYTES:,} bytes.")
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. A path in a scenario file is relative to it.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def read_text(path: Path) -> str:
    text = UnicodeDammit(_read_bytes(path), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return io.StringIO(text, newline=None).read()


def _fold(heading: Any) -> str:
    return re.sub(r"[\s_-]+", "_", str(heading).strip().casefold())


@dataclass(frozen=True)
class Sheet:
    """A table's cells as they were typed, indexed by the row numbers that the user sees."""

    place: str
    cells: pd.DataFrame
    separator: str = ""

    @property
    def headings(self) -> str:
        return ", ".join(repr(heading) for heading in self.cells.columns if heading) or "none"

    def has(self, heading: str) -> bool:
        return _fold(heading) in map(_fold, self.cells.columns)

    def other_headings(self, known: Iterable[str]) -> list[str]:
        folded = {"", *map(_fold, known)}
        return [heading for heading in self.cells.columns if _fold(heading) not in folded]

    def refuse(self, position: int, problem: str) -> NoReturn:
        raise InputError(f"{self.place}, row {self.cells.index[position]}: {problem}")

    def require(self, good: Any, heading: str, problem: str) -> None:
        """Refuse the first row that is not good."""
        if not np.all(good):
            position = int(np.argmin(np.asarray(good)))
            self.refuse(position, f"{heading} {self.texts(heading).iloc[position]!r} {problem}")

    def _column(self, heading: str) -> pd.Series:
        positions = [at for at, name in enumerate(self.cells.columns) if _fold(name) == _fold(heading)]
        if not positions:
            raise InputError(f"{self.place}: there is no column {heading!r}. It has: {self.headings}.")
        if len(positions) > 1:
            raise InputError(f"{self.place}: {len(positions)} columns are called {heading!r}. Keep one.")
        return self.cells.iloc[:, positions[0]]

    def texts(self, heading: str) -> pd.Series:
        column = self._column(heading)
        if pd.api.types.is_float_dtype(column):
            column = column.convert_dtypes()  # an id of 7 is "7", not "7.0"
        return column.astype("string").fillna("").str.strip()

    def names(self, heading: str) -> pd.Series:
        names = self.texts(heading)
        self.require(names != "", heading, "is empty. Fill it in, or remove the row.")
        if _fold(names.iloc[-1]) in _SUMMARY_ROWS:
            self.refuse(-1, f"{heading} {names.iloc[-1]!r} looks like a summary row. Remove it, or rename it.")
        return names

    def numbers(self, heading: str, optional: bool = False) -> NDArray[np.float64]:
        """A column as finite numbers. Where it is optional, an empty cell is NaN."""
        column = self._column(heading)
        if pd.api.types.is_numeric_dtype(column):
            values, empty = column.to_numpy(float, na_value=np.nan), column.isna().to_numpy()
        else:
            texts = self.texts(heading)
            codes, distinct = pd.factorize(self._with_decimal_points(heading, texts))
            values = np.array([_number(text) for text in distinct.tolist()])[codes]
            empty = (texts == "").to_numpy(bool)
        self.require(~empty | optional, heading, "is empty. Fill it in, or remove the row.")
        self.require(np.isfinite(values) | empty, heading, "is not a finite number.")
        return values

    def _with_decimal_points(self, heading: str, texts: pd.Series) -> pd.Series:
        """Decide from the whole column which of comma and point is the decimal mark."""
        commas, points = texts.str.contains(",", regex=False), texts.str.contains(".", regex=False)
        if not commas.any() and self.separator != ";":
            return texts
        by_comma = texts.str.fullmatch(_GROUPED.format(",") + r"(?:\.\d*)?")
        by_point = texts.str.fullmatch(_GROUPED.format(".") + r"(?:,\d*)?")
        surely_comma, surely_point = (commas & ~by_comma).any(), (points & ~by_point).any()
        if surely_comma and surely_point:
            self.require(~commas, heading, "has a comma, and other rows have a decimal point. Use one.")
        if not surely_comma and not surely_point:
            doubtful = points if self.separator == ";" else commas
            self.require(~doubtful, heading, "may be thousands or a decimal. Write it as 1234 or 1.2340.")
        if surely_point:
            return texts.str.replace(",", "", regex=False)
        return texts.str.replace(".", "", regex=False).str.replace(",", ".", regex=False)


def _number(text: str) -> float:
    if text.lower() in ("true", "false"):
        return float(text.lower() == "true")
    plain = re.sub(r"(?<=\d)[\s'’](?=\d{3}\b)|^[$€£]\s*|\s*[$€£]$", "", text).replace("−", "-")
    try:
        return float(plain[:-1].strip() + "e-2" if plain.endswith("%") else plain)
    except ValueError:
        return np.nan


def _find_header(rows: Iterable[Sequence[Any]], wanted: Collection[str]) -> tuple[tuple[int, int], int]:
    """The row that names most of the wanted columns, and else the first widest, with how well it does."""
    merits = [
        (len({_fold(cell) for cell in row} & {*map(_fold, wanted)}), sum(cell != "" for cell in row)) for row in rows
    ]
    best = max(merits, default=(0, 0))
    first = [merit[0] if best[0] else merit for merit in merits].index(best[0] or best) if merits else 0
    return best, first


def _read_delimited(path: Path, wanted: Collection[str]) -> Sheet:
    text = io.StringIO(read_text(path))
    lines = [text.readline() for _ in range(_HEADER_SEARCH_ROWS)]
    headers = {
        mark: _find_header(
            (next(csv.reader([line], delimiter=mark, skipinitialspace=True), []) for line in lines), wanted
        )
        for mark in _SEPARATORS
    }
    separator = max(headers, key=lambda mark: headers[mark][0])
    skipped = headers[separator][1]
    text.seek(0)
    for _ in range(skipped):
        text.readline()
    cells = pd.read_csv(
        text, sep=separator, header=None, dtype=str, na_filter=False, skip_blank_lines=False,
        skipinitialspace=True,
    )  # fmt: skip
    return _under_header(str(path), cells.set_axis(cells.index + skipped + 1), separator)


def _read_workbook(path: Path, wanted: Collection[str]) -> Sheet:
    sheets = pd.read_excel(
        io.BytesIO(_read_bytes(path)), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
    )
    headers = {name: _find_header(cells.head(_HEADER_SEARCH_ROWS).to_numpy(), wanted) for name, cells in sheets.items()}
    most = max(merit[0] for merit, _ in headers.values())
    name, *rivals = (name for name, (merit, _) in headers.items() if merit[0] == most)
    if rivals and most:
        raise InputError(f"{path}: sheets {name!r} and {rivals[0]!r} both have the columns. Keep one.")
    cells = sheets[name].iloc[headers[name][1] :]
    return _under_header(f"{path}, sheet {name!r}", cells.set_axis(cells.index + 1).astype(str), "")


def _under_header(place: str, cells: pd.DataFrame, separator: str) -> Sheet:
    if cells.empty:
        raise InputError(f"{place}: the table is empty.")
    cells = cells.fillna("").apply(lambda column: column.str.strip())
    header, body = cells.iloc[0], cells.iloc[1:]
    kept = (body != "").any(axis=1) & ~(body == header).all(axis=1)  # pasted files repeat their header
    return Sheet(place, body[kept].set_axis(header.tolist(), axis=1), separator)


def _from_frame(place: str, frame: pd.DataFrame) -> Sheet:
    frame = frame.reset_index(drop=frame.index.name is None or frame.index.name in frame)
    return Sheet(place, frame.rename(columns=str).set_axis(frame.index + 1).dropna(how="all"))


def read_sheet(source: Path | pd.DataFrame, wanted: Collection[str], key: str) -> Sheet:
    """Read a table, finding its header by the columns that are wanted. `key` is the setting that gave it."""
    try:
        if isinstance(source, pd.DataFrame):
            sheet = _from_frame(key, source)
        elif source.suffix.lower() in (".parquet", ".pq"):
            sheet = _from_frame(str(source), pd.read_parquet(io.BytesIO(_read_bytes(source))))
        elif source.suffix.lower() in (".xlsx", ".xlsm"):
            sheet = _read_workbook(source, wanted)
        elif source.suffix.lower() in (".xls", ".ods"):
            raise InputError(f"{source}: save it as .xlsx or .csv.")
        else:
            sheet = _read_delimited(source, wanted)
    except InputError:
        raise
    except pd.errors.EmptyDataError:
        raise InputError(f"{source}: the table is empty.") from None
    except (ValueError, OSError, KeyError, csv.Error, zipfile.BadZipFile) as error:
        raise InputError(f"{source}: cannot be read as a table: {str(error).strip()}") from None
    if sheet.cells.empty:
        raise InputError(f"{sheet.place}: the table has no rows under its header ({sheet.headings}).")
    return sheet
