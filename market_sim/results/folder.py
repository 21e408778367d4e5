"""A folder of results. It is written whole or not at all, and never over other work unasked."""

import json
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from market_sim.errors import InputError
from market_sim.results.files import Format, write_table

FORMAT_VERSION = 1
MANIFEST = "market-sim.json"
UNFINISHED = ".unfinished"
_SYSTEM_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        if (folder / UNFINISHED).is_dir():
            raise InputError(f"{folder}: this job has not finished. Run its command again, and it resumes.")
        raise InputError(f"{folder}: there are no saved results here: {MANIFEST} is missing.")
    try:
        manifest: dict[str, Any] = json.loads(path.read_text("utf-8"))
        version = int(manifest["format_version"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: the file is damaged.") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{path}: format {version} is newer than this market-sim reads. Upgrade it.")
    return manifest


class Folder:
    """A folder claimed for one job, which its fingerprint identifies."""

    def __init__(self, path: str | Path, fingerprint: str, overwrite: bool = False) -> None:
        self.path, self.work = Path(path), Path(path) / UNFINISHED
        self._fingerprint, self._overwrite = fingerprint, overwrite
        claim = self.work / f"{fingerprint}.claim"
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path}: this is a file. Results need a folder.")
        if claim.exists():
            return
        if not overwrite:
            self._refuse_other_work()
        shutil.rmtree(self.work, ignore_errors=True)
        try:
            self.work.mkdir(parents=True)
        except (PermissionError, NotADirectoryError) as error:
            raise InputError(f"{self.path}: results cannot be written here: {error.strerror}.") from None
        claim.touch()

    def _holds_finished_work(self) -> bool:
        """Tasks' results, or those of whole analyses within a larger job."""
        return any(self.work.rglob("*.npz")) or any(self.work.glob(f"*/{MANIFEST}"))

    def _refuse_other_work(self) -> None:
        names = {entry.name for entry in self.path.glob("*")} - _SYSTEM_FILES - {UNFINISHED}
        if self._holds_finished_work():
            held = "another job's unfinished work"
        elif MANIFEST in names:
            if read_manifest(self.path).get("fingerprint") == self._fingerprint:
                return
            held = "the results of another scenario or analysis"
        elif names:
            held = f"other files, such as {min(names)!r}"
        else:
            return
        raise InputError(f"{self.path} holds {held}. Choose another folder, or add --overwrite (overwrite=True).")

    def release(self) -> None:
        """Give up the claim, unless there is finished work to resume from."""
        if not self._holds_finished_work():
            shutil.rmtree(self.work, ignore_errors=True)

    def stage(self, name: str) -> Path:
        """Where to write a file that `publish` will move into place."""
        path = self.work / "staged" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def publish(
        self, manifest: Mapping[str, Any], tables: Mapping[str, Iterable[pd.DataFrame]], format: Format
    ) -> None:
        """Write the tables, then move them and any other staged file into place, the manifest last."""
        if format not in ("parquet", "csv"):
            raise InputError(f"format should be 'parquet' or 'csv', not {format!r}.")
        staged, listed = self.stage(MANIFEST).parent, {}
        for name, chunks in tables.items():
            file = f"{name}.{format}"
            listed[name] = {"file": file, "columns": write_table(chunks, self.stage(file), format)}
        files = sorted(path.relative_to(staged).as_posix() for path in staged.rglob("*") if path.is_file())
        own = {"format_version": FORMAT_VERSION, "fingerprint": self._fingerprint}
        text = json.dumps({**manifest, **own, "tables": listed, "files": files}, indent=1, ensure_ascii=False)
        self.stage(MANIFEST).write_text(text, "utf-8")
        self._remove_old_results(files)
        for file in [*files, MANIFEST]:
            (self.path / file).parent.mkdir(exist_ok=True)
            (staged / file).replace(self.path / file)
        shutil.rmtree(self.work)

    def clear_stage(self) -> None:
        shutil.rmtree(self.work / "staged", ignore_errors=True)

    def _remove_old_results(self, new: list[str]) -> None:
        try:
            old = read_manifest(self.path).get("files", [])
        except InputError:
            return
        for file in new:
            if file not in old and (self.path / file).exists() and not self._overwrite:
                raise InputError(f"{self.path / file} is not one of the saved results. Move it, or add --overwrite.")
        for file in [MANIFEST, *old]:
            if (self.path / file).resolve().is_relative_to(self.path.resolve()):
                (self.path / file).unlink(missing_ok=True)
