"""A world's own table, such as who covers which task, read and checked against the arms."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from market_sim.errors import suggest
from market_sim.scenario.reading import read_sheet
from market_sim.worlds import World


@dataclass(frozen=True)
class WorldTable:
    """`rows` is indexed by the row numbers that the user sees, and its `arm` holds positions."""

    place: str
    rows: pd.DataFrame
    notes: list[str]


def read_world_table(world: World, names: Sequence[str], left_out: Collection[str]) -> WorldTable | None:
    """Rows of arms that were `left_out` of the market are left out too. Any other unknown arm is refused."""
    if not world.table_columns or (table := getattr(world, "table", None)) is None:
        return None
    needed = ["arm", *(name for name, kind in world.table_columns.items() if isinstance(kind, type))]
    sheet = read_sheet(table, needed, "world.table", None, None)
    for name in needed:
        sheet.require_column(name, f"The world {world.name!r} needs {' and '.join(needed)}.")
    arm_of_row, named = sheet.names("arm")
    positions = pd.Index(names, dtype=object).get_indexer(named)
    for at in np.flatnonzero(positions < 0):
        if named[at] not in left_out:
            sheet.require(arm_of_row != at, "arm", f"is not one of the market's arms. {suggest(named[at], names)}")

    columns, notes = {"arm": positions[arm_of_row]}, list(sheet.notes)
    for name, kind in world.table_columns.items():
        if kind is str:
            codes, texts = sheet.names(name)
            columns[name] = np.array(texts, object)[codes]
        else:
            columns[name] = sheet.numbers(name) if sheet.has(name) else float(kind)
    if unread := sheet.other_headings(columns):
        defaults = [f"{name} is {kind:g}" for name, kind in world.table_columns.items() if not sheet.has(name)]
        notes.append(
            "; ".join([f"Columns of the world's table that are not read: {', '.join(unread)}", *defaults]) + "."
        )
    rows = pd.DataFrame(columns, sheet.cells.index).query("arm >= 0")
    if absent := len(names) - rows["arm"].nunique():
        notes.append(f"Arms with no row in the world's table: {absent:,} of {len(names):,}.")
    return WorldTable(sheet.place, rows, notes)
