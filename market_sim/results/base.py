"""What every analysis's result has in common."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from market_sim import __version__
from market_sim.errors import InputError
from market_sim.results.files import Format, read_table
from market_sim.results.folder import Folder, read_manifest
from market_sim.results.sections import Section, as_html, as_text

if TYPE_CHECKING:
    from market_sim.scenario import Scenario

Chunks = Callable[[], Iterable[pd.DataFrame]]  # a table too large to build before it is asked for


class Tables:
    """Tidy tables, as attributes, with the scenario that gave them. Printing it gives a summary."""

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type["Tables"]]] = {}

    def __init_subclass__(cls) -> None:
        cls.kinds[cls.kind] = cls

    def __init__(self, tables: Mapping[str, pd.DataFrame | Chunks], about: Mapping[str, Any]) -> None:
        self._tables = dict(tables)
        self.about = {"version": __version__, **about}
        """The resolved `scenario`, the analysis's `options`, the `notes`, the `swept` columns, the `version`."""

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("_tables", ()):
            raise AttributeError(f"{type(self).__name__} has no {name!r}")
        if callable(self._tables[name]):
            self._tables[name] = pd.concat(self._tables[name](), ignore_index=True)
        return self._tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._tables]

    def __getstate__(self) -> dict[str, Any]:
        return {"_tables": self.tables, "about": self.about}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: Tables.__getattr__(self, name) for name in self._tables}

    @cached_property
    def scenario(self) -> "Scenario":
        """The scenario, ready to run again. Load first any plug-in that it names."""
        from market_sim.scenario import Scenario

        return Scenario(**self.about["scenario"])

    @property
    def swept(self) -> list[str]:
        """The columns that hold the swept keys."""
        return list(self.about["swept"])

    def by_setting(self, table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
        """A table's rows at each combination of swept values, with words for it."""
        if not self.swept:
            yield "", table
            return
        for values, rows in table.groupby(self.swept, sort=False):
            shown = (f"{value:g}" if isinstance(value, float) else value for value in values)
            yield ", ".join(f"{key} = {value}" for key, value in zip(self.swept, shown, strict=True)), rows

    def findings(self) -> Iterable[Section]:
        raise NotImplementedError

    def sections(self) -> list[Section]:
        notes = "\n".join(f"- {note}" for note in self.about["notes"])
        opening = [Section(text=self.about["market"])] if self.about["market"] else []
        return [*opening, *self.findings(), *([Section("Assumed", notes)] if notes else [])]

    def __repr__(self) -> str:
        return as_text(self.sections())

    def _repr_html_(self) -> str:
        return as_html([*self.sections(), Section(text=f"Tables: {', '.join(self._tables)}.")])

    def save(self, folder: str | Path, format: Format = "parquet", overwrite: bool = False) -> None:
        """Save each table as `folder/<table>.<format>`, for `ms.load`."""
        claimed = Folder(folder, self.about["fingerprint"], overwrite)
        claimed.clear_stage()
        self.publish(claimed, format)

    def publish(self, folder: Folder, format: Format) -> None:
        chunks = {name: table() if callable(table) else [table] for name, table in self._tables.items()}
        folder.publish({"kind": self.kind, **self.about}, chunks, format)
        saved = _saved_tables(folder.path, read_manifest(folder.path))
        self._tables |= {name: saved[name] for name, table in self._tables.items() if callable(table)}


def _read(path: Path, columns: dict[str, str]) -> list[pd.DataFrame]:
    try:
        return [read_table(path, columns)]
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: the saved table is missing or damaged: {error}") from None


def _saved_tables(folder: Path, manifest: Mapping[str, Any]) -> dict[str, Chunks]:
    return {
        name: partial(_read, folder.absolute() / Path(table["file"]).name, table["columns"])
        for name, table in manifest["tables"].items()
    }


def load(folder: str | Path) -> Any:
    """Read what a command or `save` wrote. A ledger is read when it is first used."""
    manifest = read_manifest(Path(folder))
    if manifest.get("kind") not in Tables.kinds:
        raise InputError(f"{folder}: results of kind {manifest.get('kind')!r} are unknown. Upgrade market-sim.")
    saved = _saved_tables(Path(folder), manifest)
    tables = {name: read if name == "ledger" else next(iter(read())) for name, read in saved.items()}
    about = {key: value for key, value in manifest.items() if key not in ("kind", "tables", "files")}
    return Tables.kinds[manifest["kind"]](tables, about)
