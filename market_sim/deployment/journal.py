"""A platform's journal: a line of JSON for each call, on disk before that call returns."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from market_sim.errors import InputError

JOURNAL_FORMAT = 1
_MARK = "market-sim journal"

Entry = dict[str, Any]


def _line(entry: Mapping[str, Any]) -> bytes:
    return json.dumps(entry, ensure_ascii=False).encode() + b"\n"


class Journal:
    """Open for one writer. The first line holds the settings, and a later opening must have the same."""

    def __init__(self, path: str | Path, settings: Mapping[str, Any]) -> None:
        self.path = Path(path).expanduser().resolve()
        self._heading = {_MARK: JOURNAL_FORMAT, "settings": json.loads(json.dumps(settings))}
        self._lock = FileLock(f"{self.path}.lock", timeout=0, thread_local=False)
        try:
            self._lock.acquire()
            self._file = self.path.open("a+b", buffering=0)
        except Timeout:
            raise InputError(f"{self.path} is open in another platform. Close that one first.") from None
        except OSError as error:
            self._lock.release()
            raise InputError(f"{self.path}: a journal cannot be kept here: {error.strerror}.") from None
        self._whole = 0  # the bytes of the lines that were written to their end

    def entries(self) -> Iterator[tuple[int, Entry]]:
        """Each entry with its line number. It must be read to the end before anything is added."""
        with self.path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if not line.endswith(b"\n") and self._was_cut_short(number, line):
                    break
                entry = self._parse(number, line)
                self._whole += len(line)
                if number > 1:
                    yield number, entry
                else:
                    self._require_same_settings(entry)
                if not line.endswith(b"\n"):
                    self._append(b"\n")
                    break
        if not self._whole:
            self.add(self._heading)

    def _was_cut_short(self, number: int, line: bytes) -> bool:
        """By a kill, so that the call that wrote it never returned."""
        if number == 1:
            return _line(self._heading).startswith(line)
        try:
            json.loads(line)
        except ValueError:
            return True
        return False

    def _parse(self, number: int, line: bytes) -> Entry:
        try:
            entry = json.loads(line)
        except ValueError:
            entry = None
        if number == 1 and not (isinstance(entry, dict) and _MARK in entry):
            raise InputError(f"{self.path} is not a platform's journal. Choose another file.")
        if not isinstance(entry, dict):
            raise InputError(f"{self.path}, line {number}: the journal is damaged. Restore it from a copy.")
        return entry

    def _require_same_settings(self, heading: Entry) -> None:
        if heading[_MARK] != JOURNAL_FORMAT:
            raise InputError(f"{self.path}: journal format {heading[_MARK]} is unknown here. Upgrade market-sim.")
        for key, now in self._heading["settings"].items():
            if (then := heading.get("settings", {}).get(key)) != now:
                raise InputError(
                    f"{self.path} was begun with other settings: {key} was {then!r:.200}, and is now {now!r:.200}. "
                    "Give the same settings, or start another journal."
                )

    def add(self, entry: Mapping[str, Any]) -> None:
        self._append(_line(entry))

    def _append(self, data: bytes) -> None:
        self._file.truncate(self._whole)  # only ever the stump of a line whose call did not return
        try:
            written = 0
            while written < len(data):
                written += self._file.write(data[written:])
            os.fsync(self._file.fileno())
        except OSError:
            self._file.truncate(self._whole)
            raise
        self._whole += len(data)

    def close(self) -> None:
        self._file.close()
        self._lock.release()
