"""What users are told about their own code: that it is being compiled, and where it went wrong."""

import inspect
import logging
import re
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, ModuleType, TracebackType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numba.core import errors, event

from market_sim.core.compile import is_step
from market_sim.core.rule import Rule
from market_sim.errors import Cancelled, InputError

COMPILE_FAULTS = (errors.NumbaError, errors.UnsupportedBytecodeError)

_NOT_THE_USERS = (str(Path(__file__).parents[1]), *(sysconfig.get_path(name) for name in ("stdlib", "purelib")))
_ADVICE = {
    r"read-?only": (
        "The view and the options are read-only, and so is the award once it is made. Work on a copy, "
        "keep what changes in the state, and change payments in `pay`."
    ),
    r"Untyped global name '(\w+)'": "If {0} is a function of yours, mark it with @ms.step too.",
    r"Unknown attribute '(\w+)' of type read-only fields": "If {0} is a method of yours, mark it with @ms.step too.",
    r"Unknown attribute '\w+' of type (fields|Record)": "A state has only the fields that `start` gave it.",
}


class PluginFault(InputError):
    """A user's rule failed. The run adds the round."""

    def during(self, round: int) -> InputError:
        return InputError(str(self).replace(" failed", f" failed in round {round:,}", 1))


def _advice(message: str) -> str:
    found = ((re.search(pattern, message), advice) for pattern, advice in _ADVICE.items())
    return next((" " + advice.format(*match.groups()) for match, advice in found if match), "")


def _place(lines: Iterable[tuple[str, Any]]) -> str:
    own = [f" ({file}, line {line})" for file, line in lines if not file.startswith(_NOT_THE_USERS)]
    return own[-1] if own else ""


def _titles(rules: Iterable[Rule]) -> str:
    return " or ".join(dict.fromkeys(f"{rule.kind} {rule.name!r}" for rule in rules))


def run_fault(error: BaseException, rules: Iterable[Rule]) -> PluginFault:
    place = _place((frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__))
    cause = f"{type(error).__name__}: {str(error)[:200].rstrip('.')}"
    return PluginFault(f"The {_titles(rules)} failed{place}: {cause}.{_advice(cause)}")


def compile_fault(error: BaseException, rules: Iterable[Rule]) -> InputError:
    message = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    lines = [line.strip() for line in message.splitlines() if line.strip()]
    cause = next((line for line in lines if not line.startswith("Failed in")), "unknown cause")
    places = re.findall(r'File "(.+?)", line (\d+)', message) + re.findall(r".* at (.+) \((\d+)\)", message)
    place = _place((str(Path(file).resolve()) if Path(file).exists() else file, at) for file, at in reversed(places))
    if re.search(r"setitem.*readonly|immutable|is read-only", message):
        return InputError(
            f"A step of the {_titles(rules)} writes to what it may only read{place}.{_advice('readonly')}"
        )
    advice = _advice(cause) or " A step may use numbers, NumPy arrays, its options, its state and other steps."
    return InputError(
        f"Numba cannot compile a step of the {_titles(rules)}{place}: {cause[:160].rstrip('.:')}.{advice} "
        "Or remove @ms.step, and it runs as plain Python."
    )


class blaming:
    """Turns whatever a user's rule raises into an error that names the rule and the line."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: BaseException | None, trace: TracebackType | None) -> None:
        if not isinstance(error, Exception) or isinstance(error, InputError | Cancelled) or self._rule.shipped:
            return
        raise (compile_fault if isinstance(error, COMPILE_FAULTS) else run_fault)(error, [self._rule]) from error


_compiled_with: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()


def _names(code: CodeType) -> set[str]:
    return {*code.co_names}.union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _outer_values(function: Any) -> Iterator[tuple[str, Any]]:
    """What a function reads from outside itself: globals, closed-over names, and attributes of the user's modules."""
    names, cells = (
        _names(function.__code__),
        zip(function.__code__.co_freevars, function.__closure__ or (), strict=True),
    )
    yield from ((name, cell.cell_contents) for name, cell in cells)
    for name in names & function.__globals__.keys():
        value = function.__globals__[name]
        if not isinstance(value, ModuleType):
            yield name, value
        elif not str(getattr(value, "__file__", None) or _NOT_THE_USERS[0]).startswith(_NOT_THE_USERS):
            yield from ((f"{name}.{inner}", vars(value)[inner]) for inner in names & vars(value).keys())


def _frozen(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_frozen, value))
    if isinstance(value, np.ndarray | np.generic | int | float | str):
        return hash(np.asarray(value).tobytes())
    return id(value) if is_step(value) else None


def require_unchanged_constants(rule: Rule) -> None:
    """Numba builds into a step the values that it reads from outside, and would not see them change."""
    waiting, seen = [] if rule.shipped else list(rule.steps().values()), set()
    while waiting:
        seen.add(marked := waiting.pop())
        values = dict(_outer_values(inspect.unwrap(marked)))
        waiting += [value for value in values.values() if is_step(value) and value not in seen]
        then = _compiled_with.setdefault(marked, {})
        for name, value in values.items():
            if (now := _frozen(value)) is not None and then.setdefault(name, now) != now:
                raise InputError(
                    f"{name} has changed since the step {marked.__name__} of the {_titles([rule])} was compiled with "
                    f"it. Define {marked.__name__} again, or make {name} an option."
                )


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, event: Any) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("market_sim").info("Compiling. Built-in rules are compiled once, and kept.")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
