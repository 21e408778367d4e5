"""Machine code on disk, so that a function is compiled once and not in every process.

Each file is named by a digest of the function, its argument types and the machine. No index can therefore name the
wrong code, as Numba's own can when two processes start together. Whatever goes wrong here is a miss, and costs time.
"""

import getpass
import hashlib
import importlib
import io
import os
import pickle
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import sigutils
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from market_sim.core.jit.digest import Unsure, digest, function_parts
from market_sim.core.jit.linking import Pipeline
from market_sim.errors import notices

MAX_BYTES = 500_000_000  # room for about a thousand mixes of rules
_SECONDS_TO_WAIT = 60  # for another process to compile the same function: several times as long as any takes
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_NAME_LENGTH = 32  # hexadecimal digits, which is too many to collide


@cache
def folder() -> Path | None:
    """Where the code is kept, or None if there is nowhere safe. Loading a file runs it, so the folder is private."""
    try:
        if numba.config.CACHE_DIR:
            path = Path(numba.config.CACHE_DIR) / f"market-sim-{_user()}"
        else:
            path = user_cache_path("market-sim")
        path.mkdir(stat.S_IRWXU, parents=True, exist_ok=True)
        if _is_private(path):
            return path
    except OSError:
        pass
    _say_nothing_is_kept()
    return None


def _user() -> int | str:
    return os.getuid() if os.name == "posix" else getpass.getuser()


def _is_private(path: Path) -> bool:
    status = path.stat()
    others_can_write = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return os.name != "posix" or (status.st_uid == _user() and not others_can_write)


@cache
def _say_nothing_is_kept() -> None:
    notices.warning(
        "Compiled code cannot be saved here, so every start is slow. "
        "Set NUMBA_CACHE_DIR to a folder with room, in which you can write."
    )


@cache
def _compiler() -> tuple[Any, ...]:
    """All that decides the code of every function."""
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_") and "CACHE" not in item[0])
    processor = CPUDispatcher.targetdescr.target_context.codegen().magic_tuple()
    return sys.version, numba.__version__, llvmlite.__version__, np.__version__, processor, *settings


class Compiled(CPUDispatcher):
    """A Numba function that keeps its code on disk whenever its digest is sure."""

    _cache: Any  # Numba asks it for code before compiling, and hands it the code afterwards
    _first_digest: str | None = None

    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named, pipeline_class=Pipeline)

    @cached_property
    def _for_compiled_callers(self) -> "Compiled":
        """The same function with no wrapper for Python to call, which would take a third of the time to compile."""
        if self.targetoptions.get("no_cpython_wrapper"):
            return self
        # Numba will not start on a function while it compiles the same one, as it must for one that calls itself.
        return Compiled(_copy_of(self.py_func), targetoptions=self.targetoptions | {"no_cpython_wrapper": True})

    @property
    def _numba_type_(self) -> Any:
        return numba.types.Dispatcher(self._for_compiled_callers)

    @property
    def digest_parts(self) -> str:
        return self._for_compiled_callers._digest()

    def _digest(self) -> str:
        present = digest(function_parts(self.py_func), tuple(sorted(self.targetoptions.items())))
        self._first_digest = self._first_digest or present
        if present != self._first_digest:
            raise Unsure  # code that was compiled earlier holds the earlier values
        return present

    def compile(self, signature: Any) -> Any:
        """Numba calls this for each new set of argument types."""
        arguments = tuple(sigutils.normalize_signature(signature)[0])
        with global_compiler_lock, ExitStack() as scope:
            if arguments not in self.overloads:
                with suppress(Unsure):
                    name = digest(self._digest(), arguments, _compiler())[:_NAME_LENGTH]
                    scope.enter_context(self._kept_as(name, arguments))
            return super().compile(signature)

    @contextmanager
    def _kept_as(self, name: str, arguments: tuple[Any, ...]) -> Iterator[None]:
        before = self._cache, self.py_func.__qualname__
        # The linker takes two functions of one name for the same, even if they come from different processes.
        self.py_func.__qualname__ = f"{self.py_func.__name__}_{name}"
        try:
            with ExitStack() as locks:
                if place := folder():
                    self._cache = _Entry(place / f"{name}.nbc", arguments, locks)
                yield
        finally:
            self._cache, self.py_func.__qualname__ = before


