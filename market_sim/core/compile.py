"""How the package's functions are compiled, and cached without ever running stale."""

import hashlib
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "forceinline": True, "error_model": "numpy"}
# Without Numba's runtime nothing can allocate, and no array is reference-counted in the hot loop.
_BARE = {**_OPTIONS, "_nrt": False}


def _hash_compiled_sources() -> str:
    """Hash every file that can define compiled code: Numba itself checks only a function's own file."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        if b"market_sim.core.compile" in source or b"@step" in source:
            digest.update(source)
    return digest.hexdigest()[:10]


_SOURCE_HASH = _hash_compiled_sources()


def is_built_in(thing: Any) -> bool:
    """Whether a class or function ships with the package."""
    return str(thing.__module__).startswith("market_sim.")


def is_step(function: Any) -> bool:
    return bool(is_jitted(function))


def step(function: Function) -> Function:
    """Mark a step function: Numba compiles it, so that it runs on both engines.

    It may use numbers, NumPy arrays, named tuples of those, and other step functions.
    """
    return cast(Function, numba.njit(**_BARE)(function)) if is_built_in(function) else checked_step(function)


def checked_step(function: Function) -> Function:
    """A step function that may allocate, and whose array indices are checked."""
    return cast(Function, numba.njit(**_OPTIONS, _nrt=True, boundscheck=True)(function))


def specialise(template: Function, name: str, *, cache: bool, **parts: Any) -> Function:
    """Compile `template` with some of its global names bound to `parts`.

    Arguments or closures would defeat the disk cache. `name` must tell this choice of parts from all others.
    """
    function = types.FunctionType(template.__code__, template.__globals__, template.__name__)
    if parts:
        function = types.FunctionType(template.__code__, {**template.__globals__, **parts})
    function.__defaults__, function.__doc__ = template.__defaults__, template.__doc__
    function.__qualname__ = f"{template.__name__}_{name}_{_SOURCE_HASH}"
    return cast(Function, numba.njit(cache=cache, **_BARE)(function))


def kernel(function: Function) -> Function:
    """Compile one of the package's own functions, whose argument types are never a user's."""
    return specialise(function, "kernel", cache=True)


def direct(function: Function) -> Function:
    """For a compiled function that Python calls often, and always with the same types: look them up only once.

    Working out the types of a market's arrays takes several times as long as a round.
    """
    entry = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = cast(Any, function).compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast(Function, call) if is_step(function) else function
