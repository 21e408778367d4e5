"""An uploaded file, and which of its columns is what."""

import math
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path, PurePath
from typing import Any, Self

import pandas as pd

from market_sim.errors import InputError
from market_sim.scenario.reading import Sheet, fold, read_sheet
from market_sim.scenario.schema import ARM_COLUMNS

MOST_BYTES = 5_000_000

TABLE, LOG = "an arm", "one observation"  # what a row is
ROLES = {
    TABLE: {"arm": "Name", "mean": "Mean reward", "cost": "Cost", "sd": "Spread (sd)", "delay": "Delay in rounds"},
    LOG: {"arm": "Name", "reward": "Reward", "label": "Or: answer given", "gold": "and right answer"},
}
DRAWN = "(drawn at random)"  # in place of a column of costs

_KNOWN_HEADINGS = (*ARM_COLUMNS, *ROLES[LOG])
_NAME_HEADING = r"(worker|server|arm)_?(name|id)?|name"
_TEXT_COLUMNS = ("arm", "strategy", "job_type", "label", "gold")


class UploadedFile:
    """It stays on disk while it is in use, so that messages give the file's own row numbers."""

    def __init__(self, name: str, content: bytes | None) -> None:
        """The browser sends no content for a file that is too large."""
        if content is None or len(content) > MOST_BYTES:
            raise InputError(f"{name}: the file is past the app's limit of {MOST_BYTES:,} bytes.")
        self.name, self._folder = name, tempfile.TemporaryDirectory()
        # Only the suffixes, which tell the format, are taken from the browser.
        suffixes = "".join(f".{part}" for part in PurePath(name).name.split(".")[1:][-2:] if part[:9].isalnum())
        self.path = Path(self._folder.name, f"upload{suffixes[-20:]}")
        self.path.write_bytes(content)
        try:
            self.sheet: Sheet = read_sheet(self.path, _KNOWN_HEADINGS, "arms.table")
        except InputError as error:
            raise InputError(self.by_name(str(error))) from None

    def by_name(self, message: str) -> str:
        return message.replace(str(self.path), self.name)


@dataclass(frozen=True)
class OwnData:
    file: UploadedFile
    row_is: str = TABLE
    columns: Mapping[str, str] = field(default_factory=dict)  # a heading for each role that has one
    scale: Any = (0, 1)

    @classmethod
    def guessed(cls, file: UploadedFile, row_is: str | None = None) -> Self:
        """Only what the headings make plain is matched. The user is asked for the rest."""
        sheet, columns = file.sheet, {}
        for heading in sheet.headings:
            for role in get_close_matches(fold(heading), _KNOWN_HEADINGS, n=1, cutoff=0.85):
                if role not in columns or role == fold(heading):
                    columns[role] = heading
        texts = [name for name in sheet.other_headings(columns.values()) if _is_text(sheet, name)]
        if "arm" not in columns and (names := _name_column(sheet, texts)):
            columns["arm"] = names
        if row_is is None:
            repeats = "arm" in columns and len(set(sheet.values(columns["arm"]))) < len(sheet.cells)
            row_is = LOG if not columns.keys() & {"mean", "job_type"} and (repeats or "gold" in columns) else TABLE
        unmatched = set(sheet.other_headings(columns.values())) - set(texts)
        if row_is == TABLE and not unmatched:
            columns.setdefault("cost", DRAWN)
        wanted = ARM_COLUMNS if row_is == TABLE else ROLES[LOG].keys() - {"reward"} if "gold" in columns else ROLES[LOG]
        return cls(file, row_is, {role: heading for role, heading in columns.items() if role in wanted})

    def matched(self, role: str, heading: str | None) -> Self:
        """A reward is either given, or marked from two answers, so the one way drops the other."""
        rivals = {"reward": ("label", "gold"), "label": ("reward",), "gold": ("reward",)}.get(role, ())
        others = {key: name for key, name in self.columns.items() if key != role and key not in rivals}
        return replace(self, columns=others if heading is None else others | {role: heading})

    @property
    def has_costs(self) -> bool:
        return self.row_is == TABLE and self.columns.get("cost") != DRAWN

    def arms_keys(self, needs_costs: bool) -> dict[str, Any]:
        """The keys of a scenario's `arms` that read the file."""
        marked = self.columns.keys() & {"label", "gold"}
        needed = ["arm", *(["label", "gold"] if marked else ["reward"])] if self.row_is == LOG else ["mean"]
        for role in needed + ["cost"] * (needs_costs and self.has_costs):
            if role not in self.columns:
                raise InputError(f"Choose the column for “{ROLES[self.row_is][role]}”.")
        columns = {role: heading for role, heading in self.columns.items() if heading != DRAWN}
        scale = {} if marked or self.scale is None else {"scale": self.scale}
        if self.row_is == LOG:
            return {"observations": {"file": self.file.path, **columns, **scale}}
        return {"table": self.file.path, "columns": columns, **scale}

    def proposed_max_cost(self, preset: float) -> float:
        """The dearest cost, rounded up to one digit, unless the preset's own suits the costs."""
        if not self.has_costs or "cost" not in self.columns:
            return preset
        dearest = float(self.file.sheet.numbers(self.columns["cost"]).max())
        if dearest <= 0 or preset / 2 <= dearest <= preset:
            return preset
        step = 10.0 ** math.floor(math.log10(dearest))
        return max(float(f"{math.ceil(dearest / step) * step:.2g}"), dearest)

    def inlined(self, name_heading: str | None) -> dict[str, pd.DataFrame]:
        """A change to the scenario that puts the cells in place of the file, which the user's copy cannot reach."""
        sheet = self.file.sheet
        texts = {name_heading, *(self.columns.get(role) for role in _TEXT_COLUMNS)}
        headings = sheet.headings if self.row_is == TABLE else self.columns.values()
        cells = pd.DataFrame({name: sheet.texts(name) if name in texts else sheet.values(name) for name in headings})
        return {"arms.table" if self.row_is == TABLE else "arms.observations.file": cells}


def _name_column(sheet: Sheet, texts: list[str]) -> str | None:
    """The one column that is headed as names are, or else is text, or else is text with no repeats."""
    headed = [heading for heading in sheet.headings if re.fullmatch(_NAME_HEADING, fold(heading))]
    distinct = [heading for heading in texts if sheet.cells[heading].is_unique]
    return next((found[0] for found in (headed, texts, distinct) if len(found) == 1), None)


def _is_text(sheet: Sheet, heading: str) -> bool:
    return sum(fold(other) == fold(heading) for other in sheet.headings) == 1 and sheet.is_text(heading)
