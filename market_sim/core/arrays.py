"""The kinds of array that a run is made of."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Record = Any  # one row of a structured array: named numbers that compiled code can assign
Part = TypeVar("Part", bound=type)


def sharing(*constants: str) -> Callable[[Part], Part]:
    """Mark the fields of a named tuple that never change, so that a fork shares them."""

    def mark(part: Any) -> Any:
        part._copied = tuple(name not in constants for name in part._fields)
        return part

    return mark


def new_record(layout: np.dtype[Any]) -> Record:
    return np.zeros(1, layout)[0]
