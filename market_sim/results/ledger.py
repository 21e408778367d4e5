"""A job's ledger, on its way from the runs to a table, in pieces that fit in memory."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from market_sim.core.records import LEDGER_ROW

_FIELDS = LEDGER_ROW.names or ()
_SCHEMA = pa.schema([("run", pa.int64()), *((name, pa.from_numpy_dtype(LEDGER_ROW[name])) for name in _FIELDS)])
_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_ROWS_IN_A_PIECE = 2**18


class Spool:
    """Takes one task's pulls, into a file if it is given one."""

    def __init__(self, path: Path | None) -> None:
        self._sink = pa.OSFile(str(path), "wb") if path else pa.BufferOutputStream()
        self._writer = pa.ipc.new_stream(self._sink, _SCHEMA, options=_COMPRESSED)

    def write(self, run: int, rows: Any) -> None:
        columns = [np.full(len(rows), run), *(rows[name] for name in _FIELDS)]
        self._writer.write_batch(pa.record_batch(columns, schema=_SCHEMA))

    def close(self) -> Any:
        """The bytes, which are none if they went to a file."""
        self._writer.close()
        held = self._sink.getvalue() if isinstance(self._sink, pa.BufferOutputStream) else b""
        self._sink.close()
        return np.frombuffer(held, np.uint8)


def _pieces(spools: Iterable[Any]) -> Iterator[pa.Table]:
    batches: list[pa.RecordBatch] = []
    rows = 0
    for spool in spools:
        with pa.OSFile(str(spool)) if isinstance(spool, Path) else pa.BufferReader(spool) as source:
            for batch in pa.ipc.open_stream(source):
                if rows >= _ROWS_IN_A_PIECE:
                    yield pa.Table.from_batches(batches)
                    batches, rows = [], 0
                batches.append(batch)
                rows += len(batch)
    yield pa.Table.from_batches(batches, _SCHEMA)


def name_pulls(pulls: Any, arms: Any, job_types: Sequence[str]) -> dict[str, Any]:
    """The ledger's columns, from LEDGER_ROW fields with each pull's arm name."""
    typed = {"job_type": pd.Categorical.from_codes(pulls["job"], job_types)} if job_types else {}
    money = {name: pulls[name] for name in ("cost", "bid", "payment", "reward", "delay")}
    return {"round": pulls["round"], **typed, "arm": arms, **money}


def ledger_pieces(
    spools: list[Any], labels: pd.DataFrame, arms: pd.DataFrame, job_types: Sequence[Sequence[str]]
) -> Iterator[pd.DataFrame]:
    """Label the spooled pulls. `labels` and `job_types` go by run, and `arms` by run and arm."""
    labels = labels.astype({name: "category" for name in labels if labels[name].dtype.kind == "O"})
    names = arms["arm"].astype("category").array
    first_arm = np.searchsorted(arms["run"], labels["run"])
    job_codes, job_names = pd.factorize(np.array([name for own in job_types for name in own or [""]], object))
    first_job = np.cumsum([0, *(len(own) or 1 for own in job_types)])
    for piece in _pieces(spools):
        pulls = {name: piece[name].to_numpy() for name in piece.column_names}
        runs, rows = pulls["run"], first_arm[pulls["run"]] + pulls["arm"]
        pulls["job"] = job_codes[first_job[runs] + pulls["job"]]
        named = name_pulls(pulls, names.take(rows), list(job_names) if any(job_names) else [])
        yield pd.DataFrame({name: labels[name].array.take(runs) for name in labels} | named, copy=False)
