"""An xlsx workbook, in which a number stays a number and a broken cell is never taken for an empty one."""

import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from market_sim.errors import InputError
from market_sim.scenario.reading.files import read_bytes, require_within_limit
from market_sim.scenario.reading.layout import Header
from market_sim.scenario.reading.numerals import UNIT
from market_sim.scenario.reading.sheet import Amount, BrokenCell, Sheet


def read_workbook(path: Path, wanted: Collection[str], names: Sequence[str] | None, names_key: str) -> Sheet:
    """Read the one sheet that has the wanted columns."""
    content = read_bytes(path)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings(action="ignore"):
            require_within_limit(path, sum(part.file_size for part in archive.infolist()))
            values, formulas = _sheets(content, values=True), _sheets(content, values=False)
            headers = {name: Header.find(_rows(values[name], formulas[name]), wanted, names) for name in values}
            scores = {name: min(header.merit[0], 1) if names else header.merit[0] for name, header in headers.items()}
            name, *rivals = (name for name in scores if scores[name] == max(scores.values()))
            rows = list(_rows(values[name], formulas[name]))
    except (InputError, MemoryError):
        raise
    except Exception:  # a damaged part can fail in any way, deep in the library
        raise InputError(f"{path}: the workbook is damaged, locked or not xlsx. Save it again as .xlsx.") from None
    if rivals and scores[name]:
        raise InputError(f"{path}: sheets {name!r} and {rivals[0]!r} both have the columns. Keep one.")
    place, header, width = f"{path}, sheet {name!r}", headers[name], max(map(len, rows), default=0)
    if not width:
        raise InputError(f"{place}: the table is empty.")
    if names and width > len(names):
        raise InputError(f"{place}: there are {width} columns, and {len(names)} in {names_key}.")
    header.check(place, wanted, names_key)
    header = replace(header, headings=header.headings + [""] * (width - len(header.headings)))
    table = header.table(row + [""] * (width - len(row)) for row in rows[header.row :])
    return Sheet(place, table, header.notes, may_use_decimal_commas=True)


def _sheets(content: bytes, values: bool) -> dict[str, Any]:
    from openpyxl import load_workbook  # slow to import, and seldom needed

    sheets = load_workbook(io.BytesIO(content), read_only=True, data_only=values, keep_links=False).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs write wrong ones
    return {sheet.title: sheet for sheet in sheets}


def _rows(values: Any, formulas: Any) -> Iterator[list[Any]]:
    """A sheet's rows, less the empty cells that end them. Its stored values are read only as far as formulas go."""
    stored = enumerate(values.rows)
    for number, written in enumerate(formulas.rows):
        has_formula = any(cell.data_type == "f" for cell in written)
        saved = next(row for at, row in stored if at == number) if has_formula else written
        row = list(map(_value, saved, written))
        while row and row[-1] == "":
            row.pop()
        yield row


def _value(saved: Any, written: Any) -> Any:
    if saved.data_type == "e":
        return BrokenCell(str(saved.value), f"is an error. Mend cell {saved.coordinate}.")
    if saved.value is None:
        if written.data_type == "f" and saved.data_type != "str":  # "str" is a formula that gave empty text
            problem = f"in cell {written.coordinate} is a formula with no stored value. Open the workbook and save it."
            return BrokenCell(getattr(written.value, "text", None) or str(written.value), problem)
        return ""
    unit = _unit(saved.number_format) if saved.data_type == "n" else ""
    return Amount(saved.value, unit) if unit else saved.value


@cache
def _unit(number_format: str) -> str:
    """The sign that a format shows. In [$€-407], only the euro is shown."""
    found = UNIT.search(re.sub(r"\[\$([^\]-]*)[^\]]*\]|_.", r"\1", number_format))
    return found.group() if found else ""
