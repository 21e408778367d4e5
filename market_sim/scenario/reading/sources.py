"""Reads a table from wherever it is given."""

import io
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from market_sim.errors import InputError
from market_sim.scenario.reading.delimited import read_delimited
from market_sim.scenario.reading.files import format_of, read_bytes
from market_sim.scenario.reading.sheet import Sheet, as_text, listed
from market_sim.scenario.reading.workbook import read_workbook


def read_sheet(
    source: Path | pd.DataFrame,
    wanted: Collection[str],
    key: str,
    names: Sequence[str] | None = None,
    encoding: str | None = None,
) -> Sheet:
    """Read a table, as in `read_sheet(Path("tasks.csv"), ["arm", "task"], "world.table").texts("task")`.

    Parameters:
        source: A file, whose suffix tells its format, or a DataFrame.
        wanted: Headings that it may have. They tell the header from titles, and choose a workbook's sheet.
        key: The setting that gave it, for messages.
        names: Its headings, if it has no header.
        encoding: That of text which is neither Unicode nor Windows-1252.
    """
    names_key = f"{key.rpartition('.')[0]}.names"
    if isinstance(source, pd.DataFrame):
        sheet = _from_frame(key, source, names, names_key)
    elif format_of(source) in (".parquet", ".pq"):
        sheet = _from_frame(str(source), _read_parquet(source), names, names_key)
    elif format_of(source) in (".xlsx", ".xlsm"):
        sheet = read_workbook(source, wanted, names, names_key)
    elif format_of(source) in (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl"):
        raise InputError(f"{source}: save it as .xlsx or .csv.")
    elif format_of(source) in (".zip", ".tar", ".tgz", ".7z", ".zst"):
        raise InputError(f"{source}: unpack it, and name the table inside.")
    else:
        sheet = read_delimited(source, wanted, names, names_key, encoding)
    if sheet.cells.empty:
        raise InputError(f"{sheet.place}: the table has no rows under its header ({listed(sheet.headings)}).")
    return sheet


def flat_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy with its index among the columns, and each narrow float as it prints: a float32 0.1 becomes 0.1."""
    if frame.index.names == [None] and frame.index.inferred_type == "string":
        frame = frame.rename_axis("index")
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = (frame.reset_index(levels) if levels else frame).reset_index(drop=True).copy()
    for at, kind in enumerate(frame.dtypes):
        if kind.kind == "f" and kind.itemsize < 8:
            narrow = frame.iloc[:, at].to_numpy(f"f{kind.itemsize}", na_value=float("nan"))
            frame.isetitem(at, narrow.astype(str).astype(float))
    return frame


def _read_parquet(path: Path) -> pd.DataFrame:
    content = io.BytesIO(read_bytes(path))
    try:
        return pd.read_parquet(content)
    except (ValueError, OSError, KeyError, NotImplementedError):
        raise InputError(f"{path}: the file is damaged, or not Parquet. Save it again.") from None


def _from_frame(place: str, frame: pd.DataFrame, names: Sequence[str] | None, names_key: str) -> Sheet:
    frame = flat_frame(frame)
    if names and len(names) != frame.shape[1]:
        raise InputError(f"{place}: there are {frame.shape[1]} columns, and {len(names)} in {names_key}.")
    frame = frame.set_axis(list(names or map(as_text, frame.columns)), axis=1)
    return Sheet(place, frame.set_axis(frame.index + 1).dropna(how="all"))
