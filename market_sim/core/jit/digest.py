"""Digests of all that a function's machine code depends on, so that saved code is never stale.

Numba builds into the code every value that a function reads from outside itself: globals, closed-over names, and
attributes of modules. A digest therefore covers the bytecode, those values and, in turn, the functions that are
called. It also covers the file and the lines of code that raises, which Numba builds into the error.

Only kinds of value that are known to be described in full are accepted. Any other raises `Unsure`.
"""

import dis
import enum
import hashlib
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.core.typing.templates import builtin_registry

_CORE = "market_sim.core."
_LIBRARIES = {"builtins", "cmath", "math", "_operator", "operator", "numba", "numpy"}  # known by their versions
_LITERALS = (type(None), type(...), bool, int, float, complex, str, bytes, slice, np.dtype)
_TYPES_NAMED_IN_FULL = (
    types.Array,
    types.Boolean,
    types.BooleanLiteral,
    types.NoneType,
    types.Number,
    types.NumPyRandomGeneratorType,
    types.RangeType,
    types.Record,
    types.SliceType,
    types.StringLiteral,
    types.UnicodeCharSeq,
    types.UnicodeType,
)
_being_described: ContextVar[tuple[int, ...]] = ContextVar("being described", default=())  # by `id`, outermost first


class Unsure(Exception):
    """Something that the code depends on cannot be described in full."""


def _hash_core() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(bytes(source) + source.read_bytes() for source in sources)).hexdigest()


# The core extends Numba in ways that no bytecode shows, so its functions are known by its files as they were imported.
_CORE_HASH = _hash_core()


def digest(*values: Any) -> str:
    """A hash that differs whenever code that was compiled from these values could.

    Args:
        *values: Functions, Numba's types, and constants. A class of ours describes itself in `digest_parts`.

    Raises:
        Unsure: If any of them, or anything that they read, is of an unknown kind.
    """
    return hashlib.sha256(repr((_CORE_HASH, _describe(values))).encode()).hexdigest()


def function_parts(function: FunctionType) -> tuple[Any, ...]:
    """What Numba reads of a Python function when it compiles it."""
    module = function.__globals__.get("__name__", "")
    if module not in sys.modules:
        raise Unsure  # loading the code would import a module of this name
    if module.startswith(_CORE):
        return module, function.__code__.co_qualname, tuple(closed_over(function))
    if not module.startswith("market_sim.") and _numba_has_been_extended():
        raise Unsure
    return module, function.__code__, function.__defaults__, tuple(outer_values(function))


def outer_values(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """Each name that a function reads from outside itself, as in "RATE" or "helpers.RATE", with its value."""
    scope = function.__globals__ | dict(closed_over(function))
    for name, *attributes in _dotted_names(function.__code__):
        if name not in scope:
            continue  # a built-in, or a variable that an inner function shares
        value = scope[name]
        for attribute in attributes:
            if not isinstance(value, ModuleType):
                break
            name = f"{name}.{attribute}"
            value = getattr(value, attribute, None)
        yield name, value


def closed_over(function: Any) -> Iterator[tuple[str, Any]]:
    """Each name that a function closes over, with its value."""
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        yield name, cell.cell_contents


@lru_cache(maxsize=1024)  # far more than the steps of any one job
def _dotted_names(code: CodeType) -> list[tuple[str, ...]]:
    """The names that some code loads from outside, each with the attributes that it then takes."""
    dotted: list[tuple[str, ...]] = []
    is_open = False
    for instruction in dis.get_instructions(code):
        if instruction.opname == "EXTENDED_ARG":
            continue
        if is_open and instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            dotted[-1] += (instruction.argval,)
            continue
        is_open = instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF")
        if is_open:
            dotted.append((instruction.argval,))
        elif isinstance(instruction.argval, CodeType):
            dotted += _dotted_names(instruction.argval)
    return list(dict.fromkeys(dotted))


def _numba_has_been_extended() -> bool:
    """Whether other code has told Numba how to compile something, which may change what a step means."""
    templates = (*builtin_registry.functions, *builtin_registry.attributes)
    overloads = (template._overload_func for template in templates if hasattr(template, "_overload_func"))
    named = (overload for overload in overloads if overload.__module__)  # Numba generates some of its own, unnamed
    return any(_package(overload.__module__) not in ("numba", "market_sim") for overload in named)


def _package(module: str) -> str:
    return module.partition(".")[0]


def _describe(value: Any) -> Any:
    """The value as nested lists of texts and numbers."""
    if hasattr(type(value), "digest_parts"):
        return _describe_parts(value, lambda: value.digest_parts)
    if isinstance(value, enum.Enum):
        return [_describe(type(value)), value.name]
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        contents = hashlib.sha256(value.tobytes()).hexdigest()
        return [type(value).__name__, repr(value.dtype), value.shape, value.strides, contents]
    if isinstance(value, _LITERALS):
        return repr(value)
    if isinstance(value, tuple):
        return [_describe(type(value)), *map(_describe, value)]
    if isinstance(value, frozenset):
        return sorted(map(repr, map(_describe, value)))
    if isinstance(value, CodeType):
        names = value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
        constants = _describe(value.co_consts)
        return [value.co_code, value.co_exceptiontable, value.co_argcount, names, constants, _place_of_errors(value)]
    if isinstance(value, types.Type):
        return _describe_type(value)
    if callable(value):
        return _describe_callable(value)
    raise Unsure


def _describe_parts(whole: Any, parts: Callable[[], Any]) -> Any:
    outer = _being_described.get()
    if id(whole) in outer:
        raise Unsure  # a function that calls itself, whose description would never end
    token = _being_described.set((*outer, id(whole)))
    try:
        return _describe(parts())
    finally:
        _being_described.reset(token)


def _place_of_errors(code: CodeType) -> tuple[Any, ...]:
    """Nothing for code that has no `raise` or `assert`, which may move without being compiled again."""
    operations = code.co_code[::2]  # each is followed by its argument
    if dis.opmap["RAISE_VARARGS"] not in operations:
        return ()
    return code.co_filename, code.co_firstlineno, code.co_linetable


def _describe_type(kind: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        return [_describe(getattr(kind, "instance_class", tuple)), *map(_describe, kind)]
    if isinstance(kind, types.Optional):
        return ["optional", _describe(kind.type)]
    if isinstance(kind, types.Omitted):
        return ["omitted", _describe(kind.value)]
    if isinstance(kind, types.EnumMember):
        return ["member", _describe(kind.instance_class)]
    if isinstance(kind, _TYPES_NAMED_IN_FULL):
        return str(kind)
    raise Unsure


def _describe_callable(value: Any) -> Any:
    if isinstance(value, enum.EnumType):
        members: Any = value.__members__
        return [value.__name__, *([name, _describe(member.value)] for name, member in members.items())]
    if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
        return [value.__name__, value._fields, _describe(value.__new__.__defaults__)]
    if isinstance(value, FunctionType) and hasattr(value, "is_compiled_with_caller"):
        return _describe_parts(value, lambda: function_parts(value))
    module = "numpy" if isinstance(value, np.ufunc) else str(getattr(value, "__module__", ""))
    name = str(getattr(value, "__name__", ""))
    is_known = _package(module) in _LIBRARIES or module.startswith(_CORE)
    if is_known and getattr(sys.modules.get(module), name, None) is value:
        return [module, name]
    raise Unsure
