"""Copying all that can change in a run, and sharing the rest."""

import copy
from typing import Any, TypeVar, cast

import numpy as np

from market_sim.core.fields import Fields
from market_sim.core.rule import Rule

Value = TypeVar("Value")

_PLAIN = (np.ndarray, np.void)
_UNCHANGING = frozenset({bool, int, float, type(None)})


def fork(value: Value, memo: dict[int, Any] | None = None) -> Value:
    """A deep copy. It shares the fields that are marked with `sharing`, and compiled rules."""
    return cast(Value, _fork(value, {} if memo is None else memo))


def _fork(value: Any, memo: dict[int, Any]) -> Any:
    kind = type(value)
    if kind in _UNCHANGING:
        return value
    if hasattr(kind, "_copied"):
        fields = list(value)
        for at in kind._copied:
            own = fields[at]
            fields[at] = own.copy() if type(own) in _PLAIN else _fork(own, memo)
        return tuple.__new__(kind, fields)
    if kind is np.ndarray and not value.dtype.hasobject:
        # A user's state may hold one array under two names.
        return memo[id(value)] if id(value) in memo else memo.setdefault(id(value), value.copy("K"))
    if isinstance(value, np.void):
        return value.copy()
    if kind is tuple or (isinstance(value, tuple) and hasattr(kind, "_fields")):
        return tuple.__new__(kind, [_fork(own, memo) for own in value])
    if kind is Fields:
        return value.holding(_fork(value._packed, memo))
    if Rule in kind.__mro__ and value.compiles():
        return value
    return copy.deepcopy(value, memo)
