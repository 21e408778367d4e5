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
from market_sim.scenario.reading import Sheet, fold, listed, read_sheet
from market_sim.scenario.schema import ARM_COLUMNS, TURNOVER

MOST_BYTES = 5_000_000

TABLE, LOG = "an arm", "one observation"  # what a row is
ROLES = {
    TABLE: {"arm": "Name", "mean": "Mean reward", "cost": "Cost", "sd": "Spread (sd)", "delay": "Rounds a job takes"}
    | {"joins": "First round", "leaves": "Round gone", "presence": "Chance there", "capacity": "Most jobs"},
    LOG: {"arm": "Name", "reward": "Reward", "label": "Or: answer given", "gold": "and right answer", "cost": "Cost"},
}
DRAWN = "(drawn at random)"  # in place of a column of costs

_KNOWN_HEADINGS = (*ARM_COLUMNS, *ROLES[LOG])
_LIKELY_HEADINGS = (*_KNOWN_HEADINGS, "name", "worker", "server", "id")  # they tell the header from a title
_RARE_ROLES = ("sd", "delay", *TURNOVER)
_NAME_HEADING = r"(worker|server|arm)_?(name|id)?|name"
_TEXT_COLUMNS = ("arm", "strategy", "job_type", "label", "gold")


class UploadedFile:
    """It stays on disk while it is in use, so that messages give the file's own row numbers."""

    def __init__(self, name: str, content: bytes | None) -> None:
        """The browser sends no content for a file that is too large."""
        if content is None or len(content) > MOST_BYTES:
            raise InputError(f"{name}: the file is past the app's limit of {MOST_BYTES:,} bytes.")
        self.name, self._folder = name, tempfile.TemporaryDirectory()
        # Only the suffix, which tells the format, is taken from the browser.
        self.path = Path(self._folder.name, "upload" + "".join(filter(str.isprintable, PurePath(name).suffix[:10])))
        self.path.write_bytes(content)
        try:
            self.sheet: Sheet = read_sheet(self.path, _LIKELY_HEADINGS, "arms.table")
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
        if row_is == LOG or not unmatched:
            columns.setdefault("cost", DRAWN)
        wanted = ARM_COLUMNS if row_is == TABLE else ROLES[LOG].keys() - {"reward"} if "gold" in columns else ROLES[LOG]
        return cls(file, row_is, {role: heading for role, heading in columns.items() if role in wanted})

    def matched(self, role: str, heading: str | None) -> Self:
        """A reward is either given, or marked from two answers, so the one way drops the other."""
        rivals = {"reward": ("label", "gold"), "label": ("reward",), "gold": ("reward",)}.get(role, ())
        others = {key: name for key, name in self.columns.items() if key != role and key not in rivals}
        return replace(self, columns=others if heading is None else others | {role: heading})

    @property
    def roles(self) -> dict[str, str]:
        """The labels of the roles worth offering: the rarer ones only while a column is left for them."""
        has_spare = self.file.sheet.other_headings(self.columns.values())
        labels = ROLES[self.row_is].items()
        return {role: label for role, label in labels if has_spare or role in self.columns or role not in _RARE_ROLES}

    @property
    def has_costs(self) -> bool:
        return self.columns.get("cost") != DRAWN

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
            table = {"table": self._mean_costs()} if columns.pop("cost", None) else {}
            return {"observations": {"file": self.file.path, **columns, **scale}, **table}
        return {"table": self.file.path, "columns": columns, **scale}

    def _mean_costs(self) -> pd.DataFrame:
        sheet = self.file.sheet
        costs = sheet.numbers(self.columns["cost"])
        sheet.require(costs > 0, self.columns["cost"], "should be above 0.")
        rows = pd.DataFrame({"arm": sheet.texts(self.columns["arm"]), "cost": costs})
        return rows.groupby("arm", sort=False, as_index=False).mean()

    @property
    def notes(self) -> list[str]:
        """What the scenario's own notes cannot know of a log."""
        if self.row_is == TABLE:
            return []
        unread = self.file.sheet.other_headings(self.columns.values())
        averaged = self.has_costs and "cost" in self.columns
        notes = {"Each arm's cost is the mean of its rows.": averaged, f"Columns not read: {listed(unread)}.": unread}
        return [note for note, applies in notes.items() if applies]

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
        headings = sheet.headings if self.row_is == TABLE else filter(sheet.has, self.columns.values())
        cells = pd.DataFrame({name: sheet.texts(name) if name in texts else sheet.values(name) for name in headings})
        return {"arms.table" if self.row_is == TABLE else "arms.observations.file": cells}


def _name_column(sheet: Sheet, texts: list[str]) -> str | None:
    """The one column that is headed as names are, or else is text, or else is text with no repeats."""
    headed = [heading for heading in sheet.headings if re.fullmatch(_NAME_HEADING, fold(heading))]
    distinct = [heading for heading in texts if sheet.cells[heading].is_unique]
    return next((found[0] for found in (headed, texts, distinct) if len(found) == 1), None)


def _is_text(sheet: Sheet, heading: str) -> bool:
    return sum(fold(other) == fold(heading) for other in sheet.headings) == 1 and sheet.is_text(heading)
