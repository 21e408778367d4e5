"""Copying all that can change in a run, and sharing the rest."""

import copy
import itertools
from typing import Any, TypeVar, cast

import numpy as np

from market_sim.core.fields import Fields
from market_sim.core.rule import Rule

Value = TypeVar("Value")

_ALL = itertools.repeat(True)
_UNCHANGING = frozenset({bool, int, float, type(None)})


def fork(value: Value, memo: dict[int, Any] | None = None) -> Value:
    """A deep copy. It shares the fields that are marked with `sharing`, and compiled rules."""
    return cast(Value, _fork(value, {} if memo is None else memo))


def _fork(value: Any, memo: dict[int, Any]) -> Any:
    kind = type(value)
    if kind is np.ndarray and not value.dtype.hasobject:
        # A user's state may hold one array under two names.
        return memo[id(value)] if id(value) in memo else memo.setdefault(id(value), value.copy("K"))
    if kind in _UNCHANGING:
        return value
    if isinstance(value, np.void):
        return value.copy()
    if kind is tuple or (isinstance(value, tuple) and hasattr(kind, "_fields")):
        pairs = zip(value, getattr(kind, "_copied", _ALL), strict=False)
        return tuple.__new__(kind, [_fork(own, memo) if copied else own for own, copied in pairs])
    if kind is Fields:
        return value.holding(_fork(value._packed, memo))
    if isinstance(value, Rule) and value.compiles():
        return value
    return copy.deepcopy(value, memo)
