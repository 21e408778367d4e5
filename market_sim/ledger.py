"""A job's ledger, on its way from the runs to a table, in pieces that fit in memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from market_sim.market import LEDGER_ROW

_SCHEMA = pa.schema(
    [("run", pa.int32()), ("round", pa.int64()), ("arm", pa.int32())]
    + [(name, pa.float64()) for name in ("bid", "payment", "reward")]
)
_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_ROWS_IN_A_PIECE = 2**18


class Spool:
    """Takes one task's pulls, into a file if it is given one."""

    def __init__(self, path: Path | None) -> None:
        self._sink = pa.OSFile(str(path), "wb") if path else pa.BufferOutputStream()
        self._writer = pa.ipc.new_stream(self._sink, _SCHEMA, options=_COMPRESSED)

    def write(self, run: int, rows: Any) -> None:
        columns = [np.full(len(rows), run), *(rows[name] for name in LEDGER_ROW.names or ())]
        self._writer.write_batch(pa.record_batch(columns, schema=_SCHEMA))

    def close(self) -> Any:
        """The bytes, which are none if they went to a file."""
        self._writer.close()
        held = self._sink.getvalue() if isinstance(self._sink, pa.BufferOutputStream) else b""
        self._sink.close()
        return np.frombuffer(held, np.uint8)


def _pieces(spools: Iterable[Any]) -> Iterator[pa.Table]:
    batches, rows = [], 0
    for spool in spools:
        with pa.OSFile(str(spool)) if isinstance(spool, Path) else pa.BufferReader(spool) as source:
            for batch in pa.ipc.open_stream(source):
                if rows >= _ROWS_IN_A_PIECE:
                    yield pa.Table.from_batches(batches)
                    batches, rows = [], 0
                batches.append(batch)
                rows += len(batch)
    yield pa.Table.from_batches(batches, _SCHEMA)


def ledger_pieces(
    spools: list[Any], labels: pd.DataFrame, arms: pd.DataFrame, costs: Any
) -> Iterator[pd.DataFrame]:
    """Label the spooled pulls. `labels` has a row for each run; `arms` and `costs`, for each run and arm."""
    labels = labels.astype({name: "category" for name in labels if labels[name].dtype.kind == "O"})
    names = arms["arm"].astype("category").array
    first_arm = np.searchsorted(arms["run"], labels["run"])
    for piece in _pieces(spools):
        pulls = {name: piece[name].to_numpy() for name in piece.column_names}
        runs = pulls.pop("run")
        arm_rows = first_arm[runs] + pulls.pop("arm")
        columns = {name: labels[name].array.take(runs) for name in labels}
        columns |= {
            "round": pulls.pop("round"),
            "arm": names.take(arm_rows),
            "cost": costs[arm_rows],
            **pulls,
        }
        yield pd.DataFrame(columns, copy=False)
