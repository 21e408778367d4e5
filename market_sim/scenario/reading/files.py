"""A file's bytes and its text, within the limit on size."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bs4.dammit import UnicodeDammit

from market_sim import limits
from market_sim.errors import InputError

_UNPACKERS: dict[str, Callable[[Path, str], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_SAMPLE = 10_000


def format_of(path: Path) -> str:
    """The suffix that tells a file's format: ".csv" for both a.CSV and a.csv.gz."""
    return (path.with_suffix("") if path.suffix.lower() in _UNPACKERS else path).suffix.lower()


def require_within_limit(path: Path, size: int) -> None:
    """Refuse a file that holds, or unpacks to, too many bytes."""
    if size > limits.MAX_FILE_BYTES:
        raise InputError(f"{path}: the file is past the limit of {limits.MAX_FILE_BYTES:,} bytes.")


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if its suffix says that it is compressed."""
    content = io.BytesIO()
    try:
        require_within_limit(path, path.stat().st_size)
        with _UNPACKERS.get(path.suffix.lower(), open)(path, "rb") as file:
            while content.write(file.read(1 << 20)):
                require_within_limit(path, content.tell())
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. A path in a scenario file is relative to it.") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged, or not a {path.suffix} file"
        raise InputError(f"{path}: cannot be read: {cause}.") from None
    return content.getvalue()


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, with every kind of line end made a newline.

    `encoding` is needed only for text that is neither Unicode nor Windows-1252: `read_text(path, "cp1251")`.
    """
    # Latin-1 takes any bytes, so the library never goes on to guess.
    tried = [encoding] if encoding else ["utf-8", "windows-1252"]
    decoded = UnicodeDammit(read_bytes(path) or b"\n", user_encodings=[*tried, "l1"])
    text = decoded.unicode_markup or ""
    if len(_CONTROL_CHARACTER.findall(text[:_SAMPLE])) > max(len(text[:_SAMPLE]) / 50, 2):
        raise InputError(f"{path}: this is not a text file. Save it as UTF-8 text, or mend its suffix.")
    if text and decoded.original_encoding == "l1":
        raise InputError(f"{path}: the text is not {' or '.join(tried)}. Save it as UTF-8, or give its `encoding`.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