def _copy_of(function: Any) -> Any:
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    return update_wrapper(copy, function)


class _Entry(NullCache):
    """One function's code for one set of argument types. The file holds a checksum, and then a pickle."""

    def __init__(self, path: Path, arguments: tuple[Any, ...], locks: ExitStack) -> None:
        self._path = path
        self._arguments = arguments
        self._locks = locks

    def load_overload(self, signature: Any, context: Any) -> Any:
        _register_symbols(context)
        if (code := self._load(context)) is not None:
            return code
        self._lock()
        return self._load(context)

    def _lock(self) -> None:
        """Wait for any process that is compiling the same, and make later ones wait for this."""
        from filelock import FileLock  # slow to import, and needed only on a miss

        with suppress(OSError):  # which a timeout is
            self._locks.enter_context(FileLock(self._path.with_suffix(".lock"), timeout=_SECONDS_TO_WAIT))

    def _checksum(self, pickled: bytes) -> bytes:
        return hashlib.sha256(self._path.name.encode() + pickled).digest()

    def _load(self, context: Any) -> Any:
        try:
            saved = self._path.read_bytes()
        except OSError:
            return None
        pickled = saved[_CHECKSUM_BYTES:]
        if saved[:_CHECKSUM_BYTES] != self._checksum(pickled):
            return None
        with suppress(OSError):
            self._path.touch()  # so that it counts as recently used
        try:
            parts = _Unpickler(pickled, self._arguments).load()
        except (AttributeError, ImportError):  # it names a user's class that this process lacks
            return None
        return CompileResult._rebuild(context, *parts)

    def save_overload(self, signature: Any, code: Any) -> None:
        if code.lifted or code.library.has_dynamic_globals:
            return  # it holds addresses in this process
        stream = io.BytesIO()
        try:
            _Pickler(stream, self._arguments).dump(code._replace(type_annotation=None)._reduce())
        except (AttributeError, TypeError, pickle.PicklingError):
            return  # it returns a user's class that has no importable name
        pickled = stream.getvalue()
        try:
            _write_whole(self._path, self._checksum(pickled) + pickled)
            _evict(self._path.parent)
        except OSError:
            _say_nothing_is_kept()


def _register_symbols(context: Any) -> None:
    """Set up what saved code links to. Numba's own cache sets up the whole compiler, which takes ten times as long."""
    rtsys.initialize(context)
    importlib.import_module("numba.cpython.hashing")


class _Pickler(pickle.Pickler):
    """Writes an argument's type as its position, since the types of users' rules are made anew in each process."""

    def __init__(self, stream: io.BytesIO, arguments: tuple[Any, ...]) -> None:
        super().__init__(stream)
        self._arguments = arguments

    def persistent_id(self, value: Any) -> int | None:
        is_argument = isinstance(value, numba.types.Type) and value in self._arguments
        return self._arguments.index(value) if is_argument else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, arguments: tuple[Any, ...]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._arguments = arguments

    def persistent_load(self, position: int) -> Any:
        return self._arguments[position]


def _write_whole(path: Path, contents: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as drafts:
        draft = Path(drafts) / path.name
        draft.write_bytes(contents)
        draft.replace(path)


def _evict(place: Path) -> None:
    """Delete the least recently used code, until the rest fits in MAX_BYTES."""
    used = 0
    with suppress(FileNotFoundError):  # another process is doing the same
        entries = [(path.stat(), path) for path in place.glob("*.nbc")]
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            used += status.st_size
            if used > MAX_BYTES:
                path.unlink()
                path.with_suffix(".lock").unlink(missing_ok=True)
