"""The kinds of array that a run is made of."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import types
from numba.core.cgutils import raw_memcpy
from numba.extending import intrinsic
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Record = Any  # one row of a structured array: named numbers that compiled code can assign
Part = TypeVar("Part", bound=type)


def sharing(*constants: str) -> Callable[[Part], Part]:
    """Mark a named tuple as a part of a run's state.

    Args:
        *constants: The fields that a fork shares. It copies the others.
    """

    def mark(part: Any) -> Any:
        part._copied = [position for position, name in enumerate(part._fields) if name not in constants]
        return part

    return mark


def new_record(layout: np.dtype[Any]) -> Record:
    """A record of zeros, with the fields of `layout`."""
    return np.zeros(1, layout)[0]


@intrinsic
def copy_into(typing: Any, source: Any, target: Any) -> Any:
    """In compiled code, copy a contiguous array into another of the same type and size."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        read, written = (context.make_array(source)(context, builder, value) for value in values)
        raw_memcpy(builder, written.data, read.data, read.nitems, read.itemsize)
        return context.get_dummy_value()

    return types.none(source, source), lower  # so Numba refuses a target that cannot take the source's type
